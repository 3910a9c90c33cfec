import { ALPHA, type EffectSize } from '#contracts';
import type { Moments } from '#engine';

/** Cephes is WebAssembly, and only an audit needs it. */
async function loadCephes() {
  const { default: cephes } = await import('cephes');
  await cephes.compiled;
  return cephes;
}

let loading: ReturnType<typeof loadCephes> | undefined;

/** Student's quantile is found by a search, and hardly moves within three digits of its degrees of freedom. */
const criticals = new Map<number, number>();

const varianceOfMean = ({ count, squares }: Moments): number => squares / (count - 1) / count;

/** Welch's t-test, two-sided, with its interval. Each side needs at least two values. */
export async function compareMeans(
  baseline: Moments,
  candidate: Moments,
): Promise<{ p: number; effect: EffectSize }> {
  const difference = candidate.mean - baseline.mean;
  const within = (margin: number): EffectSize => ({
    baseline: baseline.mean,
    candidate: candidate.mean,
    difference,
    low: difference - margin,
    high: difference + margin,
  });
  const variance = varianceOfMean(baseline) + varianceOfMean(candidate);
  if (variance === 0) return { p: difference === 0 ? 1 : 0, effect: within(0) };

  const part = (side: Moments): number => (varianceOfMean(side) / variance) ** 2 / (side.count - 1);
  const freedom = 1 / (part(baseline) + part(candidate));
  // Both tails of Student's t are the incomplete beta function at freedom / (freedom + t²).
  const { incbet, incbi } = await (loading ??= loadCephes());
  const rounded = Number(freedom.toPrecision(3));
  const critical = criticals.get(rounded) ?? Math.sqrt(rounded / incbi(rounded / 2, 0.5, ALPHA) - rounded);
  criticals.set(rounded, critical);
  return {
    p: incbet(freedom / 2, 0.5, freedom / (freedom + difference ** 2 / variance)),
    effect: within(critical * Math.sqrt(variance)),
  };
}
