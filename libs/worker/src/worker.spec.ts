import { DEAD_LETTER_QUEUE } from '#bus';
import { isStamp, sleep } from '#clock';
import { HEADERS, HELLO_INTERVAL_MS, MAX_REPLIES_PER_MESSAGE } from '#contracts';
import { WIND_DOWN_MS } from './execution.js';
import { LAST_REPLIES_MS } from './index.js';
import { KEPT_OUTCOMES } from './pending-replies.js';
import { never, QUEUE, Rig, silentOn } from './rig.fixture.js';

let rig: Rig;
let entered: any[];
beforeEach(async () => {
  rig = await Rig.start();
  entered = [];
});

const recording = (run: (input: any, task: any) => unknown) => (input: any, task: any) => {
  entered.push(task);
  return run(input, task);
};
const ids = (items: any[]) => items.map(({ id }) => id);

describe('the handshake', () => {
  it('acks with the hash, runs after go, and sends one result', async () => {
    const { held } = rig.startWorker({ run: recording((input) => input) }, { build: 'v7' });
    const sent = await rig.send({ input: { text: 'hi' }, attempt: 2 });
    await rig.clock.advance(60_000);

    const about = { id: 't1', token: 't1-token' };
    const hash = sent.headers[HEADERS.hash];
    expect(rig.replies('ack')).toEqual([
      { type: 'ack', ...about, nonce: expect.any(String), hash, instance: 'worker-1', build: 'v7' },
    ]);
    expect(rig.replies('result')).toEqual([{ type: 'result', ...about, output: { text: 'hi' } }]);
    expect(rig.replies('heartbeat')).toEqual([]);
    expect(entered).toMatchObject([
      { id: 't1', run: 'run', stepName: 'step', attempt: 2, idempotencyKey: 't1-key' },
    ]);
    expect(JSON.stringify(entered[0])).not.toContain('t1-token');
    expect(held.size).toBe(0);
  });

  it('repeats one nonce until it is answered, well within each lease', async () => {
    rig.script = silentOn('ack');
    rig.startWorker({ run: recording(() => 1) });
    await rig.send({ leaseMs: 3000 });
    await rig.clock.advance(60_000);
    expect(entered).toEqual([]);
    expect(rig.replies('ack').length).toBeGreaterThanOrEqual(60);
    expect(new Set(rig.replies('ack').map(({ nonce }) => nonce)).size).toBe(1);

    rig.script = () => undefined;
    await rig.clock.advance(1000);
    expect(entered).toHaveLength(1);
  });

  it('heeds no verdict that is for another nonce, and starts once on a repeated go', async () => {
    rig.startWorker({ run: recording(rig.sleeper) });
    rig.script = (reply, verdict) => (reply.type === 'ack' ? [{ ...verdict, nonce: 'other' }] : undefined);
    await rig.send({ input: 100 });
    await rig.clock.advance(0);
    expect(entered).toEqual([]);

    rig.script = (reply, verdict) =>
      reply.type === 'ack' ? [verdict, verdict, { ...verdict, nonce: 'other', verdict: 'stop' }] : undefined;
    await rig.clock.advance(5000);
    expect(entered).toHaveLength(1);
    expect(rig.replies('result')).toHaveLength(1);
  });

  it('drops a task on stop, and takes the next', async () => {
    rig.dead.add('t1');
    rig.startWorker({ run: recording(() => 1) });
    await rig.sendMany(2);
    await rig.clock.advance(0);
    expect(ids(entered)).toEqual(['t2']);
    expect(await rig.ready()).toBe(0);
  });

  it('runs a task once when two instances are each given a copy', async () => {
    rig.startWorker({ run: recording(rig.sleeper) });
    rig.startWorker({ run: recording(rig.sleeper) });
    await rig.sendMany(2, () => ({ id: 'same', input: 5000, leaseMs: 1000 }));
    await rig.clock.advance(10_000);
    expect(rig.replies('ack')).toHaveLength(2);
    expect(entered).toHaveLength(1);
  });

  it.each([
    ['hash-mismatch', {}, { headers: { [HEADERS.hash]: 'sha256:00' } }],
    ['undeliverable', { leaseMs: 'long' }, {}],
  ])('nacks with %s, and settles the delivery once that is answered', async (code, fields, changes) => {
    rig.script = silentOn('nack');
    const { held, requeued } = rig.startWorker({ run: recording(() => 1) });
    await rig.send(fields, changes);
    await rig.clock.advance(0);
    expect(rig.replies('nack')).toMatchObject([{ id: 't1', token: 't1-token', error: { code } }]);
    expect(held.size).toBe(1);

    rig.script = () => undefined;
    await rig.clock.advance(1000);
    expect([held.size, requeued, entered, rig.replies('ack')]).toEqual([0, [], [], []]);
  });

  it.each([
    ['is no JSON', { body: Buffer.from([0xff, 0]) }],
    ['has no reply address', { replyTo: undefined }],
  ])('lets the broker dead-letter a message that %s', async (_, changes) => {
    rig.startWorker({ run: recording(() => 1) });
    await rig.send({}, changes);
    await rig.send();
    await rig.clock.advance(300_000);
    expect(await rig.ready(DEAD_LETTER_QUEUE)).toBe(1);
    expect(ids(entered)).toEqual(['t2']);
    expect(rig.logs.some(({ level }) => level === 'error')).toBe(true);
  });
});

