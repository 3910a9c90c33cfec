import { Refusal } from '#contracts';
import { childRunsOf, type Freeze, freezeKey, INDEX } from '#engine';
import { openRuns, runsAtGate, runsIn } from '../freezes/covered-runs.js';
import { sendOrders } from '../intake/orders.js';
import { LoadedLog } from '../logs/loaded-log.js';
import { isUnavailable } from '../routines.js';
import type { Beat, Patrol } from './patrol.js';

/** The held runs are told this often even if nothing was lifted, in case the broker has lost an order. */
const TELL_HELD_EVERY_MS = 60_000;
const LOGS_LOADED_TOGETHER = 50;

/**
 * Tells runs of a freeze, so that they show it and their deadlines stand still, and of its end, so that they go on.
 * No promise waits for this: a run follows the freezes before each command. A watchdog that starts tells all anew.
 */
export function freezePatrol(beat: Beat): Patrol {
  const { namespace, store, surroundings } = beat;
  let told = new Set<number>();
  let lastLook = { liftedSeq: -1, atMs: 0 };

  async function tell(pages: AsyncGenerator<string[]>): Promise<number> {
    let count = 0;
    for await (const runs of pages) {
      await sendOrders(
        namespace,
        runs.map((log) => ({ type: 'tick', namespace, log })),
        surroundings,
      );
      count += runs.length;
    }
    return count;
  }

  const coveredBy = ({ scope, target }: Freeze): AsyncGenerator<string[]> =>
    scope === 'run'
      ? familyOf(beat, target)
      : scope === 'agent'
        ? runsAtGate(store, target)
        : openRuns(store);

  return {
    async runOnce(now) {
      const { freezes, liftedSeq } = (await beat.policy()).policy;
      let count = 0;
      for (const freeze of freezes.values()) {
        if (!told.has(freeze.id)) count += await tell(coveredBy(freeze));
        told.add(freeze.id);
      }
      told = new Set([...freezes.values()].map(({ id }) => id));
      const isDue = liftedSeq !== lastLook.liftedSeq || now - lastLook.atMs >= TELL_HELD_EVERY_MS;
      // Under the namespace's freeze nothing could go on.
      if (!isDue || freezes.has(freezeKey('namespace'))) return count;
      count += await tell(runsIn(store, INDEX.frozen));
      lastLook = { liftedSeq, atMs: now };
      return count;
    },
  };
}

async function* familyOf(beat: Beat, root: string): AsyncGenerator<string[]> {
  for (const pending = [root]; pending.length > 0;) {
    const runs = pending.splice(0, LOGS_LOADED_TOGETHER);
    yield runs;
    for (const children of await Promise.all(runs.map((id) => childrenOf(beat, id))))
      pending.push(...children);
  }
}

/** A log that can't be read is the audit's to report, and must not keep the others from being told. */
async function childrenOf({ store }: Beat, id: string): Promise<string[]> {
  try {
    const { run } = await new LoadedLog(id).catchUp(store);
    return run ? childRunsOf(run) : [];
  } catch (error) {
    if (isUnavailable(error) || !(error instanceof Refusal)) throw error;
    return [];
  }
}
