import { type Limits, Payload } from '#contracts';
import { Desk } from '../engine.fixture.js';
import { waitsOf } from '../views/wait-view.js';
import { callerOf } from './task-boards.js';

const TEAM = `
kind: Agent
name: a
roster: [a, b]
advisor: d
---
kind: Agent
name: b
description: Digs.
roster: [c]`;
const brief = (fields: object = {}) => ({
  ...{ type: 'delegate', agent: 'b', objective: 'Dig.', outputFormat: 'A number.' },
  ...{ tools: [], sources: [], boundaries: [], callBudget: 5, ...fields },
});

function team(body = 'steps: { s: { agent: a } }', limits: Partial<Limits> = {}, more = '') {
  const desk = new Desk(TEAM, limits);
  desk.apply(`kind: Workflow\nname: w\n${body}\n---\n${more}`);
  desk.start();
  return desk;
}

describe('a task that suspends', () => {
  it('is not told that a suspend counted because a later turn asked under its key', () => {
    const desk = team();
    const first = desk.task('s');
    first.suspend({ one: brief() });
    desk.task('s/@one').complete(1);
    desk.task('s').suspend({ two: brief() });
    expect(first.suspend({ one: brief(), two: brief() }).refusal?.code).toBe('stale-attempt');
  });

  it("holds no slot, and comes back with each child's outcome, at no cost in attempts", () => {
    const desk = team(undefined, { runConcurrency: 1 });
    const first = desk.task('s');
    expect(first).toMatchObject({
      roster: [{ name: 'a' }, { name: 'b', description: 'Digs.' }],
      hasAdvisor: true,
    });
    first.ack();
    first.reply({ type: 'checkpoint', key: 'k', value: 1 });
    const requests = {
      good: brief({ input: '${{ input }}' }),
      bad: brief(),
      wise: { type: 'consult', question: '?' },
    };
    first.suspend(requests);
    expect(desk.effects).toContainEqual(expect.objectContaining({ type: 'release', key: String(first.seq) }));
    expect(first.suspend(requests)).toMatchObject({ events: [], refusal: undefined });
    expect(desk.task('s/@good')).toMatchObject({
      input: '${{ input }}',
      brief: { objective: 'Dig.', callBudget: 5 },
    });
    expect(waitsOf(desk.run).map(({ reason }) => reason)).toEqual([
      'queue',
      'run-concurrency',
      'run-concurrency',
    ]);
    desk.task('s/@good').complete(1);
    desk.task('s/@bad').failForGood();
    desk.task('s/@wise').complete('Yes.');
    expect(desk.task('s')).toMatchObject({
      attempt: 1,
      idempotencyKey: first.idempotencyKey,
      saved: { k: 1 },
      answers: {
        good: { state: 'completed', output: 1 },
        bad: { state: 'failed', error: { code: 'boom' } },
        wise: { output: 'Yes.' },
      },
    });
    expect(desk.task('s').suspend({ good: brief() }).refusal?.message).toContain('has been made before');
    desk.task('s').complete('done');
    expect([desk.view.steps.s?.attempts, desk.run.tasksInFlight]).toEqual([4, 0]);
  });

  it.each([
    [{ objective: ' ' }, 'incomplete-brief', 'objective must be'],
    [{ boundaries: undefined, callBudget: undefined }, 'incomplete-brief', 'callBudget is missing'],
    [{ outputFormat: { type: 'nubmer' } }, 'incomplete-brief', 'no valid schema'],
    [{ agent: 'd' }, 'unknown-agent', 'not on the roster of a'],
    [{ type: 'delegat' }, 'invalid-request', '"delegate"?'],
  ])('is refused whole for the brief %j, and goes on', (fields, code, message) => {
    const desk = team();
    const { refusal } = desk.task('s').suspend({ fine: brief(), flawed: brief(fields) });
    expect(refusal).toMatchObject({
      code,
      message: expect.stringContaining(message),
      details: { key: 'flawed' },
    });
    expect([desk.events('task-suspended'), desk.openTasks]).toEqual([[], ['s']]);
  });

  it('delegates one level deep unless its agent says more, and an advisor only answers', () => {
    const desk = team();
    desk.task('s').suspend({ x: brief(), y: { type: 'consult', question: '?' } });
    expect(desk.task('s/@x').roster).toBeUndefined();
    expect(desk.task('s/@x').suspend({ z: brief({ agent: 'c' }) }).refusal?.code).toBe('limit-exceeded');
    desk.apply(
      'kind: Agent\nname: a\nroster: [b]\ndelegationDepth: 2\n---\nkind: Agent\nname: d\nroster: [c]',
    );
    expect(desk.task('s/@x').suspend({ z: brief({ agent: 'c' }) }).refusal).toBeUndefined();
    expect(desk.task('s/@y').suspend({ z: brief({ agent: 'c' }) }).refusal?.code).toBe('unknown-agent');
  });

  it.each([
    'kind: Agent\nname: c\nroster: [d]',
    'kind: Agent\nname: d\nmailbox: true',
    'kind: Agent\nname: c\nadvisor: b',
    'kind: Workflow\nname: x\nsteps: { s: { crew: { members: [c, d] } } }',
  ])('keeps an advisor off every roster and out of reach of mail: %j', (text) => {
    expect(() => new Desk(TEAM).apply(text)).toThrow('is an advisor');
  });

  it("keeps subtasks within its deadline and its run's budget", () => {
    const desk = team('budget: { tokens: 10 }\nsteps: { s: { agent: a, ttl: 1m } }', { runConcurrency: 1 });
    desk.now += 20_000;
    desk.task('s').suspend({ x: brief(), y: brief(), z: { type: 'wait', for: '1h' } });
    expect(desk.task('s/@x').timeoutMs).toBe(40_000);
    desk.task('s/@x').complete(1, { inputTokens: 10 });
    expect(desk.events('request-answered')[1].data.error.code).toBe('over-budget');
    desk.skip();
    expect([desk.view.error?.code, [...desk.run.open.keys()]]).toEqual(['ttl-expired', []]);
  });

  it('tells a subtask how its answer broke the brief, and gives up at the same breach twice', () => {
    const desk = team(undefined, { attempts: 5, backoffMs: 0 });
    desk.task('s').suspend({ x: brief({ outputFormat: { type: 'number' }, maxAnswerBytes: 9 }) });
    expect(desk.task('s/@x').complete('far too long').refusal?.message).toContain('9 bytes');
    desk.task('s/@x').complete('one');
    expect(desk.task('s/@x').feedback).toMatchObject({
      code: 'contract-breach',
      output: 'one',
      message: expect.stringContaining('number'),
    });
    desk.task('s/@x').complete('two');
    expect(desk.task('s').answers.x.error.code).toBe('contract-breach');
  });

  it("is bounded in its requests, its answers' size and its brief's calls", () => {
    const desk = team(undefined, { maxTaskRequests: 4, maxPayloadBytes: 1000 });
    desk.task('s').suspend({ v: brief(), w: brief(), x: brief({ callBudget: 0 }), y: brief() });
    expect(desk.task('s/@x').suspend({ q: { type: 'ask', question: '?' } }).refusal?.code).toBe(
      'over-budget',
    );
    for (const key of 'vwxy') desk.task(`s/@${key}`).complete('.'.repeat(900));
    expect(desk.task('s').answers.x.output).toHaveLength(900);
    expect(desk.task('s').answers.y.error.code).toBe('payload-too-large');
    expect(desk.task('s').suspend({ z: brief() }).refusal?.code).toBe('limit-exceeded');
  });

  it.each([
    ['correct', { output: 'Blue.' }, { output: 'Blue.' }],
    ['approve', {}, { output: true }],
    ['reject', { reason: 'No.' }, { error: { code: 'review-rejected' } }],
  ] as const)('asks a person, who may %s', (verdict, fields, answer) => {
    const desk = team();
    desk.task('s').suspend({ q: { type: 'ask', question: 'Which?' } });
    expect([desk.view.state, desk.reviews]).toMatchObject([
      'input-required',
      [{ reason: 'question', actual: 'Which?' }],
    ]);
    desk.review(verdict, fields);
    expect(desk.task('s').answers.q).toMatchObject(answer);
  });

  it('opens nothing after a cancel', () => {
    const desk = team();
    const task = desk.task('s');
    task.ack();
    desk.send({ type: 'cancel', reason: 'Stop.' });
    expect(task.suspend({ x: brief() })).toMatchObject({ events: [], refusal: { code: 'stale-attempt' } });
  });

  it("can't wait for a thread's turn while it has one, which could be for ever", () => {
    const desk = team(undefined, {}, 'kind: Agent\nname: a\nroster: [a]\ndelegationDepth: 2');
    const inThread = brief({ agent: 'a', thread: 'notes' });
    desk.task('s').suspend({ outer: inThread });
    const [opened, gathering] = [desk.events('step-opened').at(-1), desk.events('task-gathering').at(-1)];
    const result = { briefing: Payload.of({}), cursors: {} };
    desk.send({ type: 'gathered', node: opened.seq, request: gathering.seq, result });
    expect(desk.task('s/@outer').suspend({ inner: inThread }).refusal?.code).toBe('not-allowed');
    expect(desk.task('s/@outer').suspend({ inner: brief({ agent: 'a' }) }).refusal).toBeUndefined();
  });

  it("can't delegate to one who will verify the run above its own", () => {
    const inner = 'kind: Workflow\nname: inner\nsteps: { s: { agent: a } }';
    const outer = team(
      'steps: { s: { workflow: inner, verify: { objective: x, artefact: y, verifiers: [b] } } }',
      {},
      inner,
    );
    const child = new Desk(TEAM);
    child.send(outer.sent()[0].command);
    expect(child.task('s').suspend({ x: brief() }).refusal?.code).toBe('not-allowed');
  });

  it("can't delegate to one who will verify its work", () => {
    const desk = team('steps: { s: { agent: a, verify: { objective: x, artefact: y, verifiers: [b] } } }');
    expect(desk.task('s/work-1').suspend({ x: brief() }).refusal?.code).toBe('not-allowed');
  });
});

