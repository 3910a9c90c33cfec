import { fakeFleet } from '../fleet.fixture.js';

const workflow = (name: string, terms: string) =>
  `kind: Workflow\nname: ${name}\nsteps: { check: { review: { actual: 1, ${terms} } } }\n---\n`;

it('lists by assignee, across pages of other reviews', async () => {
  const fleet = await fakeFleet(workflow('mine', 'assignees: token:one') + workflow('any', 'ttl: 1h'));
  const ids: string[] = [];
  for (const name of ['any', 'any', 'mine', 'any', 'mine']) ids.push(await fleet.start({ workflow: name }));
  const query = { assignee: 'token:one', limit: 1 };
  const first = await fleet.done(fleet.reviews.list(query));
  const second = await fleet.done(fleet.reviews.list({ ...query, after: first.next! }));
  expect([...first.items, ...second.items].map(({ run }) => run).sort()).toEqual([ids[2], ids[4]].sort());
});

it('tells the second of two who decide at once that the first has corrected the value', async () => {
  const fleet = await fakeFleet(workflow('pair', 'quorum: 2'));
  const run = await fleet.start({ workflow: 'pair' });
  const { id } = (await fleet.done(fleet.reviews.list())).items[0]!;
  const answers = await fleet.done(
    Promise.allSettled([
      fleet.reviews.decide(id, { verdict: 'correct', output: 2, reason: 'One short.' }, 'one'),
      fleet.reviews.decide(id, { verdict: 'approve' }, 'two'),
    ]),
  );
  expect(answers).toMatchObject([{ status: 'fulfilled' }, { reason: { code: 'review-closed' } }]);
  const corrected = await fleet.done(fleet.reviews.get(id));
  expect(corrected).toMatchObject({ id: `${id}-1`, actual: 2 });
  await fleet.done(fleet.reviews.decide(corrected.id, { verdict: 'approve' }, 'two'));
  expect((await fleet.finish(run)).output).toEqual({ check: 2 });
  expect((await fleet.done(fleet.reviews.list())).items).toEqual([]);
});
