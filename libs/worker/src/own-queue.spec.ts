import { Rig } from './rig.fixture.js';

let rig: Rig;
beforeEach(async () => {
  rig = await Rig.start();
});

const OWN = { instance: 'worker-1' };
const finished = () => rig.replies('result').map(({ id }) => id);

it("shares the agent's slots between both queues, and keeps the order of its own", async () => {
  let running = 0;
  let most = 0;
  const run = async (input: number, task: unknown) => {
    most = Math.max(most, ++running);
    await rig.sleeper(input, task);
    running -= 1;
  };
  rig.startWorker({ run, concurrency: 2 });
  for (let index = 0; index < 5; index++) {
    await rig.send({ id: `own-${index}`, input: 10_000 }, OWN);
    await rig.send({ id: `shared-${index}`, input: 10_000 });
  }
  await rig.clock.advance(50_000);
  expect({ most, finished: finished().length }).toEqual({ most: 2, finished: 10 });
  expect(finished().filter((id) => id.startsWith('own'))).toEqual([0, 1, 2, 3, 4].map((n) => `own-${n}`));
});

it('leaves the shared queue to others while its own tasks fill its slots', async () => {
  const { requeued } = rig.startWorker({ run: rig.sleeper });
  await rig.send({ input: 60_000 }, OWN);
  await rig.clock.advance(5000);
  await rig.send({ input: 0 });
  await rig.clock.advance(5000);
  expect({ ready: await rig.ready(), requeued }).toEqual({ ready: 1, requeued: [] });
  await rig.clock.advance(50_000);
  expect(finished()).toEqual(['t1', 't2']);
});

it('runs a task once that comes through both, and drops what is no task', async () => {
  rig.startWorker({ run: rig.sleeper });
  await rig.send({}, { ...OWN, body: Buffer.from('junk') });
  await rig.send({ id: 'twice', input: 100 }, OWN);
  await rig.send({ id: 'twice', input: 100 });
  await rig.send({ id: 'twice', input: 100 }, OWN);
  await rig.clock.advance(1000);
  expect(rig.replies('ack')).toHaveLength(1);
  expect(rig.logs).toMatchObject([{ message: 'Dropped a message that is no task' }]);
});
