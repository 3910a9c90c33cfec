import { systemClock } from '#clock';
import { silentLogger } from '#contracts';
import { RedisStore } from '#store';
import { eventually } from '../support/eventually.js';
import { agents, type RealFleet, realFleet, times } from '../support/real-fleet.js';

let fleet: RealFleet;
beforeAll(async () => (fleet = await realFleet({ replicas: 2 })), 120_000);
afterAll(() => fleet.stop());

const KEYS = 8;

it('keeps a key with its instance across runs, coordinators and joins, and moves it when that is killed', async () => {
  const space = await fleet.namespace(
    `${agents('coder')}kind: Workflow
name: pinned
steps: { fix: { agent: coder, affinity: "\${{ input.key }}", lease: 2s, retry: { backoff: 1ms } } }
output: \${{ steps.fix.output }}`,
    'default',
  );
  async function join(instance: string) {
    const gateway = await fleet.processes.gateway('test/fleet/located', { MUSTER_INSTANCE: instance });
    await eventually(async () =>
      expect((await space.read('/v1/agents/coder')).instances).toContainEqual(
        expect.objectContaining({ instance, affinity: true }),
      ),
    );
    return gateway;
  }
  const start = (key: string, turn: number, hangsOn?: string) =>
    space.apis[turn % 2]!.start({ workflow: 'pinned', input: { key, hangsOn } });
  const placeOf = async ({ id }: { id: string }) => (await space.finish(id)).output;
  const places = (prefix: string) =>
    times(4 * KEYS, async (index) => placeOf(await start(`${prefix}-${index >> 2}`, index)));

  const first = await join('first');
  expect(new Set(await places('old'))).toEqual(new Set(['first']));
  await join('second');
  expect(new Set(await places('old'))).toEqual(new Set(['first']));
  const spread = await places('new');
  expect(new Set(spread)).toEqual(new Set(['first', 'second']));
  expect(spread).toEqual(spread.map((_, index) => spread[index & ~3]));

  // One runs, one waits in the gateway, and one in its queue.
  const stranded = await times(3, (index) => start('old-0', index, 'first'));
  await eventually(async () =>
    expect(await space.read('/v1/status')).toMatchObject({ leases: 1, outbox: 0 }),
  );
  await first.kill();
  // Spares the test the 15 seconds after which a silent instance is missed.
  const store = new RedisStore({ url: fleet.redis.url, clock: systemClock, logger: silentLogger });
  await store.ready();
  await store.announce('instances:default:coder', 'first', '', Date.now(), 0);
  await store.close();

  expect(await Promise.all(stranded.map(placeOf))).toEqual(['second', 'second', 'second']);
  expect(new Set(await places('old'))).toEqual(new Set(['second']));
  await space.emptied();
}, 120_000);
