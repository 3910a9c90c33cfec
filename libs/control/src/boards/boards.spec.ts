import { vi } from 'vitest';
import { agentQueue, type MemoryBus } from '#bus';
import { Refusal } from '#contracts';
import { POLICY_LOG } from '#engine';
import { CommitLoop } from '../commit/commit-loop.js';
import { echo, fakeFleet } from '../fleet.fixture.js';
import { Errands } from './errands.js';

const DESK = '- { kind: Agent, name: desk, mailbox: true, maxThreads: 1 }';
const BRIEF = {
  objective: 'Help.',
  outputFormat: 'Any.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 0,
};

afterEach(() => vi.restoreAllMocks());

/** Errands of these types never arrive, but stay in the outbox or, if `isLost`, leave it. */
function holdBack(types: string[], isLost = false) {
  const run = Reflect.get(Errands.prototype, 'run');
  vi.spyOn(Errands.prototype, 'run').mockImplementation(async function (this: Errands, errand) {
    if (!types.includes(errand.type)) return run.call(this, errand);
    return isLost ? undefined : 3_600_000;
  });
}

describe('when the outbox is late', () => {
  test('a follow-up and an archiving each hand in for the task before them', async () => {
    const fleet = await fakeFleet(DESK);
    holdBack(['hand-in']);
    await fleet.serve({ desk: (_input, { history = [], mail }) => [history.length, mail.unread.length] });
    await fleet.done(fleet.mail.send({ to: 'desk' }));
    const turn = async () => (await fleet.finish(await fleet.start({ agent: 'desk', thread: 't' }))).output;
    expect([await turn(), await turn()]).toEqual([
      [0, 1],
      [1, 0],
    ]);
    expect(await fleet.done(fleet.threads.archive('desk', 't'))).toMatchObject({
      state: 'archived',
      turns: 2,
    });
  });

  test("a closed run's threads don't count against the ceiling", async () => {
    const fleet = await fakeFleet(`${DESK}\n- { kind: Agent, name: boss, roster: [desk] }`);
    holdBack(['hand-in', 'archive-threads']);
    await fleet.serve({
      desk: echo,
      boss: async (_input, task) =>
        (await task.delegate('one', { ...BRIEF, agent: 'desk', thread: 't' })).state,
    });
    const run = async () => (await fleet.finish(await fleet.start({ agent: 'boss' }))).output;
    expect([await run(), await run()]).toEqual(['completed', 'completed']);
  });

  test('a turn whose run is gone is given up', async () => {
    const fleet = await fakeFleet(`${DESK}\n- { kind: Namespace, name: default, retention: 5s }`);
    holdBack(['hand-in'], true);
    await fleet.serve({ desk: (_input, { history = [] }) => history });
    const first = await fleet.start({ agent: 'desk', thread: 't' });
    await fleet.clock.advance(10_000);
    await expect(fleet.get(first)).rejects.toMatchObject({ code: 'not-found' });
    expect(await fleet.finish(await fleet.start({ agent: 'desk', thread: 't' }))).toMatchObject({
      state: 'completed',
      output: [],
    });
  });
});

test('retention takes archived threads and read mail out of the store itself', async () => {
  const fleet = await fakeFleet(`${DESK}\n- { kind: Namespace, name: default, retention: 5s }`);
  const store = fleet.memory.store.namespace('default');
  const stored = () =>
    Promise.all(
      ['mailbox:desk', 'threads:desk'].map(async (log) =>
        (await store.read(log, 0)).entries.join().includes('a secret'),
      ),
    );
  await fleet.serve({ desk: echo });
  await fleet.done(fleet.mail.send({ to: 'desk', body: 'a secret' }));
  await fleet.finish(await fleet.start({ agent: 'desk', thread: 't', input: 'a secret' }));
  await fleet.done(fleet.threads.archive('desk', 't'));
  expect(await stored()).toEqual([true, true]);
  await fleet.clock.advance(20_000);
  expect(await stored()).toEqual([false, false]);
  expect(await fleet.done(fleet.fleet.status())).toMatchObject({ timers: 0, outbox: 0, parked: 0 });
});

test("the audit finds nothing in sound boards, and gives back a request's lost timer", async () => {
  const fleet = await fakeFleet(DESK);
  const store = fleet.memory.store.namespace('default');
  const audit = () => fleet.done(fleet.memory.watchdog.pass('audit'));
  await fleet.done(fleet.mail.send({ to: 'desk', act: 'request', ttl: '10s' }));
  await fleet.done(fleet.topics.publish({ topic: 'unheard' }));
  expect(await audit()).toBe(0);

  const nowMs = fleet.clock.now();
  const [policy, box] = await Promise.all([store.read(POLICY_LOG, 0), store.read('mailbox:desk', 0)]);
  const logs = [{ log: 'mailbox:desk', expectedHead: box.head, effects: [{ type: 'reset-timer' } as const] }];
  const rest = { writer: 'test', id: '1', nowMs, gates: {}, delivered: [], redeliverAtMs: nowMs };
  await store.commit({ ...rest, policy: { log: POLICY_LOG, head: policy.head }, logs });
  expect([await audit(), await audit()]).toEqual([1, 0]);
  await fleet.clock.advance(11_000);
  expect((await fleet.done(fleet.mail.messages('@client'))).items).toMatchObject([
    { error: { code: 'ttl-expired' } },
  ]);
});

