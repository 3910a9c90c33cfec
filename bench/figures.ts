/** One thing measured of one contender, with a sample from each repeat. */
export interface Figure {
  workload: string;
  contender: string;
  /** With its unit. */
  measure: string;
  median: number;
  min: number;
  max: number;
  samples: number[];
}

/** What one repeat measured, by the measure's name. */
export type Sample = Record<string, number>;

/** Between the two nearest ranks. */
export function percentile(values: number[], percent: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const rank = ((sorted.length - 1) * percent) / 100;
  const [below = NaN, above = below] = sorted.slice(Math.floor(rank));
  return below + (above - below) * (rank % 1);
}

export function figuresOf(workload: string, contender: string, repeats: Sample[]): Figure[] {
  return Object.keys(repeats[0] ?? {}).map((measure) => {
    const samples = repeats.flatMap((sample) => sample[measure] ?? []);
    const [min, max] = [Math.min(...samples), Math.max(...samples)];
    return { workload, contender, measure, median: percentile(samples, 50), min, max, samples };
  });
}

export const findFigure = (
  figures: Figure[],
  workload: string,
  contender: string,
  measure: string,
): Figure | undefined =>
  figures.find((it) => it.workload === workload && it.contender === contender && it.measure === measure);

/** The measures that targets are read from. */
export const MEASURES = {
  throughput: 'steps/s',
  idleLatency: 'ms per step',
  smallRunCost: 'µs per step, small run',
  largeRunCost: 'µs per step, large run',
  footprint: 'kB per run beyond payloads',
  resident: 'MB resident',
  lateness: 'lateness p99, ms',
  slowestSearch: 'slowest search, ms',
  slowestOpening: 'slowest view to open, ms',
} as const;
