// How Muster's costs grow: with a run's size, with closed runs, and with time.
import { setTimeout as pause } from 'node:timers/promises';
import { eventually } from '../../test/support/eventually.js';
import { figuresOf, MEASURES, percentile, type Sample } from '../figures.js';
import { keepOpen, runAll } from '../load.js';
import { residentBytes, usageSoFar } from '../usage.js';
import { CHAIN_STEPS } from '../work.js';
import { chainLoad, musterFor, RUNS_OPEN, throughput, type Workload } from './workload.js';

export const scale: Workload = {
  name: 'scale',
  about: 'The time per step in one run of 5,000 tasks, and in ten of 500, one after another.',
  among: 'muster',
  async run(trial) {
    const small = trial.count(500);
    await trial.measure([await trial.enter(musterFor(trial))], async ({ session, runs }) => {
      const cost = async (measure: string, count: number, width: number): Promise<Sample> => {
        const cpu = async () => (await usageSoFar(trial.site, session.pids))['coordinator CPU µs'] ?? NaN;
        const before = await cpu();
        const { elapsedMs } = await runAll(count, 1, () => runs.fanOut(width));
        const steps = count * width;
        // Small runs idle more, as each starts and ends. That could hide growth, which the CPU time would show.
        return {
          [measure]: (elapsedMs * 1000) / steps,
          [`coordinator CPU ${measure}`]: ((await cpu()) - before) / steps,
        };
      };
      return {
        ...(await cost(MEASURES.largeRunCost, 1, small * 10)),
        ...(await cost(MEASURES.smallRunCost, 10, small)),
      };
    });
  },
};

export const footprint: Workload = {
  name: 'footprint',
  about: "The growth of Redis's memory per closed chain, less its input and its five outputs as JSON.",
  among: 'muster',
  async run(trial) {
    // Enough for the steps in which Redis grows its tables and buffers to even out.
    const count = trial.count(3000);
    await trial.measure([await trial.enter(musterFor(trial))], async ({ session, runs }) => {
      const storedBytes = async (): Promise<number> => {
        await eventually(async () => {
          if ((await session.client.status()).outbox > 0) throw new Error('The outbox does not empty.');
        });
        const info = await trial.site.redisInfo();
        return info('used_memory') - info('mem_clients_normal') - info('mem_aof_buffer');
      };
      const before = await storedBytes();
      let payloadBytes = 0;
      await runAll(count, trial.count(RUNS_OPEN), async () => {
        const input = await runs.chain();
        // Each output is as long as the input.
        payloadBytes += JSON.stringify(input).length * (1 + CHAIN_STEPS);
      });
      const grownBytes = (await storedBytes()) - before;
      return {
        [MEASURES.footprint]: (grownBytes - payloadBytes) / count / 1000,
        'kB per run in all': grownBytes / count / 1000,
      };
    });
  },
};

const SOAK_SECONDS = 600;
const SOAK_SAMPLES = 60;

export const soak: Workload = {
  name: 'soak',
  about: "Each service's resident memory over 10 minutes of the chain load, with closed runs kept for 30 s.",
  among: 'muster',
  onlyWhenNamed: true,
  async run(trial) {
    await trial.site.allowRewrites(true);
    const entrant = await trial.enter(musterFor(trial, { settings: { MUSTER_RETENTION: '30s' } }));
    await chainLoad(trial, entrant);

    const seconds = trial.count(SOAK_SECONDS);
    const services = Object.entries(entrant.session.pids).map(([role, pid]) => ({
      role,
      pid,
      mb: [] as number[],
    }));
    const ended = new AbortController();
    const watch = async (): Promise<void> => {
      for (let taken = 0; taken < SOAK_SAMPLES; taken++) {
        await pause((seconds * 1000) / SOAK_SAMPLES, undefined, { signal: ended.signal });
        for (const { pid, mb } of services) mb.push(residentBytes(pid) / 1e6);
        trial.plan.say(
          `soak: ${services.map(({ role, mb }) => `${role} ${mb.at(-1)?.toFixed(0) ?? ''} MB`).join(', ')}`,
        );
      }
    };
    const load = { open: trial.count(RUNS_OPEN), seconds, maxRuns: 5_000_000 };
    const [timing] = await Promise.all([keepOpen(load, () => entrant.runs.chain()), watch()]).finally(() =>
      ended.abort(),
    );

    const { figures } = trial.results;
    figures.push(...figuresOf('soak', 'muster', [throughput(timing, CHAIN_STEPS)]));
    for (const { role, mb } of services) {
      // Caches fill in the first third.
      const third = SOAK_SAMPLES / 3;
      const growth = percentile(mb.slice(-third), 50) - percentile(mb.slice(third, -third), 50);
      figures.push(
        ...figuresOf(
          'soak',
          role,
          mb.map((value) => ({ [MEASURES.resident]: value })),
        ),
        ...figuresOf('soak', role, [{ 'MB more in the last third than the second': growth }]),
      );
    }
  },
};
