import type { Policy } from '#engine';
import type { DueQueue, NamespaceStore } from '#store';
import type { Calm } from '../calm.js';
import type { Surroundings } from '../dependencies.js';
import { type Order, sendOrders } from '../intake/orders.js';

/** One namespace, as a watchdog's patrols see it. */
export interface Beat {
  namespace: string;
  store: NamespaceStore;
  surroundings: Surroundings;
  calm: Calm;
  /** The policy as of now, with the head of its log. */
  policy(): Promise<{ policy: Policy; head: string }>;
}

/** One duty in one namespace. Any number of watchdogs can do it side by side. */
export interface Patrol {
  /** Answers how many things it acted on. */
  runOnce(now: number): Promise<number>;
}

const CLAIM_SIZE = 500;

/** What was claimed and is still there after this long is claimed again: its watchdog or its order was lost. */
export const CLAIM_MS = 3000;

/** Claims all that is due in a queue, and sends an order for each. */
export async function orderAllDue(
  beat: Beat,
  queue: DueQueue,
  now: number,
  orderFor: (members: string[]) => Promise<Order[]> | Order[],
  claimMs = CLAIM_MS,
): Promise<number> {
  for (let count = 0; ;) {
    const members = await beat.store.claim(queue, now, beat.surroundings.clock.now() + claimMs, CLAIM_SIZE);
    if (members.length > 0) await sendOrders(beat.namespace, await orderFor(members), beat.surroundings);
    count += members.length;
    if (members.length < CLAIM_SIZE) return count;
  }
}
