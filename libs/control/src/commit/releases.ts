import { LRUCache } from 'lru-cache';
import { type Pointer, pointerTo, splitPointer } from '#contracts';
import type { Surroundings } from '../dependencies.js';
import { type Order, sendOrders } from '../intake/orders.js';
import { logFailure } from '../routines.js';
import type { Draft } from './draft.js';

const MAX_REMEMBERED = 20_000;

/**
 * When gates let out the attempts that had to wait. A gate writes no event, so the time is kept here until the
 * ack records it. It is soft state: without it, a wait at the gate reads as time in the broker.
 */
export class Releases {
  private readonly times = new LRUCache<string, number>({ max: MAX_REMEMBERED });

  /** @param hearsReplies Whether the acks for a run come to this coordinator. */
  constructor(
    private readonly surroundings: Surroundings,
    private readonly hearsReplies: (run: string) => boolean,
  ) {}

  /** Finds them in what a commit put in the outbox, and tells the coordinators that will get their acks. */
  noteAmong(namespace: string, outbox: Pointer[], drafts: Draft[], atMs: number): void {
    const firstNewSeqs = new Map(drafts.map(({ log, events }) => [log.id, events[0]?.seq]));
    const orders: Order[] = [];
    for (const pointer of outbox) {
      const { log, key } = splitPointer(pointer);
      const attempt = Number(key);
      const hasWaited = attempt < (firstNewSeqs.get(log) ?? Infinity);
      if (!hasWaited) continue;
      if (this.hearsReplies(log)) this.note(namespace, log, attempt, atMs);
      else orders.push({ type: 'released', namespace, log, attempt, atMs });
    }
    if (orders.length === 0) return;
    sendOrders(namespace, orders, this.surroundings).catch((error: unknown) =>
      logFailure(this.surroundings.logger, error, 'Waits at a gate could not be reported.'),
    );
  }

  note(namespace: string, run: string, attempt: number, atMs: number): void {
    this.times.set(keyOf(namespace, run, attempt), atMs);
  }

  take(namespace: string, run: string, attempt: number): number | undefined {
    if (this.times.size === 0) return undefined;
    const key = keyOf(namespace, run, attempt);
    const atMs = this.times.get(key);
    this.times.delete(key);
    return atMs;
  }
}

const keyOf = (namespace: string, run: string, attempt: number): string =>
  `${namespace} ${pointerTo(run, String(attempt))}`;