describe('a running attempt', () => {
  it('heartbeats at about a third of the lease and soon after it spends, with its usage so far', async () => {
    rig.startWorker({
      async run(_, task) {
        task.spend({ inputTokens: 5 });
        await sleep(rig.clock, 1500);
        task.spend({ inputTokens: 2 });
        await sleep(rig.clock, 2000);
      },
    });
    await rig.send({ leaseMs: 3000 });
    await rig.clock.advance(60_000);
    expect(rig.replies('heartbeat').map(({ usage }) => usage.inputTokens)).toEqual([5, 5, 7, 7, 7]);
  });

  it('heartbeats at once when its go came late', async () => {
    rig.script = silentOn('ack');
    rig.startWorker({ run: recording(never) });
    await rig.send();
    await rig.clock.advance(6000);
    rig.script = () => undefined;
    while (entered.length === 0) await rig.clock.advance(100);
    expect(rig.replies('heartbeat')).toHaveLength(1);
  });

  it('is signalled on a stop, and reports nothing more', async () => {
    rig.startWorker({ run: recording(rig.sleeper) });
    await rig.send({ input: 60_000 });
    await rig.clock.advance(100);
    rig.dead.add('t1');
    await rig.clock.advance(120_000);
    expect(entered[0].signal.reason.code).toBe('canceled');
    expect(rig.replies('heartbeat')).toHaveLength(1);
    expect([...rig.replies('result'), ...rig.replies('failure')]).toEqual([]);
  });

  it('fails at its timeout, and loses its slot if it ignores the signal', async () => {
    rig.startWorker({ run: recording((input) => input ?? never()) });
    await rig.send({ timeoutMs: 2000, leaseMs: 1000 });
    await rig.send({ input: 'second' });
    await rig.clock.advance(2000);
    expect(entered[0].signal.reason.code).toBe('timeout');
    expect(rig.replies('failure')).toMatchObject([{ id: 't1', error: { code: 'timeout' }, retryable: true }]);
    expect(entered).toHaveLength(1);

    const heartbeats = rig.replies('heartbeat').length;
    await rig.clock.advance(WIND_DOWN_MS);
    expect(rig.replies('result')).toMatchObject([{ id: 't2', output: 'second' }]);
    expect(rig.replies('heartbeat')).toHaveLength(heartbeats);
  });

  it('frees its slot before its outcome is answered', async () => {
    rig.script = silentOn('result');
    rig.startWorker({});
    await rig.sendMany(3);
    await rig.clock.advance(0);
    expect(ids(rig.replies('result'))).toEqual(['t1', 't2', 't3']);
  });

  it('tells the observer of one end for each start', async () => {
    const seen: string[] = [];
    const observer = {
      started: (_, task) => seen.push(`${task.id} started`),
      ended: (_, task, outcome, durationMs) => seen.push(`${task.id} ${outcome} ${durationMs}`),
    };
    rig.startWorker({ run: rig.sleeper }, { observer });
    await rig.send({ input: 30 });
    await rig.send({ input: 500, timeoutMs: 100 });
    await rig.clock.advance(5000);
    expect(seen).toEqual(['t1 started', 't1 completed 30', 't2 started', 't2 timed-out 100']);
  });
});

