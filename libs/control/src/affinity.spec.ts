import { agentQueue } from '#bus';
import { seededRandom } from '#clock';
import { DEFAULT_LIMITS, silentLogger } from '#contracts';
import { Worker } from '#worker';
import { agents, fakeFleet } from './fleet.fixture.js';

const KEYS = Array.from({ length: 12 }, (_, index) => `checkout-${index}`);

const PINNED = `kind: Workflow
name: pinned
steps: { fix: { agent: coder, affinity: "\${{ input.key }}", input: "\${{ input.napMs }}" } }
output: \${{ steps.fix.output }}`;

/** The agent `coder` naps for as long as its input says, and answers with its instance's name. */
async function coders(limits = {}) {
  const fleet = await fakeFleet(agents('coder') + PINNED, limits);
  const start = (key: string, napMs = 0) => fleet.start({ workflow: 'pinned', input: { key, napMs } });
  const outputOf = async (run: string) => (await fleet.finish(run)).output;
  const place = async (key: string) => outputOf(await start(key));
  async function join(instance: string) {
    const bus = fleet.memory.broker.connect();
    const run = (input: any) => fleet.nap(input).then(() => instance);
    const worker = new Worker({
      bus,
      clock: fleet.clock,
      random: seededRandom(instance.charCodeAt(0)),
      logger: silentLogger,
      limits: DEFAULT_LIMITS,
      namespace: 'default',
      instance,
      agents: [{ name: 'coder', concurrency: 1, run }],
    });
    worker.start();
    await fleet.clock.advance(10);
    return { bus, worker };
  }
  async function places() {
    const found = [];
    for (const key of KEYS) found.push(await place(key));
    return found;
  }
  return { ...fleet, start, outputOf, place, places, join };
}

it('spreads keys over the instances, and keeps each where it is as others join', async () => {
  const fleet = await coders();
  await fleet.join('a');
  await fleet.join('b');
  const before = await fleet.places();
  expect(new Set(before)).toEqual(new Set(['a', 'b']));
  await fleet.join('c');
  await fleet.clock.advance(60_000);
  expect(await fleet.places()).toEqual(before);
});

it('frees a key once it has been idle for the limit, which each task renews', async () => {
  const fleet = await coders({ affinityIdleMs: 20_000 });
  await fleet.join('a');
  await fleet.places();
  await fleet.join('b');
  for (const idleMs of [15_000, 15_000]) {
    await fleet.clock.advance(idleMs);
    expect(await fleet.places()).not.toContain('b');
  }
  await fleet.clock.advance(21_000);
  expect(await fleet.places()).toContain('b');
});

it('keeps keys through an outage of the broker, though their instance is the last to return', async () => {
  const fleet = await coders();
  const { bus } = await fleet.join('a');
  await fleet.place('key');
  await fleet.join('b');
  bus.sever();
  fleet.memory.broker.stop();
  const run = await fleet.start('key');
  await fleet.clock.advance(60_000);
  fleet.memory.broker.start();
  await fleet.clock.advance(4000);
  bus.restore();
  expect(await fleet.outputOf(run)).toBe('a');
});

describe("the tasks in an instance's queue", () => {
  /** Without the watchdog, whose queue patrol would not help either while the shared queue has a backlog. */
  async function withTasksWaiting() {
    const fleet = await coders();
    await fleet.done(fleet.memory.watchdog.stop());
    const a = await fleet.join('a');
    await fleet.start('key', 8000);
    await fleet.clock.advance(2000);
    await fleet.join('b');
    const waiting = [await fleet.start('key'), await fleet.start('key')];
    await fleet.clock.advance(100);
    async function expectOn(instance: string) {
      for (const run of waiting)
        expect((await fleet.done(fleet.runs.wait(run, 30_000))).output).toBe(instance);
      expect(await fleet.place('key')).toBe(instance);
    }
    return { ...fleet, a, expectOn };
  }

  it('move with their key when it dies', async () => {
    const fleet = await withTasksWaiting();
    fleet.a.bus.sever();
    await fleet.expectOn('b');
  });

  it('move with their key when it drains', async () => {
    const fleet = await withTasksWaiting();
    void fleet.a.worker.stop(30_000);
    await fleet.expectOn('b');
  });

  it('come back to it after a reconnect', async () => {
    const fleet = await withTasksWaiting();
    fleet.a.bus.sever();
    await fleet.clock.advance(3000);
    fleet.a.bus.restore();
    await fleet.expectOn('a');
  });
});

it('holds a task until there is an instance, which then has its key', async () => {
  const fleet = await coders();
  const run = await fleet.start('key');
  await fleet.clock.advance(30_000);
  await fleet.join('a');
  expect(await fleet.outputOf(run)).toBe('a');
  await fleet.join('b');
  expect(await fleet.place('key')).toBe('a');
});

it('gives a task to consumers that know nothing of affinity, if there are no others', async () => {
  const fleet = await coders();
  const delivered = new Promise<Buffer>((resolve) => {
    fleet.memory.broker.connect().consume(agentQueue('default', 'coder'), 1, ({ body }) => resolve(body));
  });
  const run = await fleet.start('key');
  expect(JSON.parse(String(await fleet.clock.until(delivered, 15_000)))).toMatchObject({ run });
});
