import { sleep } from '#clock';
import { DEFAULT_LIMITS } from '#contracts';
import { Rig, silentOn } from './rig.fixture.js';

let rig: Rig;
let outcomes: string[];
beforeEach(async () => {
  rig = await Rig.start();
  outcomes = [];
});

async function start(run: (task: any) => unknown, fields = {}, options = {}) {
  const observer = { ended: (_agent: string, _task: unknown, outcome: string) => outcomes.push(outcome) };
  const worker = rig.startWorker({ run: (_: unknown, task: any) => run(task) }, { observer, ...options });
  await rig.send(fields);
  await rig.clock.advance(0);
  return worker;
}

const done = (output: unknown) => ({ state: 'completed', output });
const nap = (ms: number) => sleep(rig.clock, ms);
const suspends = () => rig.replies('suspend').map(({ requests }) => Object.keys(requests));
const output = () => rig.replies('result')[0]?.output;
const caught = (work: Promise<unknown>) =>
  work.catch((error: unknown) => {
    const { code, message, retryable } = error as any;
    return { code, message, retryable };
  });
const NO = { code: 'not-allowed', message: 'No.' };
const refusal = (verdict: any, key?: string) => [{ ...verdict, verdict: 'refused', key, error: NO }];
const refusing = (key: string) => (reply: any, verdict: any) =>
  reply.type === 'suspend' && key in reply.requests ? refusal(verdict, key) : undefined;

