import type { EffectSize, Successes } from '#contracts';

/** The normal quantile for a 95% interval. */
const Z = 1.959963984540054;
/** Outcomes that are equally likely can differ by rounding. */
const TIE = 1 + 1e-10;
/** Of the observed outcome's own chance. */
const NEGLIGIBLE = 1e-18;
const UNDERFLOW = 1e-280;

/**
 * The two-sided p-value of `observed`: the share of all outcomes that are no likelier than it. The distribution is
 * given by its mode and by `rise(k)` = P(k + 1) / P(k). Walking out from the mode needs no factorials, whose
 * logarithms lose digits as counts grow, and ends where the tails vanish.
 */
function exactP(observed: number, mode: number, rise: (k: number) => number): number {
  const step = observed < mode ? -1 : 1;
  const next = (weight: number, k: number, by: number): number =>
    by > 0 ? weight * rise(k) : weight / rise(k - 1);
  let own = 1;
  for (let k = mode; k !== observed; k += step) {
    own = next(own, k, step);
    if (own < UNDERFLOW) return 0;
  }
  let [extreme, total] = [own * TIE >= 1 ? 1 : 0, 1];
  for (const by of [-1, 1]) {
    for (
      let k = mode, weight = next(1, k, by);
      weight > own * NEGLIGIBLE;
      weight = next(weight, (k += by), by)
    ) {
      total += weight;
      if (weight <= own * TIE) extreme += weight;
    }
  }
  return extreme / total;
}

/** Fisher's exact test, two-sided. */
export function fisherP(one: Successes, other: Successes): number {
  const successes = one.successes + other.successes;
  const mode = Math.floor(((successes + 1) * (one.trials + 1)) / (one.trials + other.trials + 2));
  const rise = (k: number): number =>
    ((one.trials - k) * (successes - k)) / ((k + 1) * (other.trials - successes + k + 1));
  return exactP(one.successes, mode, rise);
}

/** McNemar's exact test, two-sided, for two that met the same cases. Each count is of the cases that only it got right. */
export function mcnemarP(onlyOne: number, onlyOther: number): number {
  const disputed = onlyOne + onlyOther;
  return exactP(onlyOne, Math.floor(disputed / 2), (k) => (disputed - k) / (k + 1));
}

/** A rate, and how far its Wilson interval reaches to either side. */
function wilson({ successes, trials }: Successes): { rate: number; below: number; above: number } {
  const rate = successes / trials;
  const centre = (successes + Z ** 2 / 2) / (trials + Z ** 2);
  const half = (Z * Math.sqrt(successes * (1 - rate) + Z ** 2 / 4)) / (trials + Z ** 2);
  return { rate, below: rate - centre + half, above: centre + half - rate };
}

/** With Newcombe's score interval, which holds near 0 and 1 too. Undefined where either has no trials. */
export function differenceOfRates(baseline: Successes, candidate: Successes): EffectSize | undefined {
  if (baseline.trials === 0 || candidate.trials === 0) return undefined;
  const [base, other] = [wilson(baseline), wilson(candidate)];
  const difference = other.rate - base.rate;
  return {
    baseline: base.rate,
    candidate: other.rate,
    difference,
    low: difference - Math.hypot(other.below, base.above),
    high: difference + Math.hypot(other.above, base.below),
  };
}
