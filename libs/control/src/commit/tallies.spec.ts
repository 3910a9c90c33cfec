import { vi } from 'vitest';
import { FakeClock, seededRandom } from '#clock';
import { DEFAULT_LIMITS, silentLogger } from '#contracts';
import { MemoryStore } from '#store';
import { Coordinator } from '../coordinator.js';
import { agents, fakeFleet } from '../fleet.fixture.js';
import { Tallies } from './tallies.js';

const DEFINITIONS = `${agents('spender', 'idle')}
kind: Workflow
name: child
steps: { spend: { agent: spender } }
---
kind: Workflow
name: parent
steps: { inner: { workflow: child } }`;

it("sums the last hour over coordinators by the minute, and counts a child's spending once", async () => {
  const fleet = await fakeFleet(DEFINITIONS);
  const other = new Coordinator({
    store: fleet.memory.store,
    bus: fleet.memory.broker.connect(),
    clock: fleet.clock,
    random: seededRandom(2),
    logger: silentLogger,
    limits: DEFAULT_LIMITS,
    partitions: 1,
  });
  const activity = async () => {
    await fleet.clock.advance(3000);
    return fleet.done(fleet.fleet.activity());
  };
  await fleet.serve({ spender: (_input, task) => task.spend({ inputTokens: 7, costUsd: 0.25 }) });
  await fleet.finish(await fleet.start({ workflow: 'parent' }));
  for (const { runs } of [fleet, other.in('default')])
    await fleet.done(runs.cancel(await fleet.start({ agent: 'idle' }), 'Stop.'));
  await fleet.done(other.stop());

  const { total, minutes } = await activity();
  expect(total).toMatchObject({ completed: 1, canceled: 2, failed: 0, inputTokens: 7, costUsd: 0.25 });
  expect(minutes).toHaveLength(60);
  expect((await fleet.done(fleet.memory.coordinator.in('other').fleet.activity())).total.completed).toBe(0);

  await fleet.clock.advance(60_000);
  await fleet.finish(await fleet.start({ agent: 'spender' }));
  expect((await activity()).minutes.map(({ completed }) => completed).filter(Boolean)).toEqual([1, 1]);
});

it('shares again after an outage, is silent while nothing closes, and forgets after an hour', async () => {
  const clock = new FakeClock();
  const store = new MemoryStore(clock);
  const announce = vi.spyOn(store, 'announce').mockRejectedValueOnce(new Error('It is down.'));
  const tallies = new Tallies({ id: 'one', store, clock } as any);
  const run = { closed: { data: { state: 'failed' } }, terms: {}, usage: {} };
  const failed = async () => (await tallies.read('default')).total.failed;
  tallies.count('default', [{ hasChangedState: true, log: { run } } as any], clock.now());
  await expect(tallies.share()).rejects.toThrow('down');
  await tallies.share();
  await tallies.share();
  expect(announce).toHaveBeenCalledTimes(2);
  await clock.advance(58 * 60_000);
  expect(await failed()).toBe(1);
  await clock.advance(2 * 60_000);
  expect(await failed()).toBe(0);
});
