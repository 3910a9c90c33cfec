import { randomBytes } from 'node:crypto';
import { broken, echo, fakeFleet } from '../fleet.fixture.js';

const OPERATOR = { name: 'operator', roles: ['operator' as const] };
const DEFINITIONS = `
- { kind: Contract, name: answer, version: 1.0.0, output: { type: object, required: [double] } }
- { kind: Agent, name: solver, serves: [answer@1], breaker: false }
- { kind: Agent, name: generalist }
- { kind: Workflow, name: inner, steps: { solve: { contract: answer@1 } }, output: "\${{ steps.solve.output }}" }
- { kind: Workflow, name: w, input: { type: object }, steps: { all: { workflow: inner } }, output: "\${{ steps.all.output }}" }
`;
const CASES = Array.from({ length: 8 }, (_, n) => ({ input: { n }, expect: { double: 2 * n } }));
const demand = (terms: string) => `{ kind: Namespace, name: default, requireValidation: ${terms} }`;

/** Right every time, after so many searches for the same thing. */
const searching = (times: number, tokens = 100) =>
  async function ({ n }: any, task: any) {
    for (let time = 0; time < times; time++) await task.tool('search', { n }, () => 'found');
    task.spend({ inputTokens: tokens * times });
    return { double: 2 * n, note: 'More than was expected.' };
  };

async function fleetWith(solver?: (input: any, task: any) => unknown, more = '', keys?: Buffer[]) {
  const fleet = await fakeFleet(DEFINITIONS + more, {}, keys);
  const agent = { solver };
  if (solver)
    await fleet.serve({ solver: (input, task) => agent.solver!(input, task), generalist: searching(1, 50) });
  const advance = (options: object = {}): Promise<any> =>
    fleet.done(fleet.validations.advance({ workflow: 'w', cases: CASES, ...options }, OPERATOR));
  async function validate(options: object = {}) {
    let answer = await advance(options);
    while (answer.state === 'running') answer = await advance({ ...options, resume: answer.resume });
    const failed = answer.stages.find(({ state }: any) => state === 'failed');
    return { ...answer, failedAt: failed?.stage, why: failed?.findings[0].message };
  }
  const standing = async () => (await fleet.done(fleet.validations.list()))[0];
  return { ...fleet, agent, advance, validate, standing };
}

test('a healthy agent passes, and one that loops and overspends fails though every answer is right', async () => {
  const fleet = await fleetWith(searching(1));
  const healthy = await fleet.validate();
  expect(healthy).toMatchObject({ state: 'passed', successes: 8, usage: { inputTokens: 800 } });
  expect(healthy.stages.flatMap(({ findings }: any) => findings)).toEqual([]);

  fleet.agent.solver = searching(6);
  const looping = await fleet.validate();
  expect(looping).toMatchObject({ state: 'failed', successes: 8, failedAt: 'cost' });
  const messages = looping.stages[3].findings.map(({ message }: any) => message).join();
  expect(messages).toMatch(/repeated-call at solve\/via/);
  expect(messages).toMatch(/cost-inflation/);
  expect(await fleet.standing()).toMatchObject({ state: 'failed', failedStage: 'cost', by: 'operator' });
  expect(fleet.errors).toEqual([]);
});

test('an agent that has become dearer fails against its last pass, until a limit allows it', async () => {
  const fleet = await fleetWith(searching(1));
  await fleet.validate({ workflow: 'inner' });
  fleet.agent.solver = searching(1, 500);
  expect((await fleet.validate({ workflow: 'inner' })).why).toMatch(/5.0 times the median/);
  expect((await fleet.validate({ workflow: 'inner', maxTokens: 499 })).why).toMatch(/over the limit of 499/);
  expect((await fleet.validate({ workflow: 'inner', maxTokens: 500 })).state).toBe('passed');
});

