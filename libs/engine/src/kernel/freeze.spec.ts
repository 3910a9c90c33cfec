import { Payload } from '#contracts';
import { Desk, RUN } from '../engine.fixture.js';
import { POLICY_LOG } from '../logs.js';
import { questionHashOf } from './seeds.js';

const DAY = 86_400_000;
const FLOW = `
ttl: 1h
steps:
  one: { agent: a, ttl: 10m, timeout: 1m }
  side: { agent: b }
  two: { agent: c, input: "\${{ steps.one.output }}" }`;
const TARGETS = { run: RUN, agent: 'a', namespace: '' };
type Scope = keyof typeof TARGETS;

const freeze = (desk: Desk, scope: Scope = 'run', fields: object = {}) =>
  desk.send({ type: 'freeze', scope, target: TARGETS[scope], reason: 'Look.', ...fields }, POLICY_LOG);
const tick = (desk: Desk) => desk.send({ type: 'tick' });
function resume(desk: Desk, scope: Scope = 'run') {
  desk.send({ type: 'resume', scope, target: TARGETS[scope], reason: 'Fine.' }, POLICY_LOG);
  tick(desk);
}

describe.each(['run', 'agent', 'namespace'] as const)('a freeze of the %s', (scope) => {
  it('clears nothing to start from its commit on, before the run has been told', () => {
    const desk = Desk.running(FLOW);
    const task = desk.task('one');
    freeze(desk, scope);
    expect(task.ack().refusal).toBeDefined();
    expect(desk.openTasks).toEqual(scope === 'agent' ? ['side'] : []);
    expect(desk.view.frozen).toBe(scope === 'agent' ? undefined : true);
    resume(desk, scope);
    expect(desk.task('one')).toMatchObject({ attempt: 1, idempotencyKey: task.idempotencyKey });
    expect(desk.task('one').ack().refusal).toBeUndefined();
  });

  it('gives no go to an ack that is repeated', () => {
    const desk = Desk.running(FLOW);
    const task = desk.task('one');
    task.ack();
    freeze(desk, scope);
    expect(task.ack().refusal).toBeDefined();
  });

  it("records a running attempt's result and holds it", () => {
    const desk = Desk.running(FLOW);
    const task = desk.task('one');
    task.ack();
    freeze(desk, scope);
    expect([task.complete(7).refusal, task.complete(7).refusal]).toEqual([undefined, undefined]);
    expect(desk.states.two).toBe('pending');
    resume(desk, scope);
    expect(desk.task('two').input).toBe(7);
  });

  it('stops running attempts at no cost if it interrupts', () => {
    const desk = Desk.running(FLOW);
    const task = desk.task('one');
    task.ack();
    freeze(desk, scope, { interrupts: true });
    expect(task.complete(7).refusal?.code).toBe('stale-attempt');
    resume(desk, scope);
    expect(desk.task('one').attempt).toBe(1);
  });

  it('makes deadlines stand still', () => {
    const desk = Desk.running(FLOW);
    desk.task('one').ack();
    desk.now += 20_000;
    freeze(desk, scope);
    desk.now += DAY;
    tick(desk);
    resume(desk, scope);
    expect(desk.skip()).toBe(40_000);
    expect(desk.events('task-failed')).toMatchObject([{ data: { error: { code: 'timeout' } } }]);
    expect(desk.run.closed).toBeUndefined();
  });

  it('never resumes work by expiring', () => {
    const desk = Desk.running(FLOW);
    freeze(desk, scope, { ttlMs: DAY });
    tick(desk);
    expect(desk.skip()).toBe(scope === 'run' ? DAY : 4 * DAY);
    expect([desk.view.error?.code, desk.events('task-acked')]).toEqual(['ttl-expired', []]);
  });
});

