import { mockEmbeddings } from '../../../../test/support/embeddings.js';
import { agents, echo, fakeFleet } from '../fleet.fixture.js';
import { Embedder } from './embedder.js';

const NOTE = `${agents('idle')}kind: Workflow\nname: note\nsteps: { keep: { script: "\${{ input }}" } }`;

test('with no archive, a long scan comes in short pages that miss and repeat nothing', async () => {
  const fleet = await fakeFleet(NOTE);
  const ids = await fleet.startAll(450, (at) => ({ workflow: 'note', input: at % 200 === 0 ? 'rare' : at }));
  await fleet.start({ agent: 'idle', input: 'rare' });
  const first = await fleet.done(fleet.search.page({ text: 'rare' }));
  expect([first.items.length, first.next]).toEqual([2, expect.any(String)]);

  const collect = async () => {
    const found = [];
    for await (const { id } of fleet.search.closed({ text: 'rare' })) found.push(id);
    return found;
  };
  expect(await fleet.done(collect())).toEqual([ids[400], ids[200], ids[0]]);
});

test('a large value is cut into passages, and leaves room for what follows it', async () => {
  const fleet = await fakeFleet(agents('writer'));
  await fleet.serve({ writer: () => 'conclusion' });
  const id = await fleet.start({ agent: 'writer', input: `${'filler '.repeat(50_000)}beyond` });
  await fleet.finish(id);
  const search = (text: string) =>
    fleet.done(fleet.passages.search({ text, scope: { runs: [id] }, limit: 100 }));
  const lengths = (await search('filler')).map(({ text }) => text.length);
  expect([lengths.length, Math.max(...lengths) <= 2000]).toEqual([17, true]);
  expect([await search('beyond'), await search('conclusion')]).toMatchObject([[], [{ run: id }]]);
});

test('what a verifier says is not found', async () => {
  const fleet = await fakeFleet(
    `${agents('writer', 'checker')}kind: Workflow\nname: checked\nsteps: { write: { agent: writer, verify: { verifiers: [checker], objective: Write., artefact: "\${{ output }}" } } }`,
  );
  await fleet.serve({ writer: echo, checker: () => ({ pass: true, score: 1, evidence: 'telltale' }) });
  const id = await fleet.start({ workflow: 'checked', input: 'essay' });
  await fleet.finish(id);
  expect(JSON.stringify(await fleet.done(fleet.traces.events(id, {}, { heldOut: true })))).toContain(
    'telltale',
  );
  const found = async (text: string) => (await fleet.done(fleet.search.page({ text }))).items.length;
  expect([await found('essay'), await found('telltale')]).toEqual([1, 0]);
});

test('an open run is searched by meaning, and each of its texts is embedded once', async () => {
  const endpoint = await mockEmbeddings();
  const fleet = await fakeFleet(NOTE);
  const texts = ['A refund, please.', 'The parcel is late.'];
  const runs = await fleet.startAll(2, (at) => ({ agent: 'idle', input: texts[at] }));
  const search = (text: string) => fleet.passages.search({ text, by: 'vector', scope: { runs }, limit: 1 });
  await expect(search('delivery')).rejects.toThrow(/needs MUSTER_EMBEDDINGS_URL/);

  (fleet.memory.coordinator as any).commons.surroundings.embedder = new Embedder({
    ...endpoint,
    model: 'any',
  });
  expect([await search('delivery'), await search('money back')]).toMatchObject([
    [{ run: runs[1] }],
    [{ run: runs[0] }],
  ]);
  expect(endpoint.requests.map(({ input }) => input)).toEqual([['delivery', ...texts], ['money back']]);
  endpoint.close();
  await expect(search('password')).rejects.toMatchObject({ code: 'embeddings-unavailable' });
});
