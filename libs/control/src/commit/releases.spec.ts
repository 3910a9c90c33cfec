import { DEFAULT_LIMITS, silentLogger } from '#contracts';
import { MemoryBroker } from '#bus';
import { FakeClock, seededRandom, sleep } from '#clock';
import { MemoryStore } from '#store';
import { Worker } from '#worker';
import { Coordinator } from '../coordinator.js';

it("records a wait at a gate that another coordinator's commit ended", async () => {
  const clock = new FakeClock();
  const broker = new MemoryBroker(clock);
  const shared = { clock, random: seededRandom(1), logger: silentLogger, limits: DEFAULT_LIMITS };
  const store = new MemoryStore(clock);
  const replicas = [0, 1].map(
    () => new Coordinator({ ...shared, store, bus: broker.connect(), partitions: 2 }),
  );
  for (const replica of replicas) replica.start();
  await clock.advance(3000);
  const [one, other] = replicas.map((replica) => replica.in('default'));
  await clock.until(one!.definitions.apply([{ text: 'kind: Agent\nname: single\nceiling: 1' }]));
  const agents = [{ name: 'single', concurrency: 2, run: () => sleep(clock, 2000).then(() => null) }];
  new Worker({ ...shared, bus: broker.connect(), namespace: 'default', instance: 'i', agents }).start();

  await clock.until(one!.runs.start({ agent: 'single' }));
  const { run } = await clock.until(other!.runs.start({ agent: 'single' }));
  await clock.until(other!.runs.wait(run.id, 60_000));
  const { split } = await clock.until(other!.readings.timing(run.id));
  expect([split.gateMs, split.brokerMs, split.agentMs].map((ms) => Math.round(ms / 1000))).toEqual([2, 0, 2]);
});
