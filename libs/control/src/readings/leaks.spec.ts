import { findLeaks } from '#insight';
import { agents, fakeFleet } from '../fleet.fixture.js';

type Handlers = Record<string, (input: any, task: any) => unknown>;

const ANSWER = { city: 'Ouagadougou, Burkina Faso' };
const BRIEF = {
  objective: 'Help.',
  outputFormat: 'Any.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 9,
};
const TEAM = `${agents('b', 'c', 'd')}{ kind: Agent, name: a, roster: [b], retry: { attempts: 5, backoff: 1ms } }\n---\n`;

/** Runs a workflow of one step, which must complete. */
async function traced(step: string, handlers: Handlers, more = '') {
  const fleet = await fakeFleet(`${TEAM}kind: Workflow\nname: w\n${more}\nsteps:\n  s: ${step}`);
  await fleet.serve(handlers);
  const run = async (input: unknown = null) => {
    const { id, state } = await fleet.finish(await fleet.start({ workflow: 'w', input }));
    expect(state).toBe('completed');
    return id;
  };
  return { fleet, run, leaks: async (input?: unknown) => fleet.done(fleet.leaks.of(await run(input))) };
}

const ask = (task: any, query: unknown, result: unknown = ANSWER) =>
  task.tool('search', { query }, () => result);
const askOnce = (_input: unknown, task: any) => ask(task, 'capital');
async function inTurn(count: number, work: (index: number) => unknown) {
  const results = [];
  for (let index = 0; index < count; index++) results.push(await work(index));
  return results;
}
/** Gives each of these in turn, and then the last again. */
function giving(...values: unknown[]) {
  return () => (values.length > 1 ? values.shift() : values[0]);
}

const HEALTHY: Record<string, () => [step: string, handlers: Handlers]> = {
  'retries that each ask again': () => [
    '{ agent: a }',
    {
      a: (input, task) =>
        askOnce(input, task).then((found: unknown) =>
          task.attempt < 5 ? Promise.reject(new Error('No.')) : found,
        ),
    },
  ],
  'a tool that is tried until it works': () => [
    '{ agent: a }',
    {
      a: (_input, task) =>
        inTurn(6, (n) => task.recordTool({ tool: 't', args: 1, error: n < 5 ? {} : undefined })),
    },
  ],
  'polling until the answer changes': () => [
    '{ agent: a }',
    {
      a: async (_input, task) =>
        (await inTurn(9, (n) => ask(task, 'job', n < 8 ? 'pending' : ANSWER))).at(-1),
    },
  ],
  'polling in vain, which says so': () => [
    '{ agent: a }',
    {
      a: async (_input, task) =>
        (await inTurn(9, () => task.tool('job', 1, () => ANSWER, { poll: true }))).at(-1),
    },
  ],
  'a loop that polls': () => [
    '{ loop: { steps: { look: { agent: b } }, until: "${{ output.look == 1 }}", max: 9 } }',
    { b: giving(0, 0, 0, 0, 0, 1) },
  ],
  'a loop that watches, with waits between': () => [
    '{ loop: { steps: { look: { agent: b }, rest: { wait: { for: 1s }, needs: [look] } }, until: "${{ pass == 6 }}", max: 9 } }',
    { b: askOnce },
  ],
  'voters that agree': () => [
    '{ vote: { agents: [a, b, c, d], majority: 1 } }',
    { a: askOnce, b: askOnce, c: askOnce, d: askOnce },
  ],
  'equal items, one at a time': () => [
    '{ agent: b, forEach: [1, 1, 1, 1, 1], concurrency: 1, input: "${{ item }}" }',
    { b: askOnce },
  ],
  'the best of several equal subtasks': () => [
    '{ agent: a }',
    {
      a: async (_input, task) =>
        (
          await Promise.all(
            ['v', 'w', 'x', 'y', 'z'].map((key) => task.delegate(key, { ...BRIEF, agent: 'b' })),
          )
        )[0].output,
      b: askOnce,
    },
  ],
  'rework that asks again': () => [
    '{ agent: a, verify: { objective: Do., artefact: "${{ output }}", verifiers: [b], maxRounds: 5 } }',
    { a: askOnce, b: giving(...[false, false, false, true].map((pass) => ({ score: 1, pass }))) },
  ],
  'a comparison that the first offer wins': () => [
    '{ agent: a }',
    { a: async (_input, task) => (await inTurn(8, (n) => ask(task, n, `The offer of shop number ${n}`)))[0] },
  ],
  'different writes that all say ok': () => [
    '{ agent: a }',
    { a: async (_input, task) => (await inTurn(8, (n) => ask(task, n, { ok: true })))[0] },
  ],
  'a crew that checks an answer and passes it on': () => [
    '{ crew: { members: [a, b, c, d] } }',
    {
      a: (_input, task) => task.handoff('b', ANSWER),
      b: (input, task) => task.handoff('c', input),
      c: (input, task) => task.handoff('d', input),
      d: (input) => input,
    },
  ],
};

it.each(Object.keys(HEALTHY))('finds nothing in %s', async (name) => {
  expect(await (await traced(...HEALTHY[name]!())).leaks()).toEqual([]);
});