describe('a request', () => {
  it('goes in one suspend with those made beside it, and with what was spent', async () => {
    await start((task) => {
      task.spend({ costUsd: 2 });
      return Promise.all([
        task.delegate('a', { agent: 'child', input: new Date(0) }),
        task.consult('b', 'Which?'),
        task.ask('__proto__', 'May I?', { ttl: '1h' }),
        task.sleep('d', '5m'),
        task.waitFor('e', 'paid'),
      ]);
    });
    const [{ requests, usage }, ...others] = rig.replies('suspend');
    expect(Object.entries(requests)).toEqual([
      ['a', { type: 'delegate', agent: 'child', input: '1970-01-01T00:00:00.000Z' }],
      ['b', { type: 'consult', question: 'Which?' }],
      ['__proto__', { type: 'ask', question: 'May I?', ttl: '1h' }],
      ['d', { type: 'wait', for: '5m' }],
      ['e', { type: 'wait', signal: 'paid' }],
    ]);
    expect({ usage, others }).toEqual({ usage: { costUsd: 2 }, others: [] });
  });

  it('gives the answer to its key, whatever it asks this time, and a failure as a value', async () => {
    const failed = { state: 'failed', error: NO };
    await start(
      async ({ delegate, ask, sleep }) => [
        await ask('a', 'new'),
        await delegate('b', {}),
        await sleep('c', '1s'),
      ],
      { answers: { a: done(1), b: failed, c: done(null) } },
    );
    expect({ output: output(), suspends: suspends() }).toEqual({
      output: [done(1), failed, null],
      suspends: [],
    });
  });

  it('ends the attempt once accepted: a free slot, no heartbeat, an aborted signal and no finally block', async () => {
    const seen: string[] = [];
    const { held } = await start(async (task) => {
      if (task.id === 't2') return 'next';
      task.signal.onabort = () => seen.push(task.signal.reason.code);
      void nap(10).then(() =>
        task.step('late', () => seen.push('late')).finally(() => seen.push('late end')),
      );
      return task.ask('a', '?').finally(() => seen.push('finally'));
    });
    await rig.send();
    await rig.clock.advance(0);
    expect({ output: output(), held: held.size }).toEqual({ output: 'next', held: 0 });
    await rig.clock.advance(2 * 3_600_000);
    expect({ seen, outcomes }).toEqual({ seen: ['suspended'], outcomes: ['suspended', 'completed'] });
    expect([...rig.replies('heartbeat'), ...rig.replies('failure'), ...rig.logs]).toEqual([]);
  });

  it('waits until a chain of steps and calls is saved', async () => {
    await start((task) =>
      Promise.all([
        task.ask('a', '?'),
        task
          .step('one', () => nap(100))
          .then(() => task.mail.send('note', { to: 'other' }))
          .then(() => task.step('two', () => nap(100)))
          .then(() => task.ask('b', '?')),
      ]),
    );
    await rig.clock.advance(200);
    const sent = rig.messages.flatMap(({ replies }) => replies).filter(({ type }) => type !== 'hello');
    expect(sent.map(({ type }) => type)).toEqual(['ack', 'checkpoint', 'call', 'checkpoint', 'suspend']);
    expect(suspends()).toEqual([['a', 'b']]);
  });

  it.each([
    ['never starts', undefined, 0],
    ['starts after a refusal', refusing('a'), 1],
  ])('holds a step back while its verdict is on the way, which then %s', async (_, script, starts) => {
    let count = 0;
    rig.script = silentOn('suspend');
    await start((task) =>
      Promise.all([caught(task.ask('a', '?')), nap(10).then(() => task.step('s', () => ++count))]),
    );
    await rig.clock.advance(20);
    expect(count).toBe(0);
    rig.script = script ?? (() => undefined);
    await rig.clock.advance(5000);
    expect(count).toBe(starts);
  });

  it('takes no stop for a cancel that its own lost verdict explains', async () => {
    rig.script = silentOn('suspend');
    const seen: string[] = [];
    await start((task) => task.ask('a', '?').finally(() => seen.push('finally')), { leaseMs: 300 });
    rig.dead.add('t1');
    await rig.clock.advance(150);
    expect(rig.replies('heartbeat')).not.toEqual([]);
    rig.script = (reply) =>
      reply.type === 'suspend'
        ? [{ id: 't1', type: 'suspend', nonce: reply.nonce, verdict: 'accepted' }]
        : undefined;
    await rig.clock.advance(30_000);
    expect({ seen, outcomes }).toEqual({ seen: [], outcomes: ['suspended'] });
  });

  it('rejects with the reason when the attempt is over, so that the handler unwinds', async () => {
    let reason: unknown;
    await start(async (task) => {
      rig.dead.add('t1');
      reason = await caught(task.ask('a', '?'));
    });
    expect({ reason, outcomes }).toMatchObject({ reason: { code: 'canceled' }, outcomes: ['stopped'] });
  });

  it('rejects alone when it is refused, however often, and the others are sent again', async () => {
    rig.script = (reply, verdict) => refusing('bad')(reply, verdict)?.flatMap((one) => [one, one]);
    let error: unknown;
    await start((task) =>
      Promise.all([task.ask('good', '?'), caught(task.ask('bad', '?')).then((e) => (error = e))]),
    );
    expect(error).toEqual({ ...NO, retryable: false });
    expect(suspends()).toEqual([['good', 'bad'], ['good']]);
    expect(outcomes).toEqual(['suspended']);
  });

  it('is not failed by a late copy of the refusal of another', async () => {
    let first: any[] | undefined;
    rig.script = (reply, verdict) =>
      reply.type === 'suspend'
        ? first
          ? [...first, verdict]
          : (first = refusal(verdict, 'bad'))
        : undefined;
    await start((task) => Promise.all([task.ask('good', '?'), caught(task.ask('bad', '?'))]));
    expect({ suspends: suspends().length, outcomes }).toEqual({ suspends: 2, outcomes: ['suspended'] });
  });

  it.each([undefined, 'other'])('rejects with all the others when the refusal names %s', async (key) => {
    rig.script = (reply, verdict) => (reply.type === 'suspend' ? refusal(verdict, key) : undefined);
    await start((task) => Promise.all([caught(task.ask('a', '?')), caught(task.sleep('b', '1s'))]));
    expect(output()).toMatchObject([NO, NO]);
  });

  it('fails the task when its refusal is not caught, and its companions are dropped', async () => {
    rig.script = refusing('bad');
    await start((task) => Promise.all([task.ask('good', '?'), task.ask('bad', '?')]));
    expect(rig.replies('failure')).toMatchObject([{ error: NO, retryable: false }]);
    expect(suspends()).toHaveLength(1);
  });

  it('can be made again under its key after a refusal', async () => {
    rig.script = (reply, verdict) =>
      reply.requests?.a.question === 'bad' ? refusal(verdict, 'a') : undefined;
    await start((task) => task.ask('a', 'bad').catch(() => task.ask('a', 'good')));
    expect(outcomes).toEqual(['suspended']);
  });

  it.each<[string, (task: any) => unknown]>([
    ['is never awaited', (task) => void task.ask('a', '?')],
    ['loses a race', (task) => Promise.race([task.ask('a', '?'), Promise.resolve('at once')])],
  ])('holds even if it %s, and the result waits for the next turn', async (_, run) => {
    await start(run);
    expect({ suspends: suspends(), results: rig.replies('result') }).toEqual({
      suspends: [['a']],
      results: [],
    });
  });

  it('lets the result through if nothing awaited it and it is refused, with a warning', async () => {
    rig.script = refusing('a');
    await start((task) => {
      void task.ask('a', '?');
      return 'mine';
    });
    expect(output()).toBe('mine');
    expect(rig.logs).toMatchObject([{ level: 'warn', fields: { keys: ['a'] } }]);
  });

  it.each<[string, (task: any) => unknown]>([
    ['key "a" is used twice', (task) => Promise.all([task.ask('a', 1), task.mail.send('a', {})])],
    ['key "done" is used twice', async (task) => [await task.ask('done', 1), await task.ask('done', 1)]],
    ["A request's key must be", (task) => task.ask('', 1)],
    ['request("a").question is a Map', (task) => task.ask('a', new Map())],
    ['inside the step "s"', (task) => task.step('s', () => Promise.resolve().then(() => task.ask('a', 1)))],
  ])('fails for good: %s', async (message, run) => {
    await start(run, { answers: { done: done(1) } });
    expect(rig.replies('failure')).toMatchObject([
      { error: { message: expect.stringContaining(message) }, retryable: false },
    ]);
    expect(suspends()).toEqual([]);
  });

  it('for a grant is made only if the authority lacks it', async () => {
    const run = async ({ authorize }: any) => [
      await authorize('a', 'read'),
      await authorize('b', 'refund', { reason: 'Late.' }),
    ];
    await start(run, { authority: { chain: [], grants: ['read'] } });
    await rig.send({ authority: { chain: [] } });
    await rig.clock.advance(0);
    expect(rig.replies('suspend').map(({ requests }) => requests)).toEqual([
      { b: { type: 'authorize', grant: 'refund', reason: 'Late.' } },
    ]);
    expect(output()).toEqual([done(true), done(true)]);
  });

  it('is left to the next turn if the reply is full', async () => {
    const limits = { ...DEFAULT_LIMITS, maxPayloadBytes: 1000 };
    await start(
      (task) => Promise.all(['a', 'b', 'c'].map((key) => task.ask(key, 'x'.repeat(400)))),
      {},
      { limits },
    );
    expect(suspends()).toEqual([['a', 'b']]);
  });
});

