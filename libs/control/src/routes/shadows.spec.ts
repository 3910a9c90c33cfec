import { randomBytes } from 'node:crypto';
import { READ_RUNS_GRANT } from '#contracts';
import { echo, fakeFleet } from '../fleet.fixture.js';

const definitions = (workflow = '') => `
- { kind: Namespace, name: default, maxOpenRuns: 1 }
- { kind: Contract, name: job, version: 1.0.0 }
- { kind: Agent, name: real, serves: [job@1] }
- { kind: Agent, name: next, serves: [job@1] }
- { kind: Route, name: job, contract: job@1, weights: { real: 1 }, shadow: { agent: next } }
- { kind: Workflow, name: w, ${workflow} steps: { s: { contract: job@1 } }, output: "\${{ steps.s.output }}" }
`;

async function shadowsIn(fleet: Awaited<ReturnType<typeof fakeFleet>>) {
  await fleet.clock.advance(100);
  return (await fleet.done(fleet.runLists.list({ agent: 'next' }))).items;
}

test('shadows that nobody serves take no place of a real run, are dropped past their own ceiling, and close', async () => {
  const fleet = await fakeFleet(definitions(), { maxOpenShadows: 2 });
  await fleet.serve({ real: echo });
  for (let input = 0; input < 5; input++)
    expect(await fleet.finish(await fleet.start({ workflow: 'w', input }))).toMatchObject({ output: input });

  const shadows = await shadowsIn(fleet);
  expect(shadows.map(({ state }) => state)).toEqual(['submitted', 'submitted']);
  await fleet.clock.jump(3_600_000);
  expect((await fleet.finish(shadows[0]!.id)).error?.code).toBe('ttl-expired');
  expect(fleet.errors).toEqual([]);
});

test("a task that may search other runs does not find a shadow's answer", async () => {
  const fleet = await fakeFleet(definitions());
  await fleet.serve({
    next: () => 'an answer from the shadow',
    real: (input, task) =>
      input === 'search' ? task.trace.search('answer', { scope: 'runs' }) : 'a real answer',
  });
  const principal = { name: 'someone', roles: [], grants: [READ_RUNS_GRANT] };
  const run = async (input: string) =>
    fleet.finish((await fleet.done(fleet.runs.start({ workflow: 'w', input }, { principal }))).run.id);
  await run('first');
  expect(await shadowsIn(fleet)).toMatchObject([{ state: 'completed' }]);

  const { output } = await run('search');
  expect((output as any[]).map(({ agent }) => agent)).toEqual(['real']);
});

test('erasing a subject takes its shadows too', async () => {
  const fleet = await fakeFleet(definitions('subject: "${{ input.id }}",'), {}, [randomBytes(32)]);
  await fleet.serve({ real: echo, next: echo });
  await fleet.finish(await fleet.start({ workflow: 'w', input: { id: 'customer-7' } }));
  expect(await fleet.done(fleet.personalData.erase('customer-7'))).toMatchObject({ runs: 2 });
  expect(await shadowsIn(fleet)).toMatchObject([{ erasedAt: expect.any(String) }]);
});
