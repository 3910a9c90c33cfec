import { agents, fakeFleet } from './fleet.fixture.js';

const EACH = `kind: Workflow
name: each
steps: { order: { agent: buyer, forEach: [a, b, c], input: "\${{ item }}" } }`;

it('cleans up once after each suspended task of a step, when the run is canceled', async () => {
  const fleet = await fakeFleet(agents('buyer') + EACH);
  const cleaned: string[] = [];
  await fleet.serve({
    async buyer(item, task) {
      task.onAbandoned(() => cleaned.push(item));
      await task.sleep('first', '1s');
      await task.sleep('second', '1h');
    },
  });
  const run = await fleet.start({ workflow: 'each' });
  await fleet.clock.advance(10_000);
  expect(cleaned).toEqual([]);

  await fleet.done(fleet.runs.cancel(run, 'Enough.'));
  await fleet.clock.advance(31_000);
  expect(cleaned.sort()).toEqual(['a', 'b', 'c']);
});
