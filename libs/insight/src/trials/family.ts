import { ALPHA, type EffectSize, type Successes, type TestResult } from '#contracts';
import { differenceOfRates, fisherP, holm } from '../statistics/index.js';

/** Below this on either side no means are compared, and rates that show no difference say nothing. */
export const ENOUGH = 30;

/** A test by itself, before its family is known. */
export interface Test {
  p: number;
  effect?: EffectSize;
  hasEnough: boolean;
  wants: 'more' | 'less';
}

/** It still counts in the family, so that a finding made now holds whatever this test comes to show. */
export const UNTESTED: Test = { p: 1, hasEnough: false, wants: 'more' };

export const testOfSuccess = (baseline: Successes, candidate: Successes): Test => ({
  p: fisherP(baseline, candidate),
  effect: differenceOfRates(baseline, candidate),
  hasEnough: Math.min(baseline.trials, candidate.trials) >= ENOUGH,
  wants: 'more',
});

function findingOf({ effect, hasEnough, wants }: Test, significant: boolean): TestResult['finding'] {
  if (!significant || !effect) return hasEnough ? 'no-difference-shown' : 'too-little-data';
  return effect.difference > 0 === (wants === 'more') ? 'better' : 'worse';
}

/** Corrects these tests together, and answers how to look up the result of each. */
export function correctTogether(family: readonly Test[]): (test: Test) => TestResult {
  const adjusted = new Map(holm(family.map(({ p }) => p)).map((adjustedP, at) => [family[at], adjustedP]));
  return (test) => {
    const adjustedP = adjusted.get(test) ?? 1;
    const significant = adjustedP <= ALPHA;
    return { p: test.p, adjustedP, significant, finding: findingOf(test, significant), effect: test.effect };
  };
}