test('cases that have passed pass again, though one is far dearer than the rest', async () => {
  const fleet = await fleetWith((input, task) => searching(1, input.n === 0 ? 5000 : 100)(input, task));
  const cases = Array.from({ length: 12 }, (_, n) => ({ input: { n } }));
  for (let time = 0; time < 2; time++) expect((await fleet.validate({ cases })).state).toBe('passed');
});

test('it stops at the first stage that fails, and starts no more cases once one has run away', async () => {
  const fleet = await fleetWith();
  const report = await fleet.validate({ timeout: '40s', against: 'generalist' });
  expect(report.stages.map(({ state }: any) => state)).toEqual(['failed', 'skipped', 'skipped', 'skipped']);
  expect(report.why).toMatch(/ttl-expired/);
  expect(report.stages[0].findings[1].message).toBe('No instance took the task of solver.');
  expect(report.against).toBeUndefined();
  expect((await fleet.done(fleet.runLists.list({ workflow: 'w' }))).items).toHaveLength(4);
});

test('a breach fails the protocol, though a retry in a child run mended it', async () => {
  const fleet = await fleetWith((input, task) => (task.attempt === 1 ? {} : { double: 2 * input.n }));
  expect(await fleet.validate()).toMatchObject({
    successes: 8,
    failedAt: 'protocol',
    why: expect.stringContaining('contract-breach'),
  });
});

test('wrong answers fail success unless enough are right, and the agent alone can be shown to do better', async () => {
  const fleet = await fleetWith(
    ({ n }, task) => (task.spend({ inputTokens: 200 }), { double: n === 1 ? 2 : 0 }),
  );
  expect(await fleet.validate({ against: 'generalist' })).toMatchObject({
    successes: 2,
    failedAt: 'success',
    why: 'The output is not as expected at /double.',
    against: {
      successes: 8,
      onlyAgent: 6,
      onlyWorkflow: 0,
      p: expect.closeTo(1 / 32, 12),
      finding: 'worse',
      costRatio: 4,
    },
  });
  expect((await fleet.validate({ minSuccess: 0.25 })).state).toBe('passed');
});

test('an escalation is no success, and a planned review is waited for', async () => {
  const fleet = await fleetWith(
    broken,
    `- { kind: Workflow, name: asks, steps: { s: { agent: solver, retry: { attempts: 1 }, onFailure: escalate } } }
- { kind: Workflow, name: careful, steps: { s: { agent: generalist, critical: true } } }`,
  );
  expect(await fleet.validate({ workflow: 'asks' })).toMatchObject({
    failedAt: 'success',
    why: expect.stringContaining('escalated'),
  });

  const request = { workflow: 'careful', cases: [{ input: { n: 1 } }] };
  const { resume, waiting } = await fleet.advance(request);
  const [review] = (await fleet.done(fleet.reviews.list({ run: waiting[0] }))).items;
  await fleet.done(fleet.reviews.decide(review!.id, { verdict: 'approve' }, OPERATOR));
  expect((await fleet.advance({ ...request, resume })).state).toBe('passed');
});

test('a private run is judged by what it really holds, and the report quotes none of it', async () => {
  const fleet = await fleetWith(searching(6), '', [randomBytes(32)]);
  await fleet.apply(
    `{ kind: Workflow, name: w, sensitive: all, steps: { s: { agent: solver } }, output: "\${{ steps.s.output }}" }`,
  );
  const report = await fleet.validate({
    against: 'generalist',
    cases: [{ input: { n: 4_242_421 }, expect: { double: 8_484_842 } }],
  });
  expect(report).toMatchObject({ successes: 1, failedAt: 'cost' });
  const { items } = await fleet.done(fleet.runLists.list({}));
  const views = await Promise.all(items.map(({ id }) => fleet.get(id)));
  expect(views).toHaveLength(2);
  expect(JSON.stringify([report, views])).not.toMatch(/4242421|8484842/);
});