describe('an interrupt', () => {
  const interrupt = (desk: Desk, fields: object = {}) =>
    desk.send({ type: 'interrupt', reason: 'Wrong city.', ...fields });

  it('stops a running attempt at no cost, and leaves the task waiting for instructions', () => {
    const desk = team('steps: { s: { agent: a }, other: { agent: b } }');
    expect(interrupt(desk).refusal?.code).toBe('not-running');
    const task = desk.task('s');
    task.ack();
    desk.task('other').ack();
    interrupt(desk, { step: 's' });
    expect(task.reply({ type: 'heartbeat' }).refusal).toMatchObject({
      code: 'interrupted',
      message: 'Wrong city.',
    });
    expect(task.complete(1).refusal?.code).toBe('stale-attempt');
    expect(interrupt(desk, { step: 's' }).events).toEqual([]);
    expect([desk.openTasks, desk.reviews]).toMatchObject([
      ['other'],
      [{ reason: 'interrupted', message: 'Wrong city.' }],
    ]);
    desk.review('correct', { output: 'Go to Lyon.' });
    expect(desk.task('s')).toMatchObject({ attempt: 1, instructions: ['Go to Lyon.'] });
  });

  it('closes pending requests with an error, and keeps the answers that had come', () => {
    const desk = team();
    desk.task('s').suspend({ done: brief(), busy: brief(), q: { type: 'ask', question: '?' } });
    desk.task('s/@done').complete(1);
    desk.task('s/@busy').ack();
    interrupt(desk);
    expect([desk.openTasks, desk.reviews.length]).toEqual([[], 1]);
    interrupt(desk, { instructions: Payload.of('Lyon.') });
    expect(desk.task('s')).toMatchObject({
      instructions: ['Lyon.'],
      answers: {
        done: { output: 1 },
        busy: { error: { code: 'interrupted' } },
        q: { error: { code: 'interrupted' } },
      },
    });
    expect([desk.reviews, desk.view.state, desk.run.tasksInFlight]).toEqual([[], 'working', 1]);
  });

  it('fails the task if nobody gives instructions', () => {
    const desk = team();
    desk.task('s').ack();
    interrupt(desk);
    desk.skip();
    expect(desk.view.error?.code).toBe('ttl-expired');
  });
});