describe('a plain consumer', () => {
  /** Holds one task that has been cleared to start. `ask` gives a reply's verdict. */
  async function byHand() {
    const fleet = await fakeFleet(DESK);
    const run = await fleet.start({ agent: 'desk' });
    const bus = fleet.memory.broker.connect();
    const { body, headers } = await fleet.done(
      new Promise<any>((resolve) => bus.consume(agentQueue('default', 'desk'), 1, resolve)),
    );
    const { id, token } = JSON.parse(body.toString());
    const verdicts = vi
      .spyOn(Object.getPrototypeOf(bus) as MemoryBus, 'publishVerdicts')
      .mockImplementation(() => undefined);
    async function ask(fields: object) {
      const reply = {
        body: Buffer.from(JSON.stringify({ id, token, ...fields })),
        headers: {},
        replyTo: 'amq.rabbitmq.reply-to.test',
      };
      await fleet.done(fleet.memory.coordinator.intake.replies.handle(reply));
      return JSON.parse(verdicts.mock.lastCall![1].body.toString())[0];
    }
    await ask({ type: 'ack', nonce: 'first', hash: headers['muster-hash'] });
    const sent = async () => (await fleet.done(fleet.mail.messages('@client'))).items;
    return { fleet, run, ask, sent };
  }
  const CALL = { type: 'call', key: 'hello', op: 'mail.send', args: { to: '@client', body: 'Hi.' } };

  test('sends once, though the store fails between the sending and its record', async () => {
    const { ask, sent } = await byHand();
    const execute = Reflect.get(CommitLoop.prototype, 'execute');
    const outage = vi.spyOn(CommitLoop.prototype, 'execute').mockImplementation(function (
      this: CommitLoop,
      ...args
    ) {
      return args[1]?.type === 'called'
        ? Promise.reject(new Refusal('unavailable', 'Down.'))
        : execute.apply(this, args);
    });
    await expect(ask(CALL)).rejects.toMatchObject({ code: 'unavailable' });
    outage.mockRestore();
    const verdict = await ask(CALL);
    expect(verdict).toMatchObject({
      key: 'hello',
      verdict: 'accepted',
      result: { from: 'desk', body: 'Hi.' },
    });
    expect(await ask({ ...CALL, args: { to: 'desk' } })).toEqual(verdict);
    expect(await sent()).toMatchObject([{ id: verdict.result.id }]);
  });

  test.each([
    [{ op: 'mail.snd' }, 'invalid-request', /Did you mean "mail.send"/],
    [{ op: 'constructor' }, 'invalid-request', /The ops are mail.send, topic.publish/],
    [{ args: [] }, 'invalid-request', /args must be an object/],
    [
      { args: { to: '@client', act: 'done', requiresReply: true } },
      'invalid-request',
      /"done" can't be answered/,
    ],
    [{ args: { to: '@client', ttl: '1m' } }, 'invalid-request', /ttl goes only/],
    [{ token: 'wrong' }, 'unknown-attempt', /No attempt/],
  ])('is refused the call %j, which sends nothing', async (fields, code, message) => {
    const { ask, sent } = await byHand();
    expect(await ask({ ...CALL, ...fields })).toMatchObject({
      key: 'hello',
      verdict: 'refused',
      error: { code, message: expect.stringMatching(message) },
    });
    expect(await sent()).toEqual([]);
  });

  test('is told which request of a suspend is at fault, and to stop once interrupted', async () => {
    const { fleet, run, ask } = await byHand();
    const requests = { fine: { type: 'wait', for: '1s' }, faulty: { type: 'delegate' } };
    expect(await ask({ type: 'suspend', requests })).toMatchObject({ verdict: 'refused', key: 'faulty' });
    await fleet.done(
      fleet.runs.execute(run, { type: 'interrupt', reason: 'Wait.' }, undefined, () => undefined),
    );
    expect(await ask({ type: 'heartbeat' })).toMatchObject({
      verdict: 'stop',
      error: { code: 'interrupted' },
    });
  });
});

test("a verifier's progress is never shown", async () => {
  const fleet = await fakeFleet(`
- { kind: Agent, name: author }
- { kind: Agent, name: judge }
- { kind: Workflow, name: w, steps: { write: { agent: author, verify: { objective: Write., artefact: Text., verifiers: [judge] } } } }`);
  const reporting = (said: string, output: unknown) => async (_input: unknown, task: any) => {
    task.progress(said);
    await fleet.nap(1000);
    return output;
  };
  await fleet.serve({
    author: reporting('writing', 'text'),
    judge: reporting('checking', { pass: true, score: 1 }),
  });
  const run = await fleet.finish(await fleet.start({ workflow: 'w' }));
  expect([run.state, fleet.callsTo('judge').length]).toEqual(['completed', 1]);
  const shown = await fleet.memory.store.namespace('default').readProgress(run.id, 0);
  expect(shown.map(({ item }) => JSON.parse(item).data)).toEqual(['writing']);
});
