import { agentQueue, DELIVERY_LIMIT, MemoryBroker, RoutingBus } from '#bus';
import { FakeClock, seededRandom } from '#clock';
import { DEFAULT_LIMITS, silentLogger } from '#contracts';
import { MemoryStore } from '#store';
import { Worker } from '#worker';
import { connect } from './connections.js';
import { Coordinator } from './coordinator.js';
import { Watchdog } from './watchdog.js';

const never = () => new Promise(() => undefined);

/** The namespace `bank` lives on a broker of its own, which is down when the services start. */
async function splitFleet() {
  const clock = new FakeClock();
  const brokers = { default: new MemoryBroker(clock), bank: new MemoryBroker(clock) };
  const common = { clock, random: seededRandom(1), logger: silentLogger, limits: DEFAULT_LIMITS };
  const store = new MemoryStore(clock);
  const service = () => {
    const bus = new RoutingBus(brokers.default.connect(), new Map([['bank', brokers.bank.connect()]]), clock);
    return { ...common, store, bus, partitions: 2 };
  };
  brokers.bank.stop();
  const coordinator = new Coordinator(service());
  coordinator.start();
  new Watchdog(service()).start();
  await clock.advance(1000);
  const healthAtFirst = coordinator.health();
  brokers.bank.start();
  await clock.advance(3000);

  async function start(namespace: keyof typeof brokers) {
    const { definitions, runs } = coordinator.in(namespace);
    await clock.until(definitions.apply([{ text: '{ kind: Agent, name: a, retry: { attempts: 1 } }' }]));
    const { run } = await clock.until(runs.start({ agent: 'a' }));
    return () => clock.until(runs.get(run.id));
  }
  async function serve(namespace: keyof typeof brokers) {
    const bus = brokers[namespace].connect();
    const agents = [{ name: 'a', concurrency: 1, run: never }];
    new Worker({ ...common, bus, namespace, instance: 'one', agents }).start();
    await clock.advance(100);
    return bus;
  }
  return { clock, brokers, coordinator, healthAtFirst, start, serve };
}

it('starts without a vhost, and takes it up when it comes', async () => {
  const { coordinator, healthAtFirst } = await splitFleet();
  expect(healthAtFirst).toMatchObject({
    partitions: { ok: true },
    rabbitmq: { ok: false, reason: 'The vhost of bank: Not connected to the broker.' },
  });
  expect(coordinator.health()).toMatchObject({ partitions: { ok: true }, rabbitmq: { ok: true } });
});

it("holds a vhost's outage against none of its agents, and keeps the others' leases meanwhile", async () => {
  const { clock, brokers, start, serve } = await splitFleet();
  const [inBank, inDefault] = [await start('bank'), await start('default')];
  const [bankHost, defaultHost] = [await serve('bank'), await serve('default')];
  brokers.bank.stop();
  bankHost.sever();
  defaultHost.sever();
  await clock.advance(25_000);
  expect((await inDefault()).error?.code).toBe('lease-lapsed');

  brokers.bank.start();
  await clock.advance(5000);
  expect((await inBank()).state).toBe('working');
  await clock.advance(15_000);
  expect((await inBank()).error?.code).toBe('lease-lapsed');
});

it("reads a vhost's dead letters", async () => {
  const { clock, brokers, coordinator, start } = await splitFleet();
  const read = await start('bank');
  brokers.bank.connect().consume(agentQueue('bank', 'a'), 1, (task) => task.requeue());
  await clock.advance(DELIVERY_LIMIT);
  expect((await read()).error?.code).toBe('undeliverable');
  expect((await coordinator.parked.list()).items).toMatchObject([{ kind: 'task' }]);
});

it("parks a command for another vhost's namespace", async () => {
  const { clock, brokers, coordinator } = await splitFleet();
  const body = Buffer.from(JSON.stringify([{ type: 'work-gate', namespace: 'default', agent: 'a' }]));
  await brokers.bank.connect().publishCommands(0, { body, headers: {} });
  await clock.advance(10);
  expect((await coordinator.parked.list()).items).toMatchObject([
    { kind: 'command', error: { code: 'forbidden' } },
  ]);
});

it.each([
  [{ bank: ['amqp://localhost/%2f'] }, 'gives bank the vhost "/", which MUSTER_AMQP_URL has too'],
  [{ a: ['amqp://localhost/x'], b: ['amqp://127.0.0.1/x'] }, 'gives b the vhost "x", which a has too'],
  [{ a: ['amqp://localhost/x', 'amqp://localhost/y'] }, 'It can have only one'],
])('refuses vhosts that are not apart: %j', async (own, message) => {
  const settings = {
    instance: 'one',
    amqpUrls: ['amqp://localhost'],
    namespaceAmqpUrls: new Map(Object.entries(own)),
  };
  const store = new MemoryStore(new FakeClock());
  await expect(connect('coordinator', { settings, store, logger: silentLogger })).rejects.toThrow(message);
});
