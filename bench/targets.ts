import { type Figure, findFigure, MEASURES } from './figures.js';
import { CROWDED, SPARSE } from './workloads/crowded.js';

export interface Standing {
  target: string;
  unit: string;
  bound: 'at least' | 'at most';
  mustReach: number;
  goal?: number;
  /** Null unless all that it needs was measured. */
  value: number | null;
  verdict: 'goal met' | 'reached' | 'missed' | 'not measured';
}

type Target = Omit<Standing, 'value' | 'verdict'> & { value: number };

/** Muster's targets, and how the medians stand against them. */
export function standings(figures: Figure[]): Standing[] {
  const median = (workload: string, contender: string, measure: string): number =>
    findFigure(figures, workload, contender, measure)?.median ?? NaN;
  const rate = (workload: string, contender: string) => median(workload, contender, MEASURES.throughput);
  const idle = (contender: string) => median('latency', contender, MEASURES.idleLatency);
  const peaks = figures.filter(({ measure }) => measure === MEASURES.resident).map(({ max }) => max);

  const targets: Target[] = [
    {
      target: 'Chain throughput against BullMQ flows',
      value: rate('chains', 'muster') / rate('chains', 'bullmq'),
      ...atLeast('×', 1, 1.5),
    },
    {
      target: 'Chain throughput against the bare protocol',
      value: (100 * rate('chains', 'muster')) / rate('chains', 'bare'),
      ...atLeast('%', 50, 75),
    },
    {
      target: 'Idle latency per step against the bare protocol',
      value: idle('muster') / idle('bare'),
      ...atMost('×', 2, 1.3),
    },
    {
      target: 'Cost per step in a 5,000-task run against a 500-task run',
      value:
        median('scale', 'muster', MEASURES.largeRunCost) / median('scale', 'muster', MEASURES.smallRunCost),
      ...atMost('×', 1.3, 1.1),
    },
    {
      target: 'Throughput with 100,000 runs waiting, against 1,000',
      value: (100 * rate('crowd', CROWDED)) / rate('crowd', SPARSE),
      ...atLeast('%', 80, 95),
    },
    {
      target: 'Redis memory per closed 5-step run, beyond its payloads',
      value: median('footprint', 'muster', MEASURES.footprint),
      ...atMost(' kB', 6, 3),
    },
    {
      target: 'Peak resident memory of any service over 10 minutes',
      value: peaks.length > 0 ? Math.max(...peaks) : NaN,
      ...atMost(' MB', 350, 200),
    },
    {
      target: 'Deadline lateness at p99, with 100,000 timers pending',
      value: median('deadlines', CROWDED, MEASURES.lateness),
      ...atMost(' ms', 250),
    },
    {
      target: 'The slowest search among 100,000 archived runs',
      value: median('search', 'muster', MEASURES.slowestSearch),
      ...atMost(' ms', 200),
    },
    {
      target: 'Opening a run of 5,000 tasks in the console',
      value: median('console', 'muster', MEASURES.slowestOpening),
      ...atMost(' ms', 2000),
    },
  ];
  return targets.map(judge);
}

const atLeast = (unit: string, mustReach: number, goal?: number) =>
  ({ bound: 'at least', unit, mustReach, goal }) as const;
const atMost = (unit: string, mustReach: number, goal?: number) =>
  ({ bound: 'at most', unit, mustReach, goal }) as const;

function judge(target: Target): Standing {
  const { value, bound, mustReach, goal } = target;
  if (Number.isNaN(value)) return { ...target, value: null, verdict: 'not measured' };
  const meets = (mark: number): boolean => (bound === 'at least' ? value >= mark : value <= mark);
  if (!meets(mustReach)) return { ...target, verdict: 'missed' };
  return { ...target, verdict: goal !== undefined && meets(goal) ? 'goal met' : 'reached' };
}
