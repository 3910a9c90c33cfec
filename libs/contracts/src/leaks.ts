export const LEAK_KINDS = ['repeated-call', 'repeated-step', 'after-answer', 'cost-inflation'] as const;

/** Work that a run paid for and did not need. It quotes no payload. */
export interface Leak {
  kind: (typeof LEAK_KINDS)[number];
  /** The path of the step in which it happened. */
  node: string;
  /** Absent where several had a part. */
  agent?: string | undefined;
  tool?: string | undefined;
  message: string;
  /** The `seq` of each event that shows it, up to 50. */
  events: number[];
  /** The failure mode of the MAST taxonomy, where the trace's structure alone shows it. */
  mast?: 'step-repetition' | 'unaware-of-termination' | undefined;
}

/** What is usual for one measure: the median, and the 90th percentile. */
export type Usual = { median: number; high: number };

/** What each step usually costs, by its path with `*` for an item or a pass. */
export type Baseline = Record<string, { samples: number; tokens: Usual; costUsd: Usual }>;

export interface LeakQuery {
  workflow?: string | undefined;
  /** For runs of one agent. */
  agent?: string | undefined;
  /** Of the latest runs, how many are examined. */
  limit?: number | undefined;
  /** The baseline is then this run and the ones before it, in place of those before the examined runs. */
  baseline?: string | undefined;
}

export interface LeakReport {
  items: ({ run: string } & Leak)[];
  /** How many runs were examined, and for how many of them there was a baseline to hold their cost against. */
  examined: number;
  compared: number;
}
