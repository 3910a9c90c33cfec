import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

/** From 5 ms to an hour. */
export const WORK_SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 1800, 3600];

export const seconds = (durationMs: number): number => Math.max(0, durationMs) / 1000;

/** Makes counters and histograms in one registry, each in one expression. */
export class Instruments {
  constructor(private readonly registry: Registry) {}

  counter<const Label extends string>(name: string, labelNames: Label[], help: string): Counter<Label> {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  gauge<const Label extends string>(name: string, labelNames: Label[], help: string): Gauge<Label> {
    return new Gauge({ name, help, labelNames, registers: [this.registry] });
  }

  histogram<const Label extends string>(
    name: string,
    labelNames: Label[],
    help: string,
    buckets = WORK_SECONDS,
  ): Histogram<Label> {
    return new Histogram({ name, help, labelNames, buckets, registers: [this.registry] });
  }
}
