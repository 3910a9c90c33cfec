// Muster with 100,000 runs open, each waiting on a timer. They take a while to start, so two workloads share them.
import { setTimeout as pause } from 'node:timers/promises';
import type { MusterClient } from '../../libs/sdk/src/index.js';
import type { MusterSession } from '../contenders/muster/muster.js';
import { MEASURES, percentile, type Sample } from '../figures.js';
import { runAll } from '../load.js';
import type { Entrant, Trial } from '../trial.js';
import { chainThroughput, musterFor, RUNS_OPEN, warmUp, type Workload } from './workload.js';

export const SPARSE = 'muster-1k';
export const CROWDED = 'muster-100k';
/** Time to set all the timers before the first is due. */
const LEAD_MS = 2000;

export const crowd: Workload = {
  name: 'crowd',
  about: 'The chain load on a fleet with 100,000 runs open and waiting, and on one with 1,000.',
  among: 'muster',
  run,
};

export const deadlines: Workload = {
  name: 'deadlines',
  about: 'With 100,000 timers pending, how late 2,000 more fire, by their traces.',
  among: 'muster',
  run,
};

async function run(trial: Trial): Promise<void> {
  const { workloads } = trial.plan;
  const waiting = trial.count(100_000);
  const crowded = await fleetWith(trial, CROWDED, waiting);
  if (workloads.includes(deadlines.name)) {
    await trial.measure([crowded], ({ session }) => lateness(trial, session.client), deadlines.name);
  }
  if (workloads.includes(crowd.name)) {
    const sparse = await fleetWith(trial, SPARSE, trial.count(1000));
    await trial.measure(
      [sparse, crowded],
      (entrant, isWarmUp) => (isWarmUp ? warmUp : chainThroughput)(trial, entrant),
      crowd.name,
    );
  }
  const { openRuns, timers } = await crowded.session.client.status();
  if (openRuns !== waiting || timers < waiting) {
    throw new Error(
      `Expected ${waiting} runs to be waiting still, and found ${openRuns} with ${timers} timers.`,
    );
  }
}

async function fleetWith(trial: Trial, name: string, waiting: number): Promise<Entrant<MusterSession>> {
  const entrant = await trial.enter(musterFor(trial, { name, settings: { MUSTER_MAX_OPEN_RUNS: '110000' } }));
  trial.plan.say(`Starting ${waiting} runs that wait`);
  await runAll(waiting, RUNS_OPEN, () => entrant.session.client.start({ workflow: 'timer', input: '12h' }));
  return entrant;
}

async function lateness(trial: Trial, client: MusterClient): Promise<Sample> {
  const count = trial.count(2000);
  const spreadMs = trial.plan.seconds * 1000;
  const firstDueAt = performance.now() + LEAD_MS;
  const ids: string[] = [];
  await runAll(count, RUNS_OPEN, async (index) => {
    const delayMs = Math.max(1, Math.round(firstDueAt + (spreadMs * index) / count - performance.now()));
    ids[index] = (await client.start({ workflow: 'timer', input: `${delayMs}ms` })).id;
  });

  // Reading traces is load too, so it waits for the last timer.
  await pause(Math.max(0, firstDueAt + spreadMs - performance.now()));
  await client.run(ids.at(-1) ?? '', { wait: '1m' });
  const latenessesMs: number[] = [];
  await runAll(count, 50, async (index) => latenessesMs.push(await latenessOf(client, ids[index] ?? '')));
  return {
    [MEASURES.lateness]: percentile(latenessesMs, 99),
    'lateness p50, ms': percentile(latenessesMs, 50),
    'lateness max, ms': Math.max(...latenessesMs),
  };
}

async function latenessOf(client: MusterClient, id: string): Promise<number> {
  let dueAtMs: number | undefined;
  for await (const { type, at, data } of client.followEvents(id)) {
    if (type === 'timer-set') {
      dueAtMs = Number(data.dueAtMs);
    } else if (dueAtMs !== undefined) {
      const lateMs = Date.parse(at) - dueAtMs;
      if (data.state === 'completed' && lateMs >= 0) return lateMs;
      throw new Error(
        `The timer of ${id} led to ${type} ${JSON.stringify(data)}, ${lateMs} ms after it was due.`,
      );
    }
  }
  throw new Error(`The run ${id} closed with no timer firing.`);
}
