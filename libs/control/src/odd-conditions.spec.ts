import { type Clock, seededRandom } from '#clock';
import { DEFAULT_LIMITS, silentLogger } from '#contracts';
import { Coordinator } from './coordinator.js';
import { agents, broken, echo, fakeFleet } from './fleet.fixture.js';
import { Watchdog } from './watchdog.js';

type Fleet = Awaited<ReturnType<typeof fakeFleet>>;
const HOUR = 3_600_000;

/** What one more service needs, on a machine whose clock is ahead. */
function anotherMachine({ clock, memory }: Fleet, aheadMs: number, seed: number) {
  const local: Clock = {
    now: () => clock.now() + aheadMs,
    after: clock.after.bind(clock),
    defer: clock.defer.bind(clock),
  };
  const bus = memory.broker.connect();
  return {
    store: memory.store,
    bus,
    clock: local,
    random: seededRandom(seed),
    logger: silentLogger,
    limits: DEFAULT_LIMITS,
    partitions: 1,
  };
}

it("decides its very first request by the store's clock", async () => {
  const fleet = await fakeFleet(agents('a'));
  const { runs } = new Coordinator(anotherMachine(fleet, HOUR, 2)).in('default');
  const { run } = await fleet.done(runs.start({ agent: 'a' }));
  expect(Math.abs(Date.parse(run.createdAt) - fleet.clock.now())).toBeLessThan(10);
});

it('lapses leases on time through a watchdog whose clock is an hour fast', async () => {
  const fleet = await fakeFleet('kind: Agent\nname: a\nretry: { attempts: 1 }');
  await fleet.done(fleet.memory.watchdog.stop());
  new Watchdog(anotherMachine(fleet, HOUR, 2)).start();
  const bus = fleet.memory.broker.connect();
  bus.consume('muster.default.agent.a', 1, ({ body, headers, replyTo }) => {
    const ack = { ...JSON.parse(body.toString()), type: 'ack', nonce: 'n', hash: headers['muster-hash'] };
    void bus.publishReplies(replyTo!, { body: Buffer.from(JSON.stringify(ack)), headers: {} });
  });
  const id = await fleet.start({ agent: 'a' });
  await fleet.clock.advance(20_000);
  expect((await fleet.get(id)).error?.code).toBe('lease-lapsed');
});

it('stamps what follows a reading after what was read', async () => {
  const fleet = await fakeFleet(agents('a'));
  const { runs, traces } = new Coordinator(anotherMachine(fleet, 0, 2)).in('default');
  const read = (await fleet.startAll(5, () => ({ agent: 'a' }))).at(-1)!;
  await fleet.done(runs.get(read));
  const { run } = await fleet.done(runs.start({ agent: 'a' }));
  const [before, after] = [await traces.events(read), await traces.events(run.id)];
  expect(after.items[0]!.hlc > before.items.at(-1)!.hlc).toBe(true);
});

it('declares a deleted partition again', async () => {
  const fleet = await fakeFleet(agents('a'));
  await fleet.serve({ a: echo });
  fleet.memory.broker.deleteQueue('muster.partition.0');
  const id = await fleet.start({ agent: 'a' });
  await fleet.clock.advance(10_000);
  expect((await fleet.get(id)).state).toBe('completed');
});

it('counts what an attempt spent before it timed out, so that a spent budget allows no retry', async () => {
  const fleet = await fakeFleet('kind: Agent\nname: a\ntimeout: 1s\nretry: { attempts: 4, backoff: 0s }');
  await fleet.serve({
    a(_input, task) {
      task.spend({ inputTokens: 500 });
      return fleet.nap(60_000);
    },
  });
  const run = await fleet.finish(await fleet.start({ agent: 'a', budget: { tokens: 100 } }));
  expect([run.error?.code, run.usage.inputTokens, fleet.calls.length]).toEqual(['over-budget', 500, 1]);
});

it("repeats a child run's idempotency keys when a person has it tried again, and no sibling shares them", async () => {
  const fleet = await fakeFleet(`${agents('pay')}kind: Workflow
name: inner
steps: { pay: { agent: pay, retry: { attempts: 1 } } }
---
kind: Workflow
name: outer
steps: { one: { workflow: inner, onFailure: escalate }, two: { workflow: inner, needs: [one] } }`);
  const keys: string[] = [];
  await fleet.serve({ pay: (_input, task) => keys.push(task.idempotencyKey) > 1 || broken() });
  const id = await fleet.start({ workflow: 'outer' });
  await fleet.finish(id);
  const [review] = (await fleet.done(fleet.reviews.list())).items;
  await fleet.done(fleet.reviews.decide(review!.id, { verdict: 'approve' }));
  expect((await fleet.finish(id)).state).toBe('completed');
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2]);
});

it('puts the runs of one group of idempotency keys in one partition, and still tells them apart', async () => {
  const { runs, done } = await fakeFleet(agents('idle'));
  const idOf = async (idempotencyKey: string) =>
    (await done(runs.start({ agent: 'idle' }, { idempotencyKey }))).run.id;
  const [one, other, again] = [await idOf('~0a1f-one'), await idOf('~0a1f-other'), await idOf('~0a1f-one')];
  expect([one.slice(0, 4), other.slice(0, 4), other === one, again]).toEqual(['0a1f', '0a1f', false, one]);
});
