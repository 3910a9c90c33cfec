import { agentQueue } from '#bus';
import { HELLO_INTERVAL_MS, HELLO_ROUTE, instanceCount } from '#contracts';
import { consumers } from './doctor/findings.js';
import { agents, fakeFleet } from './fleet.fixture.js';

// An instance whose slots are all taken by long tasks cancels its consumer, and still says hello.

it('has the doctor warn of an agent that nobody serves, and not of a busy one', async () => {
  const rig = await fakeFleet(agents('busy', 'unserved'));
  const { fleet, start, nap, clock, done } = rig;
  await rig.serve({ busy: () => nap(60_000) }, 1);
  await start({ agent: 'busy' });
  await clock.advance(10_000);

  const views = await done(fleet.agents());
  expect(views.map(({ queue }) => queue?.consumers)).toEqual([0, 0]);
  expect(views.map(instanceCount)).toEqual([1, 0]);
  expect(consumers(views).found).toBe('Nobody consumes the queues of these agents: unserved.');
});

it.each([
  { offer: 'knows nothing of affinity', affinity: undefined, ready: 1 },
  { offer: 'has yet to open its own queue', affinity: false, ready: 0 },
])('routes a task with an affinity for a busy instance that $offer', async ({ affinity, ready }) => {
  const { memory, start, clock, done } = await fakeFleet(agents('busy'));
  const bus = memory.broker.connect();
  const hello = { type: 'hello', namespace: 'default', agent: 'busy', instance: 'one', slots: 1, affinity };
  await start({ agent: 'busy', affinity: 'key' });
  for (let beat = 0; beat < 4; beat++) {
    await bus.publishReplies(HELLO_ROUTE, { body: Buffer.from(JSON.stringify(hello)), headers: {} });
    await clock.advance(HELLO_INTERVAL_MS);
  }
  expect(await done(bus.inspect(agentQueue('default', 'busy')))).toEqual({ ready, consumers: 0 });
});
