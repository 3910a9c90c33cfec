import { type Random, seededRandom } from '#clock';
import { type Arm, EMPTY_ARM, POLICY_LOG, type Trial, withObservation } from '#engine';
import { Desk } from '../../../engine/src/engine.fixture.js';
import { auditTrials } from './audit-trials.js';

const ROUTES = 135;

/** Cost and latency are skewed, as real ones are. */
function armOf(random: Random, tasks: number, { success = 0.8, costUsd = 0.01, latencyMs = 900 } = {}): Arm {
  let arm = EMPTY_ARM;
  while (arm.trials < tasks) {
    const effort = -Math.log(1 - random());
    const observation = {
      isSuccess: random() < success,
      costUsd: costUsd * effort,
      latencyMs: latencyMs * (effort + random()),
    };
    arm = withObservation(arm, observation);
  }
  return arm;
}

const TERMS = {
  contract: 'job@1',
  mode: 'weight',
  baseline: 'a',
  candidate: 'b',
  margin: 0.05,
  startedAt: '',
} as const;

const trialOf = (trial: number, baseline: Arm, candidate: Arm): Trial => ({
  ...TERMS,
  trial,
  route: `r${trial}`,
  sampleSize: baseline.trials,
  state: 'complete',
  arms: { baseline, candidate },
});

const unfinished = (trial: number, state: Trial['state']): Trial => ({
  ...trialOf(trial, EMPTY_ARM, EMPTY_ARM),
  state,
  arms: undefined,
});

test('of 135 routes, the one that is truly better is promoted, and no other', async () => {
  const names = Array.from({ length: ROUTES }, (_, at) => `r${at + 1}`);
  const serves = names.map((name) => `${name}@1`);
  const desk = new Desk(
    JSON.stringify([
      ...['a', 'b'].map((name) => ({ kind: 'Agent', name, serves })),
      ...names.flatMap((name) => [
        { kind: 'Contract', name, version: '1.0.0' },
        {
          kind: 'Route',
          name,
          contract: `${name}@1`,
          weights: { a: 1, b: 1 },
          trial: { baseline: 'a', candidate: 'b', sampleSize: 400 },
        },
      ]),
    ]),
  );
  const trials = () => desk.log(POLICY_LOG).state.trials;
  const random = seededRandom(1);
  for (const { trial, route } of trials().family) {
    const success = route === 'r42' ? 0.8 : 0.6;
    const arms = {
      baseline: armOf(random, 400, { success: 0.6 }),
      candidate: armOf(random, 400, { success }),
    };
    desk.send({ type: 'conclude-trial', trial, arms }, POLICY_LOG);
  }

  const judged = await auditTrials(trials().family);
  const promoted = judged.filter(({ trial, promotable, verdict }) => {
    const audit = { version: trials().version, promotable, verdict };
    return !desk.send({ type: 'promote', trial, audit }, POLICY_LOG).refusal;
  });

  expect(promoted.map(({ route, verdict }) => [route, verdict])).toEqual([
    ['r42', 'b is better in success.'],
  ]);
  expect(judged.filter(({ tests }) => Object.values(tests).some(({ p }) => p < 0.05)).length).toBeGreaterThan(
    5,
  );
});

test('where none of 135 is better, at most 5% of 1,000 repeats promote any', async () => {
  const random = seededRandom(2);
  const repeats = { promoting: 0, uncorrected: 0 };
  for (let repeat = 0; repeat < 1000; repeat++) {
    // The widest margin, so that only the correction stands in the way.
    const family = Array.from({ length: ROUTES }, (_, at) => ({
      ...trialOf(at, armOf(random, 45), armOf(random, 45)),
      margin: 1,
    }));
    const judged = await auditTrials(family);
    if (judged.some(({ promotable }) => promotable)) repeats.promoting += 1;
    if (judged.some(({ tests }) => tests.latency.p < 0.05)) repeats.uncorrected += 1;
  }
  expect(repeats.promoting).toBeLessThanOrEqual(50);
  expect(repeats.uncorrected).toBeGreaterThan(950);
}, 180_000);

describe('the rule', () => {
  // Both sides meet the same luck, so that they differ only as a test says.
  const judge = async (tasks: number, candidate: object) =>
    (
      await auditTrials([trialOf(1, armOf(seededRandom(3), tasks), armOf(seededRandom(3), tasks, candidate))])
    )[0]!;

  it('takes a cheaper candidate only once its success is known to be about as good', async () => {
    expect(await judge(3000, { costUsd: 0.002 })).toMatchObject({
      promotable: true,
      verdict: 'b is better in cost.',
    });
    expect((await judge(100, { costUsd: 0.002 })).verdict).toMatch(/better in cost, but may lose up to/);
  });

  it('refuses a candidate that is worse in anything', async () => {
    expect(await judge(500, { success: 0.99, latencyMs: 2000 })).toMatchObject({
      promotable: false,
      verdict: 'b is worse in latency.',
      tests: { success: { finding: 'better' } },
    });
  });

  it('says when there is too little data', async () => {
    const { tests } = await judge(12, {});
    expect(Object.values(tests).map(({ finding }) => finding)).toEqual(Array(3).fill('too-little-data'));
  });

  it('makes a win pay for each trial that was abandoned or is still running', async () => {
    const arm = (successes: number) => ({ ...EMPTY_ARM, successes, trials: 100 });
    const win = trialOf(9, arm(60), arm(78));
    expect(await auditTrials([win])).toMatchObject([{ promotable: true, earlierTrials: 0 }]);
    expect(await auditTrials([unfinished(1, 'abandoned'), unfinished(2, 'running'), win])).toMatchObject([
      { promotable: false },
      { promotable: false },
      { promotable: false, earlierTrials: 2 },
    ]);
  });
});
