import fc from 'fast-check';
import { EMPTY_ARM, withObservation } from '#engine';
import { compareMeans, differenceOfRates, fisherP, holm, mcnemarP } from './index.js';

const of = (successes: number, trials: number) => ({ successes, trials });

function choose(n: number, k: number): bigint {
  let ways = 1n;
  for (let at = 0; at < k; at++) ways = (ways * BigInt(n - at)) / BigInt(at + 1);
  return ways;
}

/** The definition, in whole numbers. */
function shareNoLikelier(ways: bigint[], observed: number): number {
  const sum = (some: bigint[]) => some.reduce((total, one) => total + one, 0n);
  return Number(sum(ways.filter((one) => one <= ways[observed]!))) / Number(sum(ways));
}

const side = fc.nat(120).chain((trials) => fc.nat(trials).map((successes) => of(successes, trials)));

test("Fisher's p is that of exact arithmetic, to twelve digits however small", () => {
  fc.assert(
    fc.property(side, side, (one, other) => {
      const all = one.successes + other.successes;
      const ways = Array.from(
        { length: all + 1 },
        (_, k) => choose(one.trials, k) * choose(other.trials, all - k),
      );
      expect(fisherP(one, other) / shareNoLikelier(ways, one.successes)).toBeCloseTo(1, 12);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("McNemar's p is that of exact arithmetic", () => {
  for (let disputed = 0; disputed <= 20; disputed++) {
    const ways = Array.from({ length: disputed + 1 }, (_, k) => choose(disputed, k));
    for (let won = 0; won <= disputed; won++)
      expect(mcnemarP(won, disputed - won)).toBeCloseTo(shareNoLikelier(ways, won), 12);
  }
});

test('the largest counts approach the normal tail, and a p too small to hold is 0', () => {
  // 13,859 apart is 1.96 standard deviations.
  expect(fisherP(of(50_000_000, 1e8), of(50_013_859, 1e8))).toBeCloseTo(0.05, 4);
  expect(fisherP(of(0, 1e8), of(1e8, 1e8))).toBe(0);
});

test("Holm's values keep their places, never fall, and stop at 1", () => {
  expect(holm([0.04, 0.01, 0.03, 0.6, 0.7])).toEqual([0.12, 0.05, 0.12, 1, 1]);
});

test('the interval of a difference in rates covers the truth 95% of the time, near 1 too', () => {
  const chance = (k: number, rate: number) => Number(choose(40, k)) * rate ** k * (1 - rate) ** (40 - k);
  for (const [base, other] of [
    [0.5, 0.6],
    [0.9, 0.97],
  ] as const) {
    let coverage = 0;
    for (let k = 0; k <= 40; k++) {
      for (let j = 0; j <= 40; j++) {
        const { low, high } = differenceOfRates(of(k, 40), of(j, 40))!;
        if (low <= other - base && other - base <= high) coverage += chance(k, base) * chance(j, other);
      }
    }
    expect(coverage).toBeGreaterThan(0.94);
    expect(coverage).toBeLessThan(0.98);
  }
  expect(differenceOfRates(of(0, 0), of(1, 2))).toBeUndefined();
});

describe("Welch's test", () => {
  const moments = (...values: number[]) =>
    values.reduce((arm, latencyMs) => withObservation(arm, { isSuccess: true, latencyMs }), EMPTY_ARM)
      .latencyMs;

  it('has the closed forms of one and two degrees of freedom', async () => {
    const cauchy = await compareMeans(moments(5, 5, 5), moments(7, 9));
    expect(cauchy.p).toBeCloseTo(1 - (2 / Math.PI) * Math.atan(3), 12);
    expect(cauchy.effect.high).toBeCloseTo(3 + Math.tan(0.475 * Math.PI), 9);
    const t = 4 / Math.SQRT2;
    const { p } = await compareMeans(moments(1e9, 1e9 + 2), moments(1e9 + 4, 1e9 + 6));
    expect(p).toBeCloseTo(1 - t / Math.sqrt(2 + t ** 2), 12);
  });

  it('takes prices that never vary', async () => {
    expect((await compareMeans(moments(0.1, 0.1, 0.1), moments(0.1, 0.1))).p).toBe(1);
    expect((await compareMeans(moments(0.1, 0.1, 0.1), moments(0.2, 0.2))).p).toBe(0);
  });
});
