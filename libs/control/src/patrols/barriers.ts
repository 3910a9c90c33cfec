import { splitPointer } from '#contracts';
import { barrierFor, boundaryOf, type Policy } from '#engine';
import { sendOrders } from '../intake/orders.js';
import type { Beat, Patrol } from './patrol.js';
import { pagesOf } from './pages.js';

/**
 * When a breaker opens or a boundary sheds, tells the runs whose tasks wait at the gate, so that they can go
 * to their fallbacks or fail. Once is enough: tasks that come later see the barrier for themselves.
 */
export function barrierPatrol(beat: Beat): Patrol {
  const { namespace, store, surroundings } = beat;
  /** For each agent behind a barrier, which barrier its runs were told about. */
  let told = new Map<string, string>();

  async function tell(agent: string): Promise<number> {
    let count = 0;
    for await (const pointers of pagesOf(store, { of: 'waiting', agent })) {
      const runs = new Set(pointers.map((pointer) => splitPointer(pointer).log));
      await sendOrders(
        beat.namespace,
        [...runs].map((log) => ({ type: 'tick', namespace, log })),
        surroundings,
      );
      count += runs.size;
    }
    return count;
  }

  return {
    async runOnce(now) {
      const { policy } = await beat.policy();
      const barriers = barriersIn(policy, now);
      let count = 0;
      for (const [agent, barrier] of barriers) if (told.get(agent) !== barrier) count += await tell(agent);
      told = barriers;
      return count;
    },
  };
}

function barriersIn(policy: Policy, now: number): Map<string, string> {
  const suspects = [...policy.breakers.keys()].flatMap(
    (agent) => boundaryOf(policy, agent)?.agents ?? [agent],
  );
  const barriers = new Map<string, string>();
  for (const agent of suspects) {
    const kind = barrierFor(policy, agent, { now })?.kind;
    if (kind === 'breaker' || kind === 'shed')
      barriers.set(agent, `${kind} ${policy.breakers.get(agent)?.seq ?? 0}`);
  }
  return barriers;
}
