import { type GateBlock, pointerTo, type StaleRun } from '#contracts';
import type { Wait } from '#engine';
import type { Space } from '../commit/space.js';

const LOCATED_TOGETHER = 500;

const BLOCKS: Record<GateBlock, string> = {
  ceiling: 'is at its ceiling',
  'key-ceiling': "is at its ceiling for the task's key",
  capacity: 'has as many tasks as its instances can take',
  rate: 'is at its rate limit',
  'retry-budget': 'has spent its retry budget',
  breaker: 'has a tripped breaker',
  held: 'is held, by a freeze, by its boundary or by a reply that said "later"',
};

/** Asks the gates which of a run's tasks they hold, and why. */
export async function locateWaits({ store }: Space, run: string, waits: Wait[]): Promise<StaleRun['waits']> {
  const keysByAgent = new Map<string, string[]>();
  for (const { agent, key } of waits.flatMap(({ unbegun }) => unbegun ?? [])) {
    const keys = keysByAgent.get(agent) ?? [];
    keys.push(key);
    keysByAgent.set(agent, keys);
  }
  const held = new Map<string, string>();
  for (const [agent, keys] of keysByAgent) {
    const { blockedBy = 'ceiling' } = await store.gate(agent);
    for (let from = 0; from < keys.length; from += LOCATED_TOGETHER) {
      const some = keys.slice(from, from + LOCATED_TOGETHER);
      const places = await store.locate(
        agent,
        some.map((key) => pointerTo(run, key)),
      );
      for (const [index, key] of some.entries())
        if (places[index] === 'waiting') held.set(key, `${agent} ${BLOCKS[blockedBy]}.`);
    }
  }
  return waits.map(({ unbegun, ...wait }) => {
    const detail = unbegun && held.get(unbegun.key);
    return detail ? { ...wait, reason: 'gate', detail } : wait;
  });
}
