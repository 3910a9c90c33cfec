import { csvLines } from './csv.js';

/** The chance of any false finding in a whole family, and what each interval leaves out. */
export const ALPHA = 0.05;

export const TRIAL_METRICS = ['success', 'cost', 'latency'] as const;
export type TrialMetric = (typeof TRIAL_METRICS)[number];

export interface Successes {
  successes: number;
  trials: number;
}

/** The candidate's figure less the baseline's, with its 95% interval. The interval is not corrected for the family. */
export interface EffectSize {
  baseline: number;
  candidate: number;
  difference: number;
  low: number;
  high: number;
}

export interface TestResult {
  /** 1 where nothing could be tested. */
  p: number;
  /** By Holm's method, across the whole family. */
  adjustedP: number;
  significant: boolean;
  /** About the candidate. */
  finding: 'better' | 'worse' | 'no-difference-shown' | 'too-little-data';
  effect?: EffectSize | undefined;
}

export interface Promotion {
  at: string;
  by?: string | undefined;
  /** It was made against the audit, for `reason`. */
  overridden: boolean;
  reason?: string | undefined;
  /** What the audit said at the time. */
  verdict: string;
}

export interface TrialView {
  /** Counts the namespace's trials from 1. */
  trial: number;
  route: string;
  contract: string;
  mode: 'weight' | 'shadow';
  baseline: string;
  candidate: string;
  /** Tasks for each of the two. */
  sampleSize: number;
  margin: number;
  state: 'running' | 'complete' | 'abandoned';
  startedAt: string;
  endedAt?: string | undefined;
  promotion?: Promotion | undefined;
}

export interface RouteView {
  name: string;
  contract: string;
  /** As they hold now, after any promotion. */
  weights: Record<string, number>;
  shadow?: { agent: string; share: number } | undefined;
  trial?: TrialView | undefined;
}

export interface AuditedTrial extends TrialView {
  /** How many tasks have counted so far, and how many ended in a way that says nothing of their agent. */
  tasks: { baseline: number; candidate: number; voided: number };
  /** Of the same candidate for the same contract, in this family. */
  earlierTrials: number;
  tests: Record<TrialMetric, TestResult>;
  costUnit: 'usd' | 'tokens';
  promotable: boolean;
  /** Why, or why not. */
  verdict: string;
}

/** The trials that are corrected together. */
export interface FamilyView {
  tests: number;
  /** Absent for a namespace's first family. */
  begun?: { at: string; by?: string | undefined; reason: string; droppedTrials: number } | undefined;
}

export interface RouteAudit {
  items: AuditedTrial[];
  family: FamilyView;
}

/** A row of an outside file. */
export type AuditedRow = { route: string } & TestResult;

export interface PromotionRequest {
  /** Promotes though the audit does not support it. It needs a reason. */
  override?: boolean | undefined;
  reason?: string | undefined;
}

const TEST_COLUMNS = 'baseline candidate difference low high p adjustedP significant finding'.split(' ');

const cellsOf = ({ effect, ...test }: TestResult) => ({ ...test, ...effect });

export const csvOfRows = (rows: AuditedRow[]): string[] =>
  csvLines(
    ['route', ...TEST_COLUMNS],
    rows.map((row) => ({ route: row.route, ...cellsOf(row) })),
  );

/** One line for each test. */
export const csvOfTrials = (trials: AuditedTrial[]): string[] =>
  csvLines(
    [
      'route',
      'trial',
      'state',
      'baselineAgent',
      'candidateAgent',
      'metric',
      'unit',
      ...TEST_COLUMNS,
      'override',
    ],
    trials.flatMap(({ route, trial, state, baseline, candidate, tests, costUnit, promotion }) =>
      TRIAL_METRICS.map((metric) => ({
        route,
        trial,
        state,
        baselineAgent: baseline,
        candidateAgent: candidate,
        metric,
        unit: { success: 'share', cost: costUnit, latency: 'ms' }[metric],
        ...cellsOf(tests[metric]),
        override: promotion?.overridden ? promotion.reason : undefined,
      })),
    ),
  );