describe('a handoff', () => {
  it('ends the attempt once accepted, and what the handler returns is ignored', async () => {
    let reason: any;
    await start(async (task) => {
      task.spend({ inputTokens: 3 });
      task.believe({ rules: 'r@1' });
      await task.handoff('billing', { n: 1 });
      reason = task.signal.reason;
      return 'ignored';
    });
    await rig.clock.advance(60_000);
    expect(rig.replies('handoff')).toMatchObject([
      { to: 'billing', input: { n: 1 }, usage: { inputTokens: 3 }, worldModel: { rules: 'r@1' } },
    ]);
    expect([reason.code, outcomes]).toEqual(['handed-off', ['handed-off']]);
    expect([...rig.replies('result'), ...rig.replies('heartbeat'), ...rig.logs]).toEqual([]);
  });

  it('rejects when refused, and the attempt can answer again', async () => {
    rig.script = (reply, verdict) => (reply.to === 'reviwer' ? refusal(verdict) : undefined);
    let error: unknown;
    await start(async (task) => {
      error = await caught(task.handoff('reviwer'));
      await task.handoff('reviewer');
    });
    expect({ error, outcomes }).toEqual({ error: { ...NO, retryable: false }, outcomes: ['handed-off'] });
  });

  it.each([
    ['handoff', (task: any, name: string) => task.handoff(name), 'handed-off'],
    ['suspend', (task: any, name: string) => task.ask(name, '?'), 'suspended'],
  ])("is not refused by a late copy of the last %s's refusal", async (type, depart, outcome) => {
    let first: any[] | undefined;
    rig.script = (reply, verdict) =>
      reply.type === type ? (first ? [...first, verdict] : (first = refusal(verdict))) : undefined;
    await start((task) => caught(depart(task, 'wrong')).then(() => depart(task, 'right')));
    expect({ outcomes, failures: rig.replies('failure') }).toEqual({ outcomes: [outcome], failures: [] });
  });

  it('follows a call and beats a result, though neither was awaited', async () => {
    rig.script = silentOn('call');
    await start((task) => {
      void task.topics.publish('p', 'news');
      void task.handoff('other');
    });
    expect(rig.replies('handoff')).toEqual([]);
    rig.script = () => undefined;
    await rig.clock.advance(5000);
    expect({ outcomes, results: rig.replies('result') }).toEqual({ outcomes: ['handed-off'], results: [] });
  });
});