describe('an outcome', () => {
  it('is sent again with backoff until it is answered', async () => {
    rig.script = silentOn('result');
    rig.startWorker({});
    await rig.send();
    await rig.clock.advance(120_000);
    const sends = rig.replies('result').length;
    expect(sends).toBeGreaterThan(5);
    expect(sends).toBeLessThan(15);

    rig.script = () => undefined;
    await rig.clock.advance(300_000);
    expect(rig.replies('result')).toHaveLength(sends + 1);
  });

  it('is given up in the end, aloud', async () => {
    rig.script = silentOn('result');
    rig.startWorker({});
    await rig.send();
    await rig.clock.advance(KEPT_OUTCOMES.ageMs + 60_000);
    const sends = rig.replies('result').length;
    await rig.clock.advance(120_000);
    expect(rig.replies('result')).toHaveLength(sends);
    expect(rig.logs).toMatchObject([{ level: 'error', fields: { id: 't1', type: 'result' } }]);
  });

  it('gives way to newer ones when too many bytes are waiting', async () => {
    const output = 'x'.repeat(4_000_000);
    const { bus } = rig.startWorker({ run: () => output });
    const publish = bus.publishReplies.bind(bus);
    bus.publishReplies = async (route, message) => {
      if (message.body.length < output.length) await publish(route, message);
    };
    await rig.sendMany(Math.floor(KEPT_OUTCOMES.bytes / output.length) + 2);
    await rig.clock.advance(0);
    expect(rig.logs.map(({ fields }) => fields.id)).toEqual(['t1', 't2']);
  });
});

describe('messages', () => {
  it('carry the replies of one turn together, for each route', async () => {
    rig.startWorker({ concurrency: 10 });
    for (let index = 0; index < 10; index++) await rig.send({}, { replyTo: `partition-${index % 2}` });
    await rig.clock.advance(0);
    const acks = rig.messages.filter(({ replies }) => replies[0].type === 'ack');
    expect(acks.map(({ routingKey, replies }) => [routingKey, replies.length])).toEqual([
      ['partition-0', 5],
      ['partition-1', 5],
    ]);
  });

  it('are bounded in count and in bytes', async () => {
    rig.startWorker({ concurrency: 1200, run: () => 'é'.repeat(2000) });
    await rig.sendMany(1200);
    await rig.clock.advance(0);
    expect(rig.replies('result')).toHaveLength(1200);
    expect(Math.max(...rig.messages.map(({ replies }) => replies.length))).toBe(MAX_REPLIES_PER_MESSAGE);
    expect(Math.max(...rig.messages.map(({ body }) => body.length))).toBeLessThanOrEqual(2 ** 20 + 2);
  });

  it('carry stamps that sort after the task that caused them, however slow the clock here', async () => {
    const stamp = `${rig.clock.now() + 120_000}-00003-coordinator`;
    rig.startWorker({}, { instance: 'pod.with/odd characters and a name that goes on and on' });
    await rig.clock.advance(0);
    await rig.send({}, { headers: { [HEADERS.hlc]: stamp } });
    await rig.clock.advance(0);
    const stamps = rig.messages.map(({ headers }) => headers[HEADERS.hlc]);
    expect(stamps.every(isStamp)).toBe(true);
    expect([...stamps, stamp].sort()).toEqual([stamps[0], stamp, stamps[1], stamps[2]]);
  });

  it('say hello at the start, at each interval, and with no slots at the end', async () => {
    const { worker } = rig.startWorker({ concurrency: 4, build: 'own' }, { build: 'shared' });
    await rig.clock.advance(2 * HELLO_INTERVAL_MS);
    await rig.clock.until(worker.stop(1000));
    await rig.clock.advance(2 * HELLO_INTERVAL_MS);
    const hello = { type: 'hello', namespace: 'default', agent: 'echo', instance: 'worker-1', build: 'own' };
    const said = (slots: number, affinity: boolean) => ({
      ...hello,
      slots,
      affinity,
      clockMs: expect.any(Number),
    });
    const onOpeningItsQueue = [said(4, false), said(4, true)];
    expect(rig.replies('hello')).toEqual([
      said(4, true),
      ...onOpeningItsQueue,
      said(4, true),
      said(4, true),
      said(0, false),
    ]);
  });
});

