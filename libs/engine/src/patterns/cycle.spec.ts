import { Desk } from '../engine.fixture.js';

const cycling = (options = '') =>
  Desk.running(`steps:\n  c: { cycle: { planner: a, roster: [b, c], ${options} } }`, 'Paris');
const planner = (desk: Desk, round: number) => desk.task(`c/plan-${round}`);
const job = (key: string, input: unknown = key, more: object = {}) => ({ key, agent: 'b', input, ...more });

function playRound(desk: Desk, round: number, answer: object, usage?: object) {
  planner(desk, round).complete(answer, usage);
  for (const path of desk.openTasks.filter((one) => one.includes('/round-'))) desk.task(path).complete(round);
}

describe('a cycle', () => {
  it('runs tasks side by side unless they need each other, and returns each result tagged', () => {
    const desk = cycling();
    expect(planner(desk, 1)).toMatchObject({
      input: { goal: 'Paris', round: 1, results: [], conflicts: [] },
      roster: [{ name: 'b' }, { name: 'c' }],
    });
    planner(desk, 1).complete({
      tasks: [job('fly'), job('stay'), job('sum', '${{ input }}', { agent: 'c', needs: ['fly', 'stay'] })],
    });
    expect(desk.openTasks).toEqual(['c/round-1/@fly', 'c/round-1/@stay']);
    desk.task('c/round-1/@stay').complete(2);
    desk.task('c/round-1/@fly').complete(1);
    expect(desk.task('c/round-1/@sum')).toMatchObject({ input: '${{ input }}', needs: { fly: 1, stay: 2 } });
    desk.task('c/round-1/@sum').complete(3);
    expect(planner(desk, 2).input.results[2]).toEqual({
      key: 'sum',
      agent: 'c',
      task: 'c/round-1/@sum',
      output: 3,
    });

    planner(desk, 2).complete({
      tasks: [job('stay', 'cheaper', { needs: ['fly', 'stay'] })],
      conflict: 'Too dear.',
    });
    expect(desk.task('c/round-2/@stay').needs).toEqual({ fly: 1, stay: 2 });
    desk.task('c/round-2/@stay').complete(0);
    const { results, conflicts } = planner(desk, 3).input;
    expect([results.map(({ output }: any) => output), conflicts]).toEqual([[1, 0, 3], ['Too dear.']]);
    planner(desk, 3).complete({ output: 'booked', tasks: null, impossible: null });
    expect(desk.view.output).toEqual({ c: 'booked' });
  });

  it('shows the planner a failure and what it kept from running, and ends on a stated impossibility', () => {
    const desk = cycling();
    planner(desk, 1).complete({ tasks: [job('a/b ü'), job('__proto__', 1, { needs: ['a/b ü'] })] });
    desk.task(desk.openTasks[0]!).failForGood();
    expect(planner(desk, 2).input.results).toMatchObject([
      { key: 'a/b ü', output: null, error: { code: 'boom' } },
      { key: '__proto__', error: { code: 'canceled' } },
    ]);
    planner(desk, 2).complete({ impossible: 'No flights.' });
    expect(desk.view.error).toEqual({ code: 'impossible', message: 'Step c: No flights.' });
  });

  it.each([
    [{ tasks: [job('x', 1, { agent: 'd' })] }, 'must be one of the roster'],
    [{ tasks: [job('x'), job('x')] }, 'Two tasks'],
    [{ tasks: [job('x', 1, { needs: ['y'] })] }, 'neither planned nor done'],
    [{ tasks: [job('x', 1, { needs: ['x'] })] }, 'in a cycle'],
    [{ tasks: [job('x')], output: 1 }, 'only one of'],
    ['Sure!', 'must be { tasks'],
  ])('runs nothing of %j, tells the planner, and is deadlocked if it insists', (answer, flaw) => {
    const desk = cycling();
    planner(desk, 1).complete(answer);
    expect(desk.openTasks).toEqual(['c/plan-2']);
    expect(planner(desk, 2).feedback.message).toContain(flaw);
    planner(desk, 2).complete(answer);
    expect(desk.reviews).toMatchObject([{ reason: 'deadlock' }]);
  });

  it('asks a person at the round limit, who can grant more rounds and say something', () => {
    const desk = cycling('maxRounds: 2');
    for (const round of [1, 2])
      playRound(desk, round, { tasks: [job('x', round)], plan: 'so far', conflict: `c${round}` });
    expect(desk.view.state).toBe('input-required');
    expect(desk.reviews).toMatchObject([
      { reason: 'round-limit', actual: { plan: 'so far', conflict: 'c2', results: [{ output: 2 }] } },
    ]);
    desk.review('approve', { grant: { rounds: 1 }, reason: 'Try trains.' });
    expect(planner(desk, 3).instructions).toEqual(['Try trains.']);
    playRound(desk, 3, { tasks: [job('x', 3)] });
    desk.review('correct', { output: 'Stay home.', reason: 'Enough.' });
    expect(desk.view.output).toEqual({ c: 'Stay home.' });
  });

  it.each([
    [
      'conflict',
      (round: number) => ({
        tasks: [job('x', round)],
        conflict: round === 2 ? 'other' : ` Too  DEAR`.slice(round === 1 ? 0 : 1),
      }),
    ],
    ['plan', (round: number) => ({ tasks: [job(`key${round}`, round % 2)] })],
  ])('finds a %s that comes back after another, before running it', (what, answerIn) => {
    const desk = cycling('maxRounds: 9');
    for (const round of [1, 2, 3]) playRound(desk, round, answerIn(round));
    expect(desk.reviews).toMatchObject([
      { reason: 'deadlock', message: `The ${what} of round 1 came up again in round 3.` },
    ]);
    expect(desk.openTasks).toEqual([]);
    desk.review('approve');
    expect(desk.openTasks).toEqual([expect.stringContaining('c/round-3/')]);
  });

  it('stops over its token budget, counting its tasks too, and goes on with a grant', () => {
    const desk = cycling('maxTokens: 100');
    planner(desk, 1).complete({ tasks: [job('x')] }, { inputTokens: 60 });
    desk.task('c/round-1/@x').complete(1, { outputTokens: 60 });
    expect(desk.reviews).toMatchObject([{ reason: 'over-budget', actual: { tokens: 120 } }]);
    desk.review('approve');
    playRound(desk, 2, { tasks: [job('y')] }, { inputTokens: 99 });
    expect(desk.openTasks).toEqual(['c/plan-3']);
  });

  it.each([
    ['rejected', (desk: Desk) => desk.review('reject', { reason: 'No.' })],
    ['never decided', (desk: Desk) => desk.skip()],
  ])('fails with the reason of an escalation that is %s', (_, end) => {
    const desk = cycling('maxRounds: 1');
    playRound(desk, 1, { tasks: [] });
    end(desk);
    expect(desk.view.error?.code).toBe('round-limit');
  });
});

describe("a run's budget", () => {
  it.each([
    [undefined, 250],
    [{ tokens: 10 }, 160],
  ])('is raised when a person approves going over it, with the grant %j', (grant, tokens) => {
    const desk = Desk.running(
      'budget: { tokens: 100 }\nsteps:\n  s: { agent: a }\n  t: { agent: b, needs: [s], onFailure: escalate }',
    );
    desk.task('s').complete(1, { inputTokens: 150 });
    desk.review('approve', { grant });
    expect([desk.view.budget?.tokens, desk.openTasks]).toEqual([tokens, ['t/try-2']]);
  });
});
