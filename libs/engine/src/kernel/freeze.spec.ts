import { seededRandom } from '#clock';
import { Payload } from '#contracts';
import { Desk, RUN } from '../engine.fixture.js';
import { INDEX, POLICY_LOG } from '../logs.js';
import { comparisonView } from '../views/takeover-view.js';
import { holdingsOf } from './holdings.js';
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

  it.each(['run', 'agent'] as const)('of the %s fails nothing that hears of the resume late', (scope) => {
    const desk = Desk.running(FLOW);
    freeze(desk, scope, { ttlMs: 1000 });
    tick(desk);
    desk.send({ type: 'resume', scope, target: TARGETS[scope], reason: 'Fine.' }, POLICY_LOG);
    desk.now += 9 * DAY;
    tick(desk);
    expect([desk.view.error, desk.openTasks.includes('one')]).toEqual([undefined, true]);
  });

  it('takes its TTL with it when another is left', () => {
    const desk = Desk.running(FLOW);
    freeze(desk, 'run', { ttlMs: 1000 });
    freeze(desk, 'namespace', { ttlMs: DAY });
    tick(desk);
    resume(desk);
    expect(desk.skip()).toBe(4 * DAY);
  });

  it('is not lifted by the approval of an earlier one', () => {
    const desk = Desk.running(FLOW);
    const [first] = freeze(desk, 'agent').events;
    resume(desk, 'agent');
    freeze(desk, 'agent');
    expect(
      desk.send({ type: 'resume', scope: 'agent', target: 'a', reason: 'Late.', id: first!.seq }, POLICY_LOG)
        .events,
    ).toEqual([]);
  });

  it('takes a review off the list when it is decided, though its step is held', () => {
    const desk = Desk.running('steps: { r: { review: { actual: 1 } } }');
    freeze(desk);
    desk.review('approve');
    expect(desk.effects).toContainEqual(expect.objectContaining({ type: 'unindex', index: INDEX.reviews }));
    expect(holdingsOf(desk.run, 0)).not.toContainEqual(expect.objectContaining({ index: INDEX.reviews }));
  });

  it('no longer lists a run whose frozen task has expired', () => {
    const desk = Desk.running(
      'ttl: 20d\nsteps: { s: { agent: a, onFailure: continue }, w: { wait: { for: 10d } } }',
    );
    freeze(desk, 'agent', { ttlMs: DAY });
    tick(desk);
    desk.now += 4 * DAY;
    tick(desk);
    expect([desk.states.s, desk.states.w]).toEqual(['failed', 'working']);
    expect(desk.effects).toContainEqual({ type: 'unindex', index: INDEX.frozen, member: RUN });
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

  it("records no late call of the old work as the new work's", () => {
    const { desk, task } = takenOver({ action: 'retry' });
    desk.send({ type: 'called', attempt: task.seq, key: 'k', op: 'topic.publish', result: Payload.of(1) });
    expect(desk.events('task-called')).toEqual([]);
  });

  it("holds a reassigned task to its new agent's contract", () => {
    const desk = Desk.running('steps: { s: { agent: a } }');
    desk.apply(
      'kind: Contract\nname: k\nversion: 1.0.0\noutput: { type: number }\n---\nkind: Agent\nname: d\nserves: [k@1]',
    );
    freeze(desk);
    desk.send({ type: 'take-over', step: 's', action: 'reassign', agent: 'd' });
    finish(desk);
    expect(desk.task('s').complete('text').refusal?.code).toBe('contract-breach');
  });

  it('tells a planner who really did a task, and takes no output for a whole round', () => {
    const desk = Desk.running('steps: { c: { cycle: { planner: a, roster: [b, c] } } }');
    desk.task('c/plan-1').complete({ tasks: [{ key: 'x', agent: 'b' }] });
    freeze(desk);
    const supply = desk.send({
      type: 'take-over',
      step: 'c/round-1',
      action: 'supply',
      output: Payload.of(1),
    });
    expect(supply.refusal?.code).toBe('invalid-request');
    desk.send({ type: 'take-over', step: 'c/round-1/@x', action: 'reassign', agent: 'c' });
    finish(desk);
    desk.task('c/round-1/@x').complete();
    expect(desk.task('c/plan-2').input.results).toMatchObject([{ key: 'x', agent: 'c' }]);
  });

  it("holds a subtask's supplied output to its brief", () => {
    const desk = Desk.running('steps: { s: { agent: a } }\n---\nkind: Agent\nname: a\nroster: [b]');
    const brief = {
      objective: 'Count.',
      outputFormat: { type: 'number' },
      tools: [],
      sources: [],
      boundaries: [],
      callBudget: 0,
    };
    desk.task('s').suspend({ x: { type: 'delegate', agent: 'b', ...brief } });
    freeze(desk);
    const supply = desk.send({
      type: 'take-over',
      step: 's/@x',
      action: 'supply',
      output: Payload.of('two'),
    });
    expect(supply.refusal?.message).toContain("brief's outputFormat");
  });

  it("can't edit what a critical step's one reviewer approved", () => {
    const desk = Desk.running('steps: { pay: { agent: a, critical: true } }');
    desk.review('approve');
    freeze(desk);
    const edit = desk.send({ type: 'take-over', step: 'pay', action: 'edit', input: Payload.of(9) });
    expect(edit.refusal?.code).toBe('forbidden');
  });

  it('gives new work all its attempts', () => {
    const desk = Desk.running('steps:\n  s: { agent: a }');
    desk.task('s').ack();
    freeze(desk);
    desk.send({ type: 'take-over', step: 's', action: 'retry' });
    finish(desk);
    expect(desk.task('s').attempt).toBe(1);
  });

  it('gives new work a new key in a run of one agent too', () => {
    const desk = new Desk('');
    desk.start('x', { target: { agent: 'a' } });
    const { idempotencyKey } = desk.task('');
    freeze(desk);
    desk.send({ type: 'take-over', step: 'a', action: 'retry' });
    finish(desk);
    expect(desk.task('').idempotencyKey).not.toBe(idempotencyKey);
  });

  it.each([
    ['s/by-a', '{ vote: { agents: [a, b, c], by: decision } }'],
    ['s/check-1-b', '{ agent: a, verify: { objective: Add, artefact: sum, verifiers: [b] } }'],
  ])('lets no other agent take the seat %s', (step, definition) => {
    const desk = Desk.running(`steps:\n  s: ${definition}`);
    if (!desk.openTasks.includes(step)) desk.task('s/work-1').complete('work');
    freeze(desk);
    const { refusal } = desk.send({ type: 'take-over', step, action: 'reassign', agent: 'c' });
    expect(refusal?.message).toContain('acts in its own name');
  });

  it("shows no verifier's held verdict when the step around it is supplied", () => {
    const desk = Desk.running(
      'steps:\n  s: { agent: a, verify: { objective: Add, artefact: sum, verifiers: [b] } }',
    );
    desk.task('s/work-1').complete('work');
    const check = desk.task('s/check-1-b');
    check.ack();
    freeze(desk);
    check.reply({ type: 'result', output: { pass: true, score: 1, feedback: 'SECRET' } });
    const { refusal, events } = desk.send({
      type: 'take-over',
      step: 's',
      action: 'supply',
      output: Payload.of(1),
    });
    expect(refusal).toBeUndefined();
    expect(JSON.stringify(events)).not.toContain('SECRET');
  });

  it('gives a task none of its old checkpoints or answers, and lets it ask again', () => {
    const desk = Desk.running(FLOW);
    const request = { k: { type: 'ask', question: '?' } };
    const task = desk.task('one');
    task.ack();
    task.reply({ type: 'checkpoint', key: 'draft', value: 'wrong' });
    task.suspend(request);
    freeze(desk);
    desk.send({ type: 'take-over', step: 'one', action: 'retry' });
    finish(desk);
    const again = desk.task('one');
    again.ack();
    expect([again.saved, again.answers, again.suspend(request).refusal]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  it('compares with the held result of a task that has a fallback around it', () => {
    const desk = Desk.running('steps: { s: { agent: a, fallback: { agent: b } } }');
    const task = desk.task(desk.openTasks[0]!);
    task.ack();
    freeze(desk);
    task.complete({ fee: 0 });
    desk.send({ type: 'take-over', step: 's', action: 'supply', output: Payload.of({ fee: 12 }) });
    expect(comparisonView(desk.run).changes[0]!.differences).toEqual([
      { path: '/fee', expected: 12, actual: 0 },
    ]);
  });

  it('is no way around a review that has yet to open', () => {
    const desk = Desk.running('steps:\n  s: { agent: a }\n  q: { review: { actual: 1 }, needs: [s] }');
    freeze(desk);
    expect(desk.send({ type: 'take-over', step: 'q', action: 'skip' }).refusal?.message).toContain(
      'A review is decided',
    );
  });

  it('gives its output to a lone task that was frozen from the start', () => {
    const desk = new Desk();
    freeze(desk, 'namespace');
    desk.start(null, { target: { agent: 'a' } });
    desk.send({ type: 'take-over', step: 'a', action: 'supply', output: Payload.of(7) });
    finish(desk);
    resume(desk, 'namespace');
    expect(desk.view).toMatchObject({ state: 'completed', output: 7 });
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

describe('freezes at any moment', () => {
  const BUSY = `
steps:
  each: { agent: a, forEach: "\${{ [1, 2, 3] }}", input: "\${{ item }}", retry: { attempts: 99, backoff: 1s } }
  nap: { wait: { for: 2s } }
  risky: { agent: b, retry: { attempts: 1 }, fallback: { agent: c, retry: { attempts: 99 } } }
  asked: { review: { actual: 1 } }
  again: { loop: { steps: { s: { agent: c, retry: { attempts: 99 } } }, until: "\${{ previous != null }}", max: 3 } }
  last: { agent: a, needs: [each, nap, risky, again], input: "\${{ steps.each.output }}", retry: { attempts: 99 } }`;
  const SCOPES = ['run', 'agent', 'namespace'] as const;

  function play(seed: number) {
    const random = seededRandom(seed);
    const pick = <Item>(items: readonly Item[]) => items[Math.floor(random() * items.length)];
    const desk = Desk.running(BUSY, 0, { runConcurrency: 2 });
    const standing = () => desk.log(POLICY_LOG).state.freezes;
    const work = (mayFail: boolean) => {
      const path = pick(desk.openTasks);
      if (path === undefined) return;
      const task = desk.task(path);
      const { ack, terms } = desk.run.attempts.get(task.seq);
      const isCovered = [...standing().values()].some(
        ({ scope }) => scope !== 'agent' || terms.agent === 'a',
      );
      if (!ack) expect(task.ack().refusal === undefined && isCovered).toBe(false);
      else if (mayFail && random() < 0.2) task.fail();
      else if (!task.answers && random() < 0.2)
        expect(task.suspend({ k: { type: 'wait', for: '1s' } }).refusal?.code).not.toBe('invalid-request');
      else task.complete(task.input);
    };
    const moves = [
      ...Array.from({ length: 6 }, () => () => work(true)),
      () => freeze(desk, pick(SCOPES), { interrupts: random() < 0.3 }),
      () => resume(desk, pick(SCOPES)),
      () => desk.send({ type: 'resume', scope: 'agent', target: 'a', reason: 'Untold.' }, POLICY_LOG),
      () => ((desk.now += 700), tick(desk)),
      () => desk.reviews.length > 0 && desk.review('approve'),
      () =>
        desk.send({
          type: 'take-over',
          step: pick([...desk.run.open.keys()]) ?? '',
          ...pick([{ action: 'retry' }, { action: 'reassign', agent: 'd' }] as const)!,
        }),
      () => [desk.send({ type: 'compare-takeover' }), desk.send({ type: 'close-takeover', reason: 'Done.' })],
    ];
    for (let move = 0; move < 80; move++) {
      pick(moves)!();
      expect(new Set(desk.openTasks).size).toBe(desk.openTasks.length);
    }
    moves.at(-1)!();
    for (const scope of SCOPES) resume(desk, scope);
    for (let move = 0; move < 200 && !desk.run.closed; move++) {
      if (desk.reviews.length > 0) desk.review('approve');
      else if (desk.openTasks.length > 0) work(false);
      else desk.skip();
    }
    const { pauses, frozenTasks, tasksInFlight } = desk.run;
    return {
      seed,
      error: desk.view.error,
      last: desk.view.steps.last?.output,
      frozenTasks,
      tasksInFlight,
      pauses: desk.run.freeze ? 0 : pauses,
    };
  }

  it('clear nothing that they cover, and change no result', () => {
    for (let seed = 1; seed <= 40; seed++)
      expect(play(seed)).toEqual({ seed, last: [1, 2, 3], frozenTasks: 0, tasksInFlight: 0, pauses: 0 });
  });
});