describe('a lost connection', () => {
  it('leaves the work running, and its outcome is sent as soon as it is back', async () => {
    const { bus } = rig.startWorker({ run: recording(rig.sleeper) });
    await rig.send({ input: 10_000 });
    await rig.clock.advance(100);
    bus.sever();
    await rig.clock.advance(60_000);
    bus.restore();
    await rig.clock.advance(0);
    expect(rig.replies('result')).toMatchObject([{ id: 't1', output: 10_000 }]);
    expect(entered).toHaveLength(1);
  });

  it('brings a redelivery that does not disturb the attempt', async () => {
    const { bus } = rig.startWorker({ concurrency: 2, run: recording(rig.sleeper) });
    await rig.send({ input: 800 });
    await rig.clock.advance(100);
    bus.sever();
    bus.restore();
    await rig.clock.advance(5000);
    expect(rig.replies('ack')).toHaveLength(1);
    expect(entered.map(({ signal }) => signal.aborted)).toEqual([false]);
    expect([rig.replies('result').length, await rig.ready()]).toEqual([1, 0]);
  });

  it('in mid-handshake keeps the nonce that was cleared', async () => {
    rig.script = silentOn('ack');
    const { bus } = rig.startWorker({ run: recording(() => 1) });
    await rig.send();
    await rig.clock.advance(0);
    rig.script = () => undefined;
    bus.sever();
    bus.restore();
    await rig.clock.advance(0);
    await bus.close();
    expect([entered.length, rig.replies('result').length, await rig.ready()]).toEqual([1, 1, 0]);
  });

  it('aborts and hands back the work of an agent that asks for that', async () => {
    const { bus } = rig.startWorker({ onDisconnect: 'abort', run: recording(rig.sleeper) });
    await rig.send({ input: 10_000 });
    await rig.clock.advance(2000);
    bus.sever();
    expect(entered[0].signal.aborted).toBe(true);
    await rig.clock.advance(1000);
    bus.restore();
    await rig.clock.advance(0);
    expect(rig.replies('failure')).toMatchObject([{ id: 't1', retryAfterMs: 0 }]);
    expect(rig.replies('result')).toEqual([]);
  });

  it('shows in the health, as do a missing queue and a stop', async () => {
    const { worker, bus } = rig.startWorker({});
    expect(worker.health()).toEqual({ ok: true });
    bus.sever();
    expect(worker.health().ok).toBe(false);
    bus.restore();
    rig.broker.deleteQueue(QUEUE);
    expect(worker.health()).toEqual({ ok: false, reason: expect.stringContaining(QUEUE) });
    await rig.coordinator.declareAgent('default', 'echo');
    expect(worker.health()).toEqual({ ok: true });
    const stopped = worker.stop(0);
    expect(worker.health().ok).toBe(false);
    await rig.clock.until(stopped);
  });
});