describe('a freeze', () => {
  it('holds a run that is submitted under it, and a child run of a frozen run', () => {
    const desk = new Desk(
      'kind: Workflow\nname: inner\nsteps: { s: { agent: a } }\n---\nkind: Workflow\nname: w\nsteps: { s: { workflow: inner } }',
    );
    freeze(desk, 'namespace');
    desk.start();
    expect([desk.view.state, desk.states]).toEqual(['input-required', { s: 'pending' }]);
    resume(desk, 'namespace');
    const [{ log, command }] = desk.sent();
    freeze(desk);
    desk.send(command, log);
    expect([desk.events('run-frozen', log).length, desk.events('task-scheduled', log)]).toEqual([1, []]);
  });

  it('holds retries, subtasks and decisions, and lasts until every freeze is lifted', () => {
    const desk = Desk.running(
      'steps:\n  r: { agent: a, retry: { backoff: 0s } }\n  s: { agent: b }\n  q: { review: { actual: 1 } }',
    );
    const [retried, suspended] = [desk.task('r'), desk.task('s')];
    for (const task of [retried, suspended]) task.ack();
    for (const scope of ['run', 'agent'] as const) freeze(desk, scope);
    retried.fail();
    suspended.suspend({ nap: { type: 'wait', for: '1s' } });
    desk.review('approve');
    expect([desk.openTasks, desk.reviews, desk.events('timer-set')]).toEqual([[], [], []]);
    resume(desk);
    expect([desk.openTasks, desk.states.q]).toEqual([[], 'completed']);
    resume(desk, 'agent');
    desk.skip();
    expect(desk.openTasks).toEqual(['r', 's']);
  });

  it('does not keep a run from being canceled, and is then lifted', () => {
    const desk = Desk.running(FLOW);
    freeze(desk);
    desk.send({ type: 'cancel', reason: 'No.' });
    expect(desk.view).toMatchObject({ state: 'canceled', frozen: undefined });
    expect(desk.sent()).toMatchObject([{ log: POLICY_LOG, command: { type: 'resume' } }]);
  });
});

describe('a takeover', () => {
  function takenOver(change: object) {
    const desk = Desk.running(FLOW, 'old');
    const task = desk.task('one');
    task.ack();
    freeze(desk);
    task.complete('wrong');
    const { refusal } = desk.send({ type: 'take-over', step: 'one', ...change } as any);
    return { desk, refusal, task };
  }
  function finish(desk: Desk) {
    desk.send({ type: 'compare-takeover' });
    desk.send({ type: 'close-takeover', reason: 'Mended.' });
    resume(desk);
  }

  it('keeps the run frozen until it has been compared and explained', () => {
    const { desk } = takenOver({ action: 'supply', output: Payload.of('right') });
    expect(desk.send({ type: 'close-takeover', reason: 'Mended.' }).refusal?.code).toBe(
      'comparison-required',
    );
    resume(desk);
    expect(desk.view.frozen).toBe(true);
    desk.send({ type: 'compare-takeover' });
    expect(desk.send({ type: 'close-takeover', reason: ' ' }).refusal?.code).toBe('reason-required');
    finish(desk);
    expect(desk.task('two').input).toBe('right');
  });

  it.each([
    [{ action: 'retry' }, 'a', 'old'],
    [{ action: 'edit', input: Payload.of('new') }, 'a', 'new'],
    [{ action: 'reassign', agent: 'd' }, 'd', 'old'],
  ])('has a task done again as new work: %j', (change, agent, input) => {
    const { desk, task } = takenOver(change);
    finish(desk);
    expect(desk.task('one')).toMatchObject({ input, authority: { chain: ['anonymous', agent] } });
    expect(desk.task('one').idempotencyKey).not.toBe(task.idempotencyKey);
  });

  it('skips a step, or gives one its output before it opens', () => {
    const skipped = takenOver({ action: 'skip' }).desk;
    const supplied = takenOver({ step: 'two', action: 'supply', output: Payload.of(2) }).desk;
    for (const desk of [skipped, supplied]) finish(desk);
    expect(skipped.states).toMatchObject({ one: 'skipped', two: 'skipped' });
    expect([supplied.view.steps.two?.output, supplied.openTasks]).toEqual([2, ['side']]);
  });

  it.each([
    [{ step: 'tow', action: 'skip' }, 'Did you mean "two"'],
    [{ step: 'two', action: 'retry' }, 'has not opened yet'],
    [{ action: 'reassign', agent: 'nobody' }, 'There is no agent'],
  ])('refuses %j', (change, message) => expect(takenOver(change).refusal?.message).toContain(message));
});

describe('a kept result', () => {
  it('stands in for a step that is asked the same, and for no other', () => {
    const old = Desk.running(FLOW, 'x');
    const questionHash = questionHashOf(old.run.nodes.get('one'));
    const seed = (path: string) =>
      ({ path, state: 'completed', output: Payload.of(path), questionHash }) as const;
    const desk = new Desk(`kind: Workflow\nname: w\n${FLOW}`);
    desk.start('x', { seeds: [seed('one'), seed('two'), { path: 'side', saved: Payload.of({ k: 1 }) }] });
    expect([desk.openTasks, desk.task('two').input, desk.task('side').saved]).toEqual([
      ['side', 'two'],
      'one',
      { k: 1 },
    ]);
  });
});