test('a case that the workflow would refuse is named before any is run', async () => {
  const fleet = await fleetWith(echo);
  await expect(fleet.advance({ cases: [...CASES, { name: 'odd', input: 3 }] })).rejects.toThrow(
    'The case "odd"',
  );
  expect(fleet.calls).toEqual([]);
});

describe('a namespace that demands a pass', () => {
  const refusalOf = (fleet: any) =>
    fleet.start({ workflow: 'w', input: { n: 1 } }).then(
      () => undefined,
      (error: any) => `${error.code}: ${error.message}`,
    );

  it('starts a workflow only while it has one that is strong enough, on the target as it is', async () => {
    const fleet = await fleetWith(searching(1), `- ${demand('{ minCases: 8 }')}`);
    expect(await refusalOf(fleet)).toMatch(/^not-validated: .*has not been validated/);
    await fleet.validate({ cases: CASES.slice(1) });
    expect(await refusalOf(fleet)).toMatch(/7 of 7 cases right, where minCases is 8/);
    await fleet.validate({ cases: CASES.map(({ input }) => ({ input, expect: 0 })), minSuccess: 0 });
    expect(await refusalOf(fleet)).toMatch(/0 of 8 cases right/);
    await fleet.validate();
    await fleet.apply('{ kind: Agent, name: generalist, ceiling: 1 }');
    expect(await refusalOf(fleet)).toBeUndefined();

    for (const [change, named] of [
      ['{ kind: Agent, name: solver, serves: [answer@1] }', 'Agent solver'],
      ['{ kind: Route, name: answers, contract: answer@1, weights: { solver: 1 } }', 'Route answers'],
      [
        '{ kind: Workflow, name: inner, steps: { s: { agent: solver } }, output: "${{ steps.s.output }}" }',
        'Workflow inner',
      ],
    ] as const) {
      await fleet.apply(change);
      expect(await refusalOf(fleet)).toContain(named);
      expect((await fleet.validate()).state).toBe('passed');
    }
    await fleet.done(
      fleet.memory.coordinator['spaces']
        .get('default')
        .loop.execute('policy', { type: 'note-build', agent: 'solver', build: 'v2' }, echo),
    );
    expect(await fleet.standing()).toMatchObject({ state: 'void', changed: ['Build v2 of solver'] });
  });

  it('keeps a pass through a shadow and its trial, loses it to the promotion, and not again to writing that down', async () => {
    const route = (terms: string) => `{ kind: Route, name: r, contract: answer@1, ${terms} }`;
    const fleet = await fleetWith(searching(1), `- ${route('weights: { solver: 3 }')}`);
    await fleet.validate();
    await fleet.apply(`
- { kind: Agent, name: generalist, serves: [answer@1] }
- ${route('weights: { solver: 3 }, shadow: { agent: generalist }, trial: { baseline: solver, candidate: generalist, sampleSize: 9 }')}`);
    expect((await fleet.standing())!.state).toBe('passed');
    await fleet.done(fleet.routes.promote('r', { override: true, reason: 'It is cheaper.' }));
    expect((await fleet.standing())!.state).toBe('void');
    await fleet.validate();
    await fleet.apply(route('weights: { generalist: 1 }'));
    expect((await fleet.standing())!.state).toBe('passed');
  });

  it('takes no pass that spans a change, and no old pass in place of a later failure', async () => {
    const fleet = await fleetWith(undefined, `- ${demand('true')}`);
    const { resume } = await fleet.advance();
    await fleet.serve({ solver: (input, task) => (fleet.agent.solver ?? searching(1))(input, task) });
    expect((await fleet.advance({ resume })).state).toBe('passed');
    fleet.agent.solver = () => ({ double: -1 });
    await fleet.validate();
    await fleet.advance({ resume });
    expect(await refusalOf(fleet)).toMatch(/failed its latest validation, at the stage success/);

    await fleet.apply('{ kind: Agent, name: solver, serves: [answer@1] }');
    await expect(fleet.advance({ resume })).rejects.toMatchObject({ code: 'target-changed' });
  });
});
