import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

/** For an agent's calls, which take from a moment to the default timeout of an hour, and past it. */
export const CALL_SECONDS = [
  0.025, 0.1, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 180, 300, 600, 900, 1200, 1800, 2700, 3600, 7200,
];

/** Past this many series, the rest appear with their first count, so that a huge catalog doesn't slow each scrape. */
export const MAX_SERIES_AT_ZERO = 20_000;

export const seconds = (durationMs: number): number => Math.max(0, durationMs) / 1000;

/**
 * What each label holds: one of some fixed words, one of the names that `startAtZero` is given under the label's
 * own name, or a value from a set that is bounded but too large or too sparse to list.
 */
export type Labels = Record<string, readonly string[] | 'named' | 'as-seen'>;

export type LabelValues<L extends Labels> = {
  [Name in keyof L]: L[Name] extends readonly (infer Word)[] ? Word : string | number;
};

/** Not `namespace`, which Kubernetes gives to every target: Prometheus would rename ours. */
export const BY_NAMESPACE = { muster_namespace: 'named' } as const;
export const BY_AGENT = { ...BY_NAMESPACE, agent: 'named' } as const;
export const BY_WORKFLOW = { ...BY_NAMESPACE, workflow: 'named' } as const;

export interface MetricDeclaration {
  name: string;
  type: 'counter' | 'gauge' | 'histogram';
  labels: Labels;
  /** Also the metric's line in the manual. */
  help: string;
  buckets?: number[];
}

// prom-client's own classes, seen through types that check the labels' values too.
export interface CounterOf<L extends Labels> {
  inc(labels: LabelValues<L>, by?: number): void;
}
export interface GaugeOf<L extends Labels> extends CounterOf<L> {
  set(labels: LabelValues<L>, value: number): void;
  dec(labels: LabelValues<L>): void;
  /** Leaves it with no series. */
  reset(): void;
}
export interface HistogramOf<L extends Labels> {
  observe(labels: LabelValues<L>, value: number): void;
}

type Series = Record<string, string>;
type Names = Partial<Record<string, readonly string[]>>;

interface Cumulative {
  name: string;
  labels: Labels;
  zero: (series: Series) => void;
}

/** Makes the metrics of one registry, and keeps the list of them from which the manual is written. */
export class Instruments {
  readonly declared: MetricDeclaration[] = [];
  private readonly cumulative: Cumulative[] = [];
  private readonly atZero = new Set<string>();
  private readonly readers: (() => void | Promise<void>)[] = [];
  private reading: Promise<unknown> | undefined;

  constructor(private readonly registry: Registry) {}

  counter<const L extends Labels>(name: string, labels: L, help: string): CounterOf<L> {
    const counter = new Counter(this.declare({ name, type: 'counter', labels, help }));
    this.addCumulative({ name, labels, zero: (series) => counter.inc(series, 0) });
    return counter;
  }

  gauge<const L extends Labels>(name: string, labels: L, help: string): GaugeOf<L> {
    const gauge = new Gauge(this.declare({ name, type: 'gauge', labels, help }));
    return Object.assign(gauge, {
      // prom-client leaves a gauge that has no labels at 0, which would pass for a reading.
      reset() {
        Gauge.prototype.reset.call(gauge);
        gauge.remove({});
      },
    }) as GaugeOf<L>;
  }

  histogram<const L extends Labels>(
    name: string,
    labels: L,
    help: string,
    buckets: number[],
  ): HistogramOf<L> {
    const histogram = new Histogram({
      ...this.declare({ name, type: 'histogram', labels, help, buckets }),
      buckets,
    });
    this.addCumulative({ name, labels, zero: (series) => zeroUnlessObserved(histogram, series) });
    return histogram as HistogramOf<L>;
  }

  /** Each scrape waits for `read` before it takes any value. Scrapes that overlap share one call. */
  beforeScrape(read: () => void | Promise<void>): void {
    this.readers.push(read);
  }

  /**
   * Makes every series of the counters and histograms that these names complete. `increase` sees a first event
   * only in a series that was scraped before it. Safe to repeat.
   */
  startAtZero(names: Names): void {
    for (const metric of this.cumulative) this.start(metric, names);
  }

  private addCumulative(metric: Cumulative): void {
    this.cumulative.push(metric);
    this.start(metric, {});
  }

  private start({ name, labels, zero }: Cumulative, names: Names): void {
    if (this.atZero.size >= MAX_SERIES_AT_ZERO) return;
    for (const series of seriesOf(labels, names)) {
      const key = [name, ...Object.values(series)].join(' ');
      if (this.atZero.has(key) || this.atZero.size >= MAX_SERIES_AT_ZERO) continue;
      this.atZero.add(key);
      zero(series);
    }
  }

  private declare(declaration: MetricDeclaration) {
    this.declared.push(declaration);
    const { name, help, labels } = declaration;
    return { name, help, labelNames: Object.keys(labels), registers: [this.registry], collect: this.read };
  }

  private readonly read = async (): Promise<void> => {
    this.reading ??= Promise.all(this.readers.map(async (read) => read())).finally(
      () => (this.reading = undefined),
    );
    await this.reading;
  };
}

/** prom-client's `zero` wipes what a series has observed, and only its private table tells whether it has. */
function zeroUnlessObserved(histogram: Histogram, series: Series): void {
  const table = histogram as unknown as { hashMap: Record<string, unknown> };
  const observed = table.hashMap;
  histogram.reset();
  histogram.zero(series);
  for (const [key, empty] of Object.entries(table.hashMap)) observed[key] ??= empty;
  table.hashMap = observed;
}

function seriesOf(labels: Labels, names: Names): Series[] {
  return Object.entries(labels).reduce<Series[]>(
    (partial, [label, holds]) => {
      const values = holds === 'named' ? (names[label] ?? []) : holds === 'as-seen' ? [] : holds;
      return partial.flatMap((series) => values.map((value) => ({ ...series, [label]: value })));
    },
    [{}],
  );
}

const INSTRUMENTS = new WeakMap<Registry, Instruments>();

export function instrumentsOf(registry: Registry): Instruments {
  const instruments = INSTRUMENTS.get(registry) ?? new Instruments(registry);
  INSTRUMENTS.set(registry, instruments);
  return instruments;
}
