import { MusterClient } from '#sdk';
import { metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { type Fleet, startFleet, TOKEN } from './fleet.fixture.js';

let fleet: Fleet;
beforeAll(async () => (fleet = await startFleet()));
afterAll(() => fleet.stop());

test('rejections are grouped, resolved and exported, and every coordinator counts the same open ones', async () => {
  const http = fleet.coordinator;
  const other = await fleet.addCoordinator();
  await other.ready();
  const client = new MusterClient({ url: http.url, token: TOKEN });
  for (const input of [1, 2]) {
    const { id } = await client.start({ workflow: 'reviewed', input });
    const [review] = (await http.get(`/v1/reviews?run=${id}`)).body.items;
    await http.post(`/v1/reviews/${review.id}/decision`, { verdict: 'reject', reason: 'No.' });
  }
  await eventually(async () =>
    expect((await client.deviations.groups()).items).toMatchObject([{ kind: 'review', count: 2, open: 2 }]),
  );

  const { items, next } = await client.deviations.list({ state: 'open', since: '1h', limit: 1 });
  const { id } = items[0]!;
  await client.deviations.assign(id, 'tax-team');
  await expect(client.deviations.resolve(id, ' ')).rejects.toMatchObject({ code: 'invalid-request' });
  expect(await client.deviations.resolve(id, '=1+1')).toMatchObject({
    state: 'corrected',
    owner: 'tax-team',
  });
  await expect(client.deviations.resolve(id, 'Else.')).rejects.toMatchObject({ status: 409 });
  await expect(client.deviations.show('none')).rejects.toMatchObject({ status: 404 });
  expect((await client.deviations.list({ state: 'open', after: next! })).items).toHaveLength(1);
  expect(await client.deviations.export({ owner: 'tax-team' })).toMatchObject([{ id }]);
  client.close();

  const csv = await fetch(`${other.url}/v1/deviations/export?format=csv`, {
    headers: { authorization: `Bearer ${TOKEN}` },
  });
  expect(csv.headers.get('content-type')).toMatch(/^text\/csv/);
  expect(await csv.text()).toContain(`"tax-team","'=1+1"`);

  const scrapes = await Promise.all([http.metrics(), other.metrics()]);
  const each = (name: string) =>
    scrapes.map((scrape) => metric(scrape, name, { muster_namespace: 'default' }) ?? 0);
  const total = (name: string) => each(name).reduce((sum, count) => sum + count);
  expect(each('muster_open_deviations')).toEqual([1, 1]);
  expect(['detection', 'correction'].map((span) => total(`muster_deviation_${span}_seconds_count`))).toEqual([
    2, 1,
  ]);
});
