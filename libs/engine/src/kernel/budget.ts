import { type Budget, type Failure, failure, type Usage } from '#contracts';
import type { Run } from './run.js';

export const NO_USAGE: Required<Usage> = { inputTokens: 0, outputTokens: 0, costUsd: 0 };

export const tokensOf = (usage: Usage = {}): number => (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);

/** Sums of decimal fractions drift, and a budget of 0.3 must be spent by 0.1 and 0.2. */
const toNanodollars = (usd: number): number => Math.round(usd * 1e9) / 1e9;

/** Reports are totals so far, and may come out of order. */
export function latestUsage(known: Usage | undefined, reported: Usage): Required<Usage> {
  return {
    inputTokens: Math.max(known?.inputTokens ?? 0, reported.inputTokens ?? 0),
    outputTokens: Math.max(known?.outputTokens ?? 0, reported.outputTokens ?? 0),
    costUsd: Math.max(known?.costUsd ?? 0, reported.costUsd ?? 0),
  };
}

/** The total, after one of its parts has grown from `before` to `after`. */
export function regrown(
  total: Required<Usage>,
  before: Usage | undefined,
  after: Required<Usage>,
): Required<Usage> {
  return {
    inputTokens: total.inputTokens + after.inputTokens - (before?.inputTokens ?? 0),
    outputTokens: total.outputTokens + after.outputTokens - (before?.outputTokens ?? 0),
    costUsd: toNanodollars(total.costUsd + after.costUsd - (before?.costUsd ?? 0)),
  };
}

export function hasGrown(known: Usage | undefined, reported: Usage): boolean {
  const latest = latestUsage(known, reported);
  return tokensOf(latest) > tokensOf(known) || latest.costUsd > (known?.costUsd ?? 0);
}

export function lowerBudget(one: Budget | undefined, other: Budget | undefined): Budget | undefined {
  if (!one || !other) return one ?? other;
  const lower = (a?: number, b?: number): number | undefined => (a === undefined ? b : Math.min(a, b ?? a));
  return { tokens: lower(one.tokens, other.tokens), costUsd: lower(one.costUsd, other.costUsd) };
}

export function budgetLeft({ budget, usage }: Run): Budget | undefined {
  return (
    budget && {
      tokens: budget.tokens === undefined ? undefined : budget.tokens - tokensOf(usage),
      costUsd: budget.costUsd === undefined ? undefined : toNanodollars(budget.costUsd - usage.costUsd),
    }
  );
}

/** What is used, and the grant on top. With no grant, each measure that is spent gets as much again as it had at first. */
export function raisedBudget({ budget, usage, terms }: Run, grant: Budget = {}): Budget {
  const raise = (measure: keyof Budget, used: number): number | undefined => {
    const limit = budget?.[measure];
    if (limit === undefined) return undefined;
    const more = grant[measure] ?? (used >= limit ? (terms.budget?.[measure] ?? 0) : 0);
    return toNanodollars(Math.max(limit, used) + more);
  };
  return { tokens: raise('tokens', tokensOf(usage)), costUsd: raise('costUsd', usage.costUsd) };
}

/** Why no new task may start, if the budget is spent. */
export function overBudget({ budget, usage, isStarved }: Run): Failure | undefined {
  if (isStarved) return failure('over-budget', 'The budget of a run that started this one is spent.');
  if (budget?.tokens !== undefined && tokensOf(usage) >= budget.tokens) {
    return failure(
      'over-budget',
      `The run has used ${tokensOf(usage)} tokens of its budget of ${budget.tokens}.`,
    );
  }
  if (budget?.costUsd !== undefined && usage.costUsd >= budget.costUsd) {
    return failure('over-budget', `The run has cost $${usage.costUsd} of its budget of $${budget.costUsd}.`);
  }
  return undefined;
}

export const sumOfUsage = (parts: (Usage | undefined)[]): Required<Usage> =>
  parts.reduce<Required<Usage>>(
    (sum, part) => regrown(sum, undefined, latestUsage(undefined, part ?? {})),
    NO_USAGE,
  );