describe('stop', () => {
  it('reports what runs, and leaves the rest to another instance', async () => {
    const first = rig.startWorker({ concurrency: 4, run: recording(rig.sleeper) });
    await rig.sendMany(20, () => ({ input: 3000, leaseMs: 1000 }));
    await rig.clock.advance(100);
    await rig.clock.until(first.worker.stop(30_000), 3000);
    expect(ids(rig.replies('result'))).toEqual(['t1', 't2', 't3', 't4']);
    expect(rig.replies('heartbeat').length).toBeGreaterThanOrEqual(4 * 8);
    expect(await rig.ready()).toBe(16);

    rig.startWorker({ concurrency: 4, run: recording(rig.sleeper) });
    await rig.clock.advance(60_000);
    expect([entered.length, new Set(ids(entered)).size, rig.replies('result').length]).toEqual([20, 20, 20]);
  });

  it('requeues what it took ahead', async () => {
    const { worker, held, requeued } = rig.startWorker({ concurrency: 4, run: rig.sleeper });
    await rig.sendMany(200, () => ({ input: 50 }));
    await rig.clock.advance(1010);
    await rig.clock.until(worker.stop(30_000));
    expect(requeued.length).toBeGreaterThan(0);
    expect(held.size).toBe(0);
    expect(rig.replies('ack')).toHaveLength(rig.replies('result').length);
    expect(await rig.ready()).toBe(200 - rig.replies('result').length);
  });

  it('hands back at no cost what outlasts the grace period', async () => {
    const { worker } = rig.startWorker({
      run: recording((_, task) => (task.spend({ costUsd: 2 }), never())),
    });
    await rig.send();
    await rig.clock.advance(0);
    const stopped = worker.stop(10_000);
    await rig.clock.advance(9999);
    expect(entered[0].signal.aborted).toBe(false);
    await rig.clock.until(stopped, 1 + LAST_REPLIES_MS);
    expect(entered[0].signal.aborted).toBe(true);
    expect(rig.replies('failure')).toMatchObject([{ id: 't1', retryAfterMs: 0, usage: { costUsd: 2 } }]);
  });

  it('takes back an ack that was never answered', async () => {
    rig.script = silentOn('ack');
    const { worker } = rig.startWorker({ run: recording(() => 1) });
    await rig.send();
    await rig.clock.advance(0);
    await rig.clock.until(worker.stop(1000));
    const [{ nonce }] = rig.replies('ack');
    expect(rig.replies('nack')).toMatchObject([{ id: 't1', nonce, retryAfterMs: 0 }]);
    expect([entered, await rig.ready()]).toEqual([[], 1]);
  });

  it('does not sit out the grace period for an outcome that the broker holds', async () => {
    rig.script = silentOn('result');
    const { worker } = rig.startWorker({});
    await rig.send();
    await rig.clock.advance(0);
    await rig.clock.until(worker.stop(30_000), LAST_REPLIES_MS);
    const heard = rig.messages.length;
    await rig.clock.advance(60_000);
    expect(rig.messages).toHaveLength(heard);
  });

  it('waits for the broker to take an outcome, but not for ever', async () => {
    const [patient, unlucky] = [rig.startWorker({ run: rig.sleeper }), rig.startWorker({ run: rig.sleeper })];
    await rig.sendMany(2, () => ({ input: 2000 }));
    await rig.clock.advance(1500);
    patient.bus.sever();
    unlucky.bus.sever();
    rig.clock.after(20_000, () => patient.bus.restore());
    await rig.clock.until(Promise.all([patient.worker.stop(30_000), unlucky.worker.stop(30_000)]), 32_000);
    expect(rig.replies('result')).toHaveLength(1);
    expect(rig.logs).toMatchObject([{ message: 'Stopped with replies unsent', fields: { replies: 1 } }]);
  });
});

it.each([
  [{ concurrency: 0 }, {}, 'concurrency must be a whole number from 1'],
  [{}, { instance: '' }, 'instance must be a string'],
  [{}, { namespace: 'a.b' }, 'namespace must be a name'],
  [{}, { build: 'line\nbreak' }, 'build must be a string'],
  [{}, { agents: Array(2).fill({ name: 'a', concurrency: 1, run: never }) }, 'two agents named "a"'],
])('refuses to be made with %j %j', (agent, options, message) => {
  expect(() => rig.startWorker(agent, options)).toThrow(message);
});
