import { type Channel, type ChannelModel, connect } from 'amqplib';
import { agentQueue } from '#bus';
import { verifyEvidence } from '#contracts';
import { eventually } from '../support/eventually.js';
import { type Api, api } from '../support/process-fleet.js';
import { type Proxy, startProxy } from '../support/proxy.js';
import { freshRabbit, freshRedis } from '../support/services.js';
import { complaints, Fleet } from './fleet.js';
import { rightOutput } from './workload.js';

/** Longer than the second for which a gateway holds a delivery. */
const CONSUMER_TIMEOUT_MS = 3000;

let broker: Awaited<ReturnType<typeof freshRabbit>>;
let redis: Awaited<ReturnType<typeof freshRedis>>;
let proxy: Proxy;
let fleet: Fleet;
let http: Api;

beforeAll(async () => {
  [broker, redis] = await Promise.all([
    freshRabbit({
      config: { consumer_timeout: CONSUMER_TIMEOUT_MS },
      advancedConfig: '[{rabbit, [{channel_tick_interval, 200}]}].',
    }),
    freshRedis(),
  ]);
  proxy = await startProxy(broker.url);
  const env = { MUSTER_SHUTDOWN_GRACE: '30s' };
  fleet = await Fleet.start(
    { amqpUrl: proxy.url, redisUrl: redis.url, env },
    { coordinator: 1, watchdog: 1, gateway: 1 },
  );
  http = api(fleet.one('coordinator').url, fleet.token);
}, 240_000);
beforeEach(() => fleet.ready(), 60_000);
afterAll(async () => {
  await fleet.stop();
  await Promise.all([proxy.close(), broker.kill(), redis.kill()]);
});

const gateway = () => fleet.one('gateway');
const hold = async (input: object): Promise<string> => (await http.start({ agent: 'hold', input })).id;
const executionsOf = (...runs: string[]) => fleet.executions().filter(({ run }) => runs.includes(run));
const entered = (count: number, ...runs: string[]) =>
  eventually(() => expect(executionsOf(...runs)).toHaveLength(count));
const submit = (n: number) => http.post('/v1/runs', { workflow: 'sum', input: { n } });
const sums = async (id: string, n: number) =>
  expect(await http.finish(id)).toMatchObject({ state: 'completed', output: rightOutput(n) });
const completesInOneAttempt = async (id: string) =>
  expect(await http.finish(id)).toMatchObject({ state: 'completed', steps: { hold: { attempts: 1 } } });

async function onChannel<T>(work: (channel: Channel) => Promise<T>): Promise<T> {
  const connection: ChannelModel = await connect(broker.url);
  return work(await connection.createChannel()).finally(() => connection.close());
}
const consumersOf = (agent: string) =>
  onChannel(async (channel) => (await channel.checkQueue(agentQueue('default', agent))).consumerCount);

/** Resolves once the broker has closed the channel of a consumer that never acks. */
const consumerTimeoutPasses = () =>
  onChannel(async (channel) => {
    const { queue } = await channel.assertQueue('witness', { arguments: { 'x-queue-type': 'quorum' } });
    const closed = new Promise((resolve) => channel.on('error', resolve));
    channel.sendToQueue(queue, Buffer.from('never acked'));
    await channel.consume(queue, () => undefined);
    expect(String(await closed)).toContain('timed out');
  });

test("a task outlasts the broker's consumer timeout in one attempt, and its gateway takes the next", async () => {
  const { input, open } = fleet.latch();
  const long = await hold(input);
  await entered(1, long);
  await consumerTimeoutPasses();
  open();
  await completesInOneAttempt(long);
  const next = await hold(input);
  await completesInOneAttempt(next);

  expect(executionsOf(long, next).map(({ pid }) => pid)).toEqual([gateway().pid, gateway().pid]);
  expect(gateway().output()).not.toContain('timed out');
});

test('on SIGTERM a gateway takes nothing new, reports the 4 tasks that it runs, and exits with 0', async () => {
  const { input, open } = fleet.latch();
  const runs = await Promise.all(Array.from({ length: 20 }, () => hold(input)));
  await entered(4, ...runs);
  const { pid, exited } = gateway();
  gateway().signal('SIGTERM');
  await eventually(async () => expect(await consumersOf('increment')).toBe(0));
  open();
  expect(await exited).toBe(0);
  await gateway().restart();

  for (const run of runs) await completesInOneAttempt(run);
  expect(executionsOf(...runs)).toHaveLength(20);
  expect(executionsOf(...runs).filter((execution) => execution.pid === pid)).toHaveLength(4);
}, 120_000);