describe('a task that reads boards', () => {
  const MAILBOX = 'kind: Agent\nname: c\nmailbox: true';
  function gather(desk: Desk, members: object) {
    const [{ reader, request }] = desk.sent();
    const result = { briefing: Payload.of(members as any), cursors: { mail: request } };
    const command = { type: 'gathered', node: reader.node, request, result } as const;
    desk.send(command);
    return { reader, again: () => desk.send(command) };
  }

  it('gathers before each turn, and hands in its last cursors as it closes', () => {
    const desk = team('steps: { s: { agent: c, thread: "t-${{ 1 + 1 }}", affinity: box } }', {}, MAILBOX);
    expect(desk.openTasks).toEqual([]);
    const { reader, again } = gather(desk, { mail: [1] });
    expect([reader.thread, again().events]).toEqual(['t-2', []]);
    expect(desk.render(String(desk.task('s').seq)).affinity).toBe('box');
    desk.task('s').suspend({ nap: { type: 'wait', for: '1s' } });
    desk.skip();
    gather(desk, { mail: [1, 2] });
    expect(desk.task('s').mail).toEqual([1, 2]);
    desk.task('s').complete('done');
    const { seq } = desk.events('task-gathering')[1];
    expect(desk.sent()).toMatchObject([
      { type: 'hand-in', outcome: { state: 'completed' }, cursors: { mail: seq } },
    ]);
  });

  it("gives up a thread that it was waiting for, and archives its subtasks' threads, when the run closes", () => {
    const desk = team();
    desk.task('s').suspend({ x: brief({ thread: 'notes' }) });
    const { key } = desk.effects.find(({ type }) => type === 'send') as any;
    desk.send({ type: 'cancel', reason: 'Stop.' });
    const threads = [{ agent: 'b', thread: `${desk.run.id}:notes` }];
    expect([desk.render(key), ...desk.sent()]).toMatchObject([
      { type: 'hand-in' },
      { type: 'hand-in' },
      { threads },
    ]);
  });

  it('records a call once for its key, across attempts', () => {
    const desk = team(undefined, { maxTaskCalls: 1, backoffMs: 0 });
    const call = (key: string) => desk.task('s').reply({ type: 'call', key, op: 'mail.send', args: {} });
    expect(call('k').refusal).toBeUndefined();
    desk.send({
      type: 'called',
      attempt: desk.task('s').seq,
      key: 'k',
      op: 'mail.send',
      result: Payload.of(7),
    });
    desk.task('s').fail();
    expect([call('k').refusal, callerOf(desk.run, desk.task('s').seq, 'k').recorded?.value]).toEqual([
      undefined,
      7,
    ]);
    expect(call('other').refusal?.code).toBe('limit-exceeded');
  });
});
