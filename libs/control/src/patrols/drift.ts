import { driftAmong, isNoted } from '#engine';
import { sendOrders } from '../intake/orders.js';
import { believersIn, presentInstances } from '../intake/presence.js';
import type { Beat, Patrol } from './patrol.js';

/** Compares what agents' instances say that they believe, and has the policy told when their drift has changed. */
export function driftPatrol(beat: Beat): Patrol {
  const { namespace, surroundings } = beat;
  return {
    async runOnce(now) {
      const [{ policy }, believers] = await Promise.all([
        beat.policy(),
        believersIn(surroundings, namespace),
      ]);
      const changed: string[] = [];
      for (const agent of new Set([...believers, ...policy.worlds.drifts.keys()])) {
        const instances = await presentInstances(surroundings, namespace, agent);
        if (!isNoted(policy, agent, driftAmong(policy, agent, instances, now))) changed.push(agent);
      }
      await sendOrders(
        namespace,
        changed.map((agent) => ({ type: 'judge-drift', namespace, agent })),
        surroundings,
      );
      return changed.length;
    },
  };
}