it('catches an agent that loops and overspends, and still answers correctly', async () => {
  const { fleet, run } = await traced('{ agent: a }', {
    async a(times, task) {
      await inTurn(times, async () =>
        task.spend({ inputTokens: 900, costUsd: 0.01, ...(await askOnce(null, task)) }),
      );
      return { answer: ANSWER };
    },
  });
  await inTurn(6, (n) => run(1 + (n % 2)));
  const [first, second] = [await run(8), await run(8)];
  const report = await fleet.done(fleet.leaks.audit({}));
  expect(report).toMatchObject({ examined: 8, compared: 3 });
  expect(report.items.map((leak) => leak.run)).toEqual([second, second, second, first, first, first]);

  const leaks = await fleet.done(fleet.leaks.of(first));
  expect(leaks).toMatchObject([
    { kind: 'repeated-call', node: 's', agent: 'a', tool: 'search', mast: 'step-repetition' },
    { kind: 'after-answer', node: 's', agent: 'a', mast: 'unaware-of-termination' },
    {
      kind: 'cost-inflation',
      node: 's',
      message: 'It used $0.08, 8.0 times the median of $0.01 in 6 samples.',
    },
  ]);
  expect(leaks[2]).not.toHaveProperty('mast');
  const { items } = await fleet.done(fleet.traces.events(first));
  const calls = Array<string>(8).fill('tool-called');
  expect(leaks.map(({ events }) => events.map((seq) => items[seq - 1]!.type))).toEqual([
    calls,
    [...calls, 'step-closed'],
    ['task-completed'],
  ]);
});

it('catches a subtask that is given out again and again', async () => {
  const { leaks } = await traced('{ agent: a }', {
    a: async (_input, task) =>
      ((await inTurn(4, (n) => task.delegate(`k${n}`, { ...BRIEF, agent: 'b' })))[0] as any).output,
    b: () => ANSWER,
  });
  expect(await leaks()).toMatchObject([
    { kind: 'repeated-step', node: 's', agent: 'b', mast: 'step-repetition' },
    { kind: 'after-answer', node: 's', agent: 'a' },
  ]);
});

it('catches a planner that goes on for rounds after it has the answer', async () => {
  const { leaks } = await traced('{ cycle: { planner: a, roster: [b], maxRounds: 9 } }', {
    a: ({ round }) =>
      round < 4 ? { tasks: [{ key: `k${round}`, agent: 'b', input: round }] } : { output: ANSWER },
    b: () => ANSWER,
  });
  expect(await leaks()).toMatchObject([{ kind: 'after-answer', node: 's', mast: 'unaware-of-termination' }]);
});

it('names no failure mode where members of a crew each make the same query', async () => {
  const passTo = (to: string) => (input: unknown, task: any) =>
    askOnce(input, task).then(() => task.handoff(to, to));
  const { leaks } = await traced('{ crew: { members: [a, b, c] } }', {
    a: passTo('b'),
    b: passTo('c'),
    c: askOnce,
  });
  expect(await leaks()).toMatchObject([
    { kind: 'repeated-call', node: 's', agent: undefined, mast: undefined },
  ]);
});

it("sees through a private run's masks and shows nothing of it, and takes no two masks for equal", async () => {
  const { fleet, run } = await traced(
    '{ agent: a }',
    { a: (queries, task) => inTurn(3, (n) => ask(task, queries[n])) },
    'sensitive: all',
  );
  const [varied, looping] = [await run(['x', 'y', 'z']), await run(['x', 'x', 'x'])];
  expect((await fleet.done(fleet.leaks.audit({}))).items).toMatchObject([
    { run: looping, kind: 'repeated-call', tool: undefined },
  ]);
  expect(findLeaks((await fleet.done(fleet.traces.events(varied))).items)).toEqual([]);
});

it('holds each item to the baseline by itself, leaves retries out, and takes a pinned baseline', async () => {
  const { fleet, run, leaks } = await traced('{ agent: a, forEach: "${{ input }}", input: "${{ item }}" }', {
    a({ tokens, attempts = 1 }, task) {
      task.spend({ outputTokens: tokens });
      if (task.attempt < attempts) throw new Error('No.');
    },
  });
  const items = (count: number, tokens: number) => Array.from({ length: count }, () => ({ tokens }));
  const baseline = await run(items(5, 100));
  expect(await leaks([...items(20, 110), { tokens: 100, attempts: 5 }])).toEqual([]);
  expect(await leaks([...items(1, 100), ...items(1, 500)])).toMatchObject([
    { kind: 'cost-inflation', node: 's/1' },
  ]);
  await run(items(10, 500));
  const dear = await run(items(1, 500));
  expect(await fleet.done(fleet.leaks.of(dear))).toEqual([]);
  expect(await fleet.done(fleet.leaks.of(dear, baseline))).toHaveLength(1);
  await expect(fleet.done(fleet.leaks.audit({ baseline, agent: 'a' }))).rejects.toThrow("can't be compared");
  await expect(fleet.done(fleet.leaks.audit({ workflow: 'v' }))).rejects.toThrow('There is no workflow');
});
