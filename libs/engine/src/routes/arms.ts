import type { Successes } from '#contracts';

/** All that a comparison of means needs. `squares` sums the squared distances from the mean. */
export interface Moments {
  count: number;
  mean: number;
  squares: number;
}

type Measure = 'costUsd' | 'tokens' | 'latencyMs';

/** How one task went. A measure is absent where it is not known. */
export type Observation = { isSuccess: boolean } & Partial<Record<Measure, number | undefined>>;

/** What one agent's tasks in a trial add up to. */
export type Arm = Successes & Record<Measure, Moments>;

export type Side = 'baseline' | 'candidate';
export type Arms = Record<Side, Arm>;

const NONE: Moments = { count: 0, mean: 0, squares: 0 };
export const EMPTY_ARM: Arm = { successes: 0, trials: 0, costUsd: NONE, tokens: NONE, latencyMs: NONE };

/** Welford's update, which loses no digits to a large mean. */
function withValue(before: Moments, value: number | undefined): Moments {
  if (value === undefined) return before;
  const count = before.count + 1;
  const mean = before.mean + (value - before.mean) / count;
  return { count, mean, squares: before.squares + (value - before.mean) * (value - mean) };
}

/** Only successes are measured, or an agent that fails at once would seem quick and cheap. */
export function withObservation(arm: Arm, { isSuccess, costUsd, tokens, latencyMs }: Observation): Arm {
  if (!isSuccess) return { ...arm, trials: arm.trials + 1 };
  return {
    successes: arm.successes + 1,
    trials: arm.trials + 1,
    costUsd: withValue(arm.costUsd, costUsd),
    tokens: withValue(arm.tokens, tokens),
    latencyMs: withValue(arm.latencyMs, latencyMs),
  };
}
