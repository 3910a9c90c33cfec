// The workloads in which contenders are compared.
import { LARGE_PAYLOAD_BYTES } from '../checked-runs.js';
import { findFigure, MEASURES, percentile, type Sample } from '../figures.js';
import { keepOpen, pace, runAll } from '../load.js';
import type { Entrant, Trial } from '../trial.js';
import { usagePerStep, usageSoFar } from '../usage.js';
import { CHAIN_STEPS, SLOW_STEPS_AT_ONCE } from '../work.js';
import {
  chainLoad,
  chainThroughput,
  MAX_RUNS,
  runsOpen,
  throughput,
  warmUp,
  type Workload,
} from './workload.js';

export const chains: Workload = {
  name: 'chains',
  about: 'Chains of 5 steps with 1 kB payloads, 500 runs open. Also what a step costs each process.',
  among: 'all',
  async run(trial, contenders) {
    await trial.measure(await trial.enterAll(contenders), async (entrant, isWarmUp) => {
      if (isWarmUp) return warmUp(trial, entrant);
      const usage = () => usageSoFar(trial.site, entrant.session.pids, entrant.contender.unusedServers);
      const before = await usage();
      const timing = await chainLoad(trial, entrant);
      const steps = timing.latenciesMs.length * CHAIN_STEPS;
      return { ...throughput(timing, CHAIN_STEPS), ...usagePerStep(before, await usage(), steps) };
    });
  },
};

export const lone: Workload = {
  name: 'lone',
  about: 'Runs of one task with a 1 kB payload, 500 open.',
  among: 'all',
  async run(trial, contenders) {
    await trial.measure(await trial.enterAll(contenders), async (entrant) => {
      const load = { open: runsOpen(trial, entrant), seconds: trial.plan.seconds, maxRuns: MAX_RUNS };
      return throughput(await keepOpen(load, () => entrant.runs.lone()), 1);
    });
  },
};

export const fanout: Workload = {
  name: 'fanout',
  about: 'One run at a time, of 1,000 parallel tasks with 100-byte items.',
  among: 'fast',
  async run(trial, contenders) {
    const width = trial.count(1000);
    const load = { open: 1, seconds: trial.plan.seconds, maxRuns: 200 };
    await trial.measure(await trial.enterAll(contenders), async ({ runs }) =>
      throughput(await keepOpen(load, () => runs.fanOut(width)), width),
    );
  },
};

export const large: Workload = {
  name: 'large',
  about: 'Chains with 100 kB payloads, 20 runs open, and at most 200 runs in a repeat.',
  among: 'fast',
  async run(trial, contenders) {
    const load = { open: trial.count(20), seconds: trial.plan.seconds, maxRuns: 200 };
    await trial.measure(await trial.enterAll(contenders), async ({ runs }) =>
      throughput(await keepOpen(load, () => runs.chain(LARGE_PAYLOAD_BYTES)), CHAIN_STEPS),
    );
  },
};

export const latency: Workload = {
  name: 'latency',
  about: "One chain at a time, for half the usual time: the median run's duration, per step.",
  among: 'all',
  async run(trial, contenders) {
    const load = { open: 1, seconds: trial.plan.seconds / 2, maxRuns: MAX_RUNS };
    await trial.measure(await trial.enterAll(contenders), async (entrant, isWarmUp) => {
      // Lone runs are too few to get the hot paths compiled.
      if (isWarmUp) return warmUp(trial, entrant);
      const { latenciesMs } = await keepOpen(load, () => entrant.runs.chain());
      return { [MEASURES.idleLatency]: percentile(latenciesMs, 50) / CHAIN_STEPS };
    });
  },
};

export const paced: Workload = {
  name: 'paced',
  about: "Chains that arrive at half of the contender's own capacity, timed from when each was due.",
  among: 'fast',
  async run(trial, contenders) {
    const rates = new Map<Entrant, number>();
    await trial.measure(await trial.enterAll(contenders), async (entrant): Promise<Sample> => {
      const rate = rates.get(entrant);
      if (rate === undefined) {
        rates.set(entrant, (await warmUpForCapacity(trial, entrant)) / CHAIN_STEPS / 2);
        return {};
      }
      const { latenciesMs } = await pace(rate, trial.plan.seconds, () => entrant.runs.chain());
      return {
        'run p99, ms': percentile(latenciesMs, 99),
        'run p50, ms': percentile(latenciesMs, 50),
        'runs/s offered': rate,
      };
    });
  },
};

/** In steps a second: what `chains` found, or if that didn't run, a measurement of its own. */
async function warmUpForCapacity(trial: Trial, entrant: Entrant): Promise<number> {
  await chainLoad(trial, entrant);
  const known = findFigure(trial.results.figures, chains.name, entrant.contender.name, MEASURES.throughput);
  return known?.median ?? Number((await chainThroughput(trial, entrant))[MEASURES.throughput]);
}

export const slow: Workload = {
  name: 'slow',
  about: '10,000 tasks in 100 runs. Each lasts until all are in flight, and a second more.',
  among: 'fast',
  async run(trial, contenders) {
    const width = 100;
    await trial.measure(await trial.enterAll(contenders), async ({ runs }, isWarmUp) => {
      const count = trial.count(SLOW_STEPS_AT_ONCE / width / (isWarmUp ? 4 : 1));
      const { elapsedMs } = await runAll(count, count, () => runs.fanOut(width, count * width));
      return { 's for all': elapsedMs / 1000 };
    });
  },
};