test('work that outlasts the grace period is handed back at no cost in attempts', async () => {
  gateway().signal('SIGTERM');
  await gateway().exited;
  const hasty = await fleet.add('gateway', { MUSTER_SHUTDOWN_GRACE: '200ms' });
  fleet.services.gateway.pop();
  const { input, open } = fleet.latch();
  const run = await hold(input);
  await entered(1, run);
  hasty.signal('SIGTERM');
  expect(await hasty.exited).toBe(0);
  open();
  await gateway().restart();

  await completesInOneAttempt(run);
  const [task] = (await http.get(`/v1/runs/${run}/tasks`)).body.items;
  expect(task.attempts.map(({ outcome }: any) => outcome)).toEqual(['returned', 'completed']);
}, 120_000);

test('runs submitted while the broker is down, and once it is back, all complete', async () => {
  await broker.kill();
  await eventually(async () => expect(await complaints(fleet.one('coordinator'))).toHaveProperty('rabbitmq'));
  const during = await submit(1);
  await broker.start();
  const after = await submit(2);

  expect([during.status, after.status]).toEqual([201, 201]);
  await sums(during.body.id, 1);
  await sums(after.body.id, 2);
}, 180_000);

test('after ten cuts, half in mid-reconnect, each queue has one consumer, and readiness was false without it', async () => {
  const runs: string[] = [];
  for (let n = 0; n < 10; n += 2) {
    proxy.refuse();
    runs.push((await submit(n)).body.id);
    await eventually(async () => expect(await consumersOf('increment')).toBe(0));
    await eventually(async () => expect(await complaints(gateway())).toHaveProperty('rabbitmq'));

    const connects = () => gateway().output().split('Connected to the broker.').length;
    const before = connects();
    proxy.heal();
    await eventually(() => expect(connects()).toBeGreaterThan(before));
    proxy.cut();
    runs.push((await submit(n + 1)).body.id);
  }

  for (const [n, run] of runs.entries()) await sums(run, n);
  await fleet.ready();
  await eventually(async () =>
    expect(await Promise.all(['increment', 'double', 'hold'].map(consumersOf))).toEqual([1, 1, 1]),
  );
}, 180_000);

test('under a memory alarm calls are answered, readiness names it, and accepted runs complete later', async () => {
  await broker.ctl('set_vm_memory_high_watermark', 'absolute', '1');
  const answers = [await submit(0)];
  await eventually(async () => {
    answers.push(await submit(answers.length));
    expect((await complaints(fleet.one('coordinator'))).rabbitmq).toMatch(/alarm.*memory/);
  });
  const last = await submit(answers.length);
  answers.push(last);
  expect(answers.map(({ status }) => status)).toEqual(answers.map(() => 201));
  expect((await http.get(`/v1/runs/${last.body.id}`)).body.closedAt).toBeUndefined();
  for (const path of ['/v1/status', '/v1/agents', '/metrics'])
    expect((await http.get(path)).status).toBe(200);

  await broker.ctl('set_vm_memory_high_watermark', '0.4');
  for (const [n, { body }] of answers.entries()) await sums(body.id, n);
}, 120_000);

test('an agent stays frozen through a SIGKILL of everything, and its task runs once after the resume', async () => {
  const why = { reason: 'Look.' };
  const [{ id: freeze }] = (await http.post('/v1/agents/hold/freeze', why)).body.freezes;
  const [coordinator, watchdog] = [fleet.one('coordinator'), fleet.one('watchdog')];
  await Promise.all([coordinator, watchdog, gateway(), broker, redis].map((one) => one.kill()));
  await Promise.all([broker.start(), redis.start()]);
  await Promise.all([coordinator, gateway()].map(async (one) => (await one.restart()).ready()));

  const { input, open } = fleet.latch();
  open();
  const held = await hold(input);
  await sums((await submit(1)).body.id, 1);
  expect([executionsOf(held), (await http.get('/v1/agents/hold')).body.frozen]).toEqual([[], true]);
  const [bundle, key] = await Promise.all([freeze, 'key'].map((id) => http.get(`/v1/evidence/${id}`)));
  expect(verifyEvidence(JSON.stringify(bundle!.body), key!.body.publicKey).freeze.target).toBe('hold');

  // The watchdog that lets the run go has seen neither the freeze nor its end.
  await http.post('/v1/agents/hold/resume', why);
  await watchdog.restart();
  await completesInOneAttempt(held);
  expect(executionsOf(held)).toHaveLength(1);
}, 240_000);
