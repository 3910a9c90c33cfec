import type { Bottleneck, Bottlenecks, CriticalPhase, TimeSplit } from '#contracts';
import { percentile } from '../statistics/percentile.js';
import { splitOf } from './phases.js';

interface Tally {
  agents: Set<string>;
  /** One for each run on whose critical path the step lay. */
  timesMs: number[];
  split: TimeSplit;
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

/** By nearest rank, so each is a time that some run really took. */
function percentilesOf(timesMs: number[]): { medianMs: number; p95Ms: number } {
  const sorted = timesMs.toSorted((one, other) => one - other);
  return { medianMs: percentile(sorted, 0.5), p95Ms: percentile(sorted, 0.95) };
}

/** Ranks a workflow's steps by their time on its runs' critical paths: only there does a faster step shorten a run. */
export class BottleneckTally {
  private readonly durationsMs: number[] = [];
  private readonly steps = new Map<string, Tally>();

  constructor(private readonly workflow: string) {}

  add(criticalPath: CriticalPhase[]): void {
    const timesMs = new Map<Tally, number>();
    for (const { step, agent, kind, fromMs, toMs } of criticalPath) {
      const tally = this.steps.get(step) ?? { agents: new Set(), timesMs: [], split: splitOf([]) };
      this.steps.set(step, tally);
      if (agent) tally.agents.add(agent);
      tally.split[`${kind}Ms`] += toMs - fromMs;
      timesMs.set(tally, (timesMs.get(tally) ?? 0) + toMs - fromMs);
    }
    for (const [tally, timeMs] of timesMs) tally.timesMs.push(timeMs);
    this.durationsMs.push(sum([...timesMs.values()]));
  }

  get result(): Bottlenecks {
    const totalMs = sum(this.durationsMs);
    const items = Array.from(this.steps, ([step, { agents, timesMs, split }]): Bottleneck => ({
      step,
      agents: [...agents].sort(),
      runs: timesMs.length,
      ...percentilesOf(timesMs),
      share: sum(timesMs) / totalMs,
      split,
    }));
    return {
      workflow: this.workflow,
      runs: this.durationsMs.length,
      ...percentilesOf(this.durationsMs),
      items: items.sort((one, other) => other.share - one.share),
    };
  }
}