describe('mail and topics', () => {
  const sent = { id: 'm1', sentAt: '2030-01-01T00:00:00Z', expiresAt: '2030-01-01T02:00:00Z' };
  const calls = () => rig.replies('call').map(({ key, op, args }) => [key, op, args]);

  it('are calls, each of which gets the result for its own key', async () => {
    rig.script = (reply, verdict) =>
      reply.type === 'call' ? [{ ...verdict, result: { id: reply.key } }] : undefined;
    await start(
      ({ mail, topics }) =>
        Promise.all([
          mail.send('a', { to: 'other', body: 1 }),
          mail.reply('b', mail.unread[0], { act: 'agree' }),
          topics.publish('c', 'news', topics.unread[0].body),
        ]),
      { mail: [{ id: 'm0' }], topics: [{ body: 'heard' }] },
    );
    expect(calls()).toEqual([
      ['a', 'mail.send', { to: 'other', body: 1 }],
      ['b', 'mail.send', { act: 'agree', inReplyTo: 'm0' }],
      ['c', 'topic.publish', { topic: 'news', body: 'heard' }],
    ]);
    expect(output()).toEqual([{ id: 'a' }, { id: 'b' }, { id: 'c' }]);
  });

  it('reject when refused', async () => {
    rig.script = (reply, verdict) => (reply.type === 'call' ? refusal(verdict, reply.key) : undefined);
    await start((task) => caught(task.mail.send('a', { to: 'nobody' })));
    expect(output()).toEqual({ ...NO, retryable: false });
  });

  it('wait for the reply to a request for longer than the message lasts', async () => {
    rig.script = (reply, verdict) => (reply.type === 'call' ? [{ ...verdict, result: sent }] : undefined);
    await start((task) => task.mail.request('q', { to: 'other' }));
    expect(calls()).toEqual([
      ['q', 'mail.send', { to: 'other', act: 'request', requiresReply: true, awaited: true }],
    ]);
    expect(rig.replies('suspend')[0].requests).toEqual({
      q: { type: 'wait', signal: 'reply.m1', ttl: '2h1m' },
    });
  });

  it('give the reply in the next turn, or the expiry as an error, and send nothing', async () => {
    const answers = { a: done({ act: 'agree' }), b: done({ error: NO }) };
    await start(({ mail }) => Promise.all([mail.request('a', {}), mail.request('b', {})]), { answers });
    expect({ output: output(), calls: calls() }).toEqual({
      output: [answers.a, { state: 'failed', error: NO }],
      calls: [],
    });
  });
});

it('gives the signal the reason of an interrupt', async () => {
  const error = { code: 'interrupted', message: 'Wrong branch.' };
  rig.script = (reply, verdict) =>
    reply.type === 'heartbeat' ? [{ ...verdict, verdict: 'stop', error }] : undefined;
  let signal!: AbortSignal;
  await start((task) => sleep(rig.clock, 60_000, (signal = task.signal)));
  await rig.clock.advance(5000);
  expect(signal.reason).toMatchObject(error);
});

it('tells a handler its briefing, with nothing in place of what is absent', async () => {
  const none = { roster: [], hasAdvisor: false, needs: {}, instructions: [], history: [] };
  const all = {
    contract: 'triage@1.2.0',
    authority: { chain: ['admin', 'echo'] },
    brief: { objective: 'Find it.' },
    roster: [{ name: 'child' }],
    hasAdvisor: true,
    crew: { root: 'echo' },
    needs: { a: 1 },
    feedback: NO,
    instructions: ['Hurry.'],
    history: [{ run: 'r', input: 1 }],
  };
  await start((task) => Object.fromEntries(Object.keys(all).map((name) => [name, task[name]])), all);
  await rig.send();
  await rig.clock.advance(0);
  expect(rig.replies('result').map((reply) => reply.output)).toEqual([all, none]);
});
