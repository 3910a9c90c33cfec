import { type AuditedTrial, TRIAL_METRICS, type TrialMetric } from '#contracts';
import { type Arms, type Moments, type Trial, trialView } from '#engine';
import { compareMeans } from '../statistics/index.js';
import { correctTogether, ENOUGH, type Test, testOfSuccess, UNTESTED } from './family.js';

export type JudgedTrial = Omit<AuditedTrial, 'tasks'>;

type Tests = Record<TrialMetric, Test>;

const areEnough = (...sides: Moments[]): boolean => sides.every(({ count }) => count >= ENOUGH);

const testOfMeans = async (baseline: Moments, candidate: Moments): Promise<Test> =>
  areEnough(baseline, candidate)
    ? { ...(await compareMeans(baseline, candidate)), hasEnough: true, wants: 'less' }
    : UNTESTED;

/** Which unit is tested follows from what was reported, and never from which would look better. */
const costOf = (arms: Arms | undefined): 'costUsd' | 'tokens' =>
  arms && !areEnough(arms.baseline.costUsd, arms.candidate.costUsd) ? 'tokens' : 'costUsd';

/** A trial that has not filled its sample has no `arms`, so no look at it can show anything. */
async function testsOf({ arms }: Trial): Promise<Tests> {
  if (!arms) return { success: UNTESTED, cost: UNTESTED, latency: UNTESTED };
  const { baseline, candidate } = arms;
  return {
    success: testOfSuccess(baseline, candidate),
    cost: await testOfMeans(baseline[costOf(arms)], candidate[costOf(arms)]),
    latency: await testOfMeans(baseline.latencyMs, candidate.latencyMs),
  };
}

const points = (share: number): string => `${Number((share * 100).toFixed(1))} points`;

/** The rule for promotion. */
function judge(trial: Trial, tests: JudgedTrial['tests']): Pick<JudgedTrial, 'promotable' | 'verdict'> {
  const { state, candidate, sampleSize, margin } = trial;
  const no = (verdict: string) => ({ promotable: false, verdict });
  const found = (finding: string): string =>
    TRIAL_METRICS.filter((metric) => tests[metric].finding === finding).join(' and ');
  if (state === 'running') return no(`Too little data: each side needs ${sampleSize} tasks.`);
  if (state === 'abandoned') return no('Too little data: the trial was ended before its sample was full.');
  if (found('worse')) return no(`${candidate} is worse in ${found('worse')}.`);
  if (!found('better')) return no(`After correction, nothing shows that ${candidate} is better.`);
  // That no loss was shown is not to say that there is none.
  const worstLoss = -(tests.success.effect?.low ?? -1);
  if (tests.success.finding !== 'better' && worstLoss > margin) {
    return no(
      `${candidate} is better in ${found('better')}, but may lose up to ${points(worstLoss)} of success, and the margin is ${points(margin)}.`,
    );
  }
  return { promotable: true, verdict: `${candidate} is better in ${found('better')}.` };
}

/** Judges a whole family, oldest first. Every trial counts with all three tests, finished or not. */
export async function auditTrials(family: readonly Trial[]): Promise<JudgedTrial[]> {
  const tested = await Promise.all(family.map(async (trial) => ({ trial, own: await testsOf(trial) })));
  const resultOf = correctTogether(tested.flatMap(({ own }) => Object.values(own)));
  const tries = new Map<string, number>();
  return tested.map(({ trial, own }) => {
    const key = `${trial.contract} ${trial.candidate}`;
    const earlierTrials = tries.get(key) ?? 0;
    tries.set(key, earlierTrials + 1);
    const tests = {
      success: resultOf(own.success),
      cost: resultOf(own.cost),
      latency: resultOf(own.latency),
    };
    const costUnit = costOf(trial.arms) === 'tokens' ? 'tokens' : 'usd';
    return { ...trialView(trial), earlierTrials, tests, costUnit, ...judge(trial, tests) };
  });
}
