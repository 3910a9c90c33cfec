import { busOf, partitionQueue } from '#bus';
import { splitPointer } from '#contracts';
import type { Order } from '../intake/orders.js';
import { type Beat, orderAllDue, type Patrol } from './patrol.js';

/** A lapse that a coordinator lets pass, as the bus has not been calm for long enough, is proposed again this soon. */
const LOOK_AGAIN_MS = 1000;

/** A broker that is this slow to answer has been holding heartbeats back, though no connection was lost. */
const STALL_MS = 500;

/** Proposes that attempts whose leases have run out are over. */
export function leasePatrol(beat: Beat): Patrol {
  const { namespace, calm, surroundings } = beat;
  const { bus, clock } = surroundings;

  async function lapses(pointers: string[]): Promise<Order[]> {
    const askedMs = clock.now();
    await busOf(bus, namespace).inspect(partitionQueue(0));
    if (clock.now() - askedMs > STALL_MS) calm.disturb();
    return pointers.map(splitPointer).map(({ log, key }) => ({
      type: 'lapse',
      namespace,
      log,
      attempt: Number(key),
      calmMs: calm.durationMs,
    }));
  }

  return { runOnce: (now) => orderAllDue(beat, 'leases', now, lapses, LOOK_AGAIN_MS) };
}
