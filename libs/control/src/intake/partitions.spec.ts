import { FakeClock, seededRandom } from '#clock';
import { RUN_ID } from '#contracts';
import { partitionOf, Partitions, partitionsOf } from './partitions.js';

test.each([3, 4, 256])('new runs share one own partition of %d, and each has its turn', async (count) => {
  const clock = new FakeClock();
  const store = { announce: async () => undefined, present: async () => new Map([['other', '']]) };
  const bus = { health: () => ({ ok: true }) };
  const surroundings = { id: 'me', store, bus, clock, random: seededRandom(1), partitions: count };
  const partitions = new Partitions(surroundings as never, () => ({}) as never);
  expect(partitions.newRunId()).toMatch(RUN_ID);
  await partitions.share();

  const own = partitionsOf('me', ['me', 'other'], count);
  const used = [];
  for (let turnsLeft = own.length; turnsLeft > 0; turnsLeft--) {
    const ids = Array.from({ length: 20 }, () => partitions.newRunId());
    expect(new Set(ids.filter((id) => RUN_ID.test(id))).size).toBe(20);
    used.push(...new Set(ids.map((id) => partitionOf(id, count))));
    await clock.advance(10_000);
  }
  expect(used.sort((a, b) => a - b)).toEqual(own);
});
