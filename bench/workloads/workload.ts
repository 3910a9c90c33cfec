import { join } from 'node:path';
import type { Contender } from '../contender.js';
import { muster, type MusterOptions, type MusterSession } from '../contenders/muster/muster.js';
import { MEASURES, type Sample } from '../figures.js';
import { keepOpen, type Timing } from '../load.js';
import type { Entrant, Trial } from '../trial.js';
import { CHAIN_STEPS } from '../work.js';

export interface Workload {
  name: string;
  about: string;
  /** `all` includes the contenders that take few runs at once, and `fast` doesn't. */
  among: 'all' | 'fast' | 'muster';
  onlyWhenNamed?: boolean;
  /** Workloads that share this function share one call of it. */
  run: (trial: Trial, contenders: Contender[]) => Promise<void>;
}

export const RUNS_OPEN = 500;
/** In one repeat. It bounds what Redis has to hold. */
export const MAX_RUNS = 100_000;

export const runsOpen = (trial: Trial, { contender }: Entrant): number =>
  trial.count(contender.fewRunsOpen ?? RUNS_OPEN);

export const throughput = ({ elapsedMs, latenciesMs }: Timing, stepsPerRun: number): Sample => ({
  [MEASURES.throughput]: (latenciesMs.length * stepsPerRun * 1000) / elapsedMs,
});

export const chainLoad = (trial: Trial, entrant: Entrant): Promise<Timing> =>
  keepOpen({ open: runsOpen(trial, entrant), seconds: trial.plan.seconds, maxRuns: MAX_RUNS }, () =>
    entrant.runs.chain(),
  );

export const chainThroughput = async (trial: Trial, entrant: Entrant): Promise<Sample> =>
  throughput(await chainLoad(trial, entrant), CHAIN_STEPS);

/** Three turns of chains. After one, Node is still compiling, and every contender's figures still rise. */
export async function warmUp(trial: Trial, entrant: Entrant): Promise<Sample> {
  await chainLoad(trial, entrant);
  await chainLoad(trial, entrant);
  return chainThroughput(trial, entrant);
}

/** Its profiles, if any are wanted, go into a folder named for the workload. */
export function musterFor({ plan, workload }: Trial, options: MusterOptions = {}): Contender<MusterSession> {
  const profileDir = plan.profileDir && join(plan.profileDir, workload, options.name ?? '');
  return muster({ ...options, profileDir });
}
