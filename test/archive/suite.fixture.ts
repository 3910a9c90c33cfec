import { text } from 'node:stream/consumers';
import { sql } from '#store';
import { sample } from '../docs/samples.fixture.js';
import { eventually } from '../support/eventually.js';
import { type Fleet, NEW_KEY, OLD_KEY } from './archive.fixture.js';

const READINGS = [
  ...['', '/tasks', '/events', '/events?after=2&limit=2', '/timing', '/outline', '/sequence'],
  ...['snapshot', 'mermaid', 'xapi'].map((format) => `/export?format=${format}`),
];

const person = (id: string, more = {}) => ({
  workflow: 'onboard',
  input: { id, email: `${id}@example.org`, wish: 'a quiet room', ...more },
});

/** What must hold on every kind of database. */
export function archiveSuite(get: () => Fleet): void {
  let fleet: Fleet;
  beforeEach(() => void (fleet = get()));

  const types = async (id: string) => (await fleet.client.events(id)).items.map(({ type }) => type);
  const keyOfLog = async (id: string) => (await fleet.redis.keys(`*log:${id}`))[0]!;
  const kept = async (id: string) =>
    (
      await fleet.query(sql`select wrapped_key is not null as key, terms::text like '%quiet%' as words,
        exists (select from muster_passages where run = ${id}) as passages
        from muster_traces join muster_runs using (namespace, run) where run = ${id}`)
    )[0];
  const NOTHING = { key: false, words: false, passages: false };

  it('shows a run the same once only the archive has it', async () => {
    const ids = [await fleet.finish({ workflow: 'outer', input: 'é😀' }), await fleet.finish(person('ann'))];
    const read = async (path: string, headers = {}) => {
      const { status, body } = await fleet.http.get(`/v1/runs/${path}`, headers);
      return { status, body };
    };
    const readings = () =>
      Promise.all([
        ...ids.flatMap((id) => READINGS.map((route) => read(id + route))),
        read(`${ids[0]}/explain?step=inner`),
        read(`${ids[0]}/events`, { accept: 'text/event-stream' }),
      ]);
    const before = await readings();
    expect(new Set(before.map(({ status }) => status))).toEqual(new Set([200]));
    await fleet.evict(...ids);
    expect(await readings()).toEqual(before);
    expect((await fleet.http.get(`/v1/runs/${'0'.repeat(24)}`)).status).toBe(404);
    expect((await fleet.http.get(`/v1/runs/${ids[0]}`, { 'muster-namespace': 'other' })).status).toBe(404);
  });

  it('recalls and rewinds an archived run, through its archived child, and only once', async () => {
    const id = await fleet.finish({ workflow: 'outer', input: 1 });
    await fleet.evict(id, (await fleet.client.run(id)).steps.inner!.run!);
    const recall = async () =>
      (await fleet.client.rewinds.recall({ source: 'prices', version: 'v1' })).items.find(
        (run) => run.id === id,
      );
    expect(await recall()).toMatchObject({ steps: ['inner/price'] });

    const request = { step: 'inner/price', output: 7, reason: 'A wrong price.' };
    const { id: next } = await fleet.client.rewinds.start(id, request);
    expect((await fleet.client.run(next, { wait: '30s' })).output).toEqual({ inner: { read: 1, price: 7 } });
    await fleet.evict(next);
    await expect(fleet.client.rewinds.start(id, request)).rejects.toMatchObject({ code: 'already-rewound' });
    expect(await recall()).toMatchObject({ rewoundAs: next });
  });

  it("keeps a plain run's push credentials out, and its chain whole without them", async () => {
    const id = await fleet.finish({ agent: 'echo' });
    const { client, http } = fleet;
    const params = { taskId: id, url: fleet.pushUrl, token: 'a-push-token' };
    const call = { jsonrpc: '2.0', id: 1, method: 'CreateTaskPushNotificationConfig', params };
    expect((await http.post('/a2a', call, { 'a2a-version': '1.0' })).body).toHaveProperty('result');
    await fleet.pass('archive');
    const { copies } = await client.verify(id);
    expect(copies).toEqual(['redis', 'archive'].map((home) => ({ ...copies[0], home, fault: undefined })));
    await fleet.evict(id);
    expect(await types(id)).toContain('push-registered');
    const [{ entries }] = await fleet.query(sql`select entries from muster_traces where run = ${id}`);
    expect(entries.join()).not.toContain('a-push-token');
  });

  it('delivers a push that is registered after its run has left Redis, or else refuses it', async () => {
    const id = await fleet.finish({ agent: 'echo', input: 'late' });
    await fleet.evict(id);
    const register = async (path: string) => {
      const params = { taskId: id, url: fleet.pushUrl + path };
      const call = { jsonrpc: '2.0', id: 1, method: 'CreateTaskPushNotificationConfig', params };
      return (await fleet.http.post('/a2a', call, { 'a2a-version': '1.0' })).body;
    };
    expect(JSON.stringify(await register('/down'))).toContain('could not be delivered');
    expect(await types(id)).not.toContain('push-registered');
    expect(await register('/late')).toHaveProperty('result');
    expect(fleet.pushed.filter(({ path }) => path === '/late')).toMatchObject([
      { body: { task: { id, status: { state: 'TASK_STATE_COMPLETED' } } } },
    ]);
  });

  it('holds an idempotency key to its archived run', async () => {
    const id = await fleet.finish({ workflow: 'note', input: 1 }, 'once');
    await fleet.evict(id);
    expect(await fleet.finish({ workflow: 'note', input: 1 }, 'once')).toBe(id);
    await expect(fleet.finish({ workflow: 'note', input: 2 }, 'once')).rejects.toMatchObject({
      code: 'idempotency-conflict',
    });
    expect(await fleet.isInRedis(id)).toBe(false);
    expect(await fleet.pass('audit')).toBe(0);
  });

  it('loses no reveal, whichever home it is made in and however many cross', async () => {
    const id = await fleet.finish(person('bo'));
    const reveal = (reason: string) => fleet.client.personalData.reveal(id, { reason });
    await fleet.pass('archive');
    const { head } = await fleet.inRedis.read(id, 0);
    await reveal('After the copy.');
    expect(await fleet.inRedis.evict([{ log: id, head, reservesId: false }], [])).toBe(0);
    await fleet.evict(id);
    const [{ run }] = await Promise.all([reveal('For bo@example.org.'), reveal('Two.'), reveal('Three.')]);
    expect(run.input).toMatchObject({ email: 'bo@example.org' });
    expect((await types(id)).filter((type) => type === 'run-revealed')).toHaveLength(4);
    expect(await fleet.client.verify(id, { head })).toMatchObject({ intact: true });
    expect(JSON.stringify((await fleet.http.get('/v1/actions')).body)).not.toContain('bo@');
  });

  it('erases a subject in both homes before it answers, and no late copy undoes that', async () => {
    const blob = await fleet.client.blobs.write(Buffer.from('a passport'));
    const archived = await fleet.finish(person('cy', { blob }));
    const other = await fleet.finish(person('di'));
    await fleet.evict(archived, other);
    expect(await text(await fleet.client.blobs.read(blob))).toBe('a passport');
    expect(await fleet.find({ text: blob.$blob })).toEqual([]);
    const inBoth = await fleet.finish(person('cy'));
    await fleet.pass('archive');
    const shelf = fleet.archive.namespace('default');
    const late = {
      ...(await shelf.read(inBoth, 0)),
      ...{ id: inBoth, dataKey: await shelf.dataKey(inBoth), summary: '{}', score: 1, closedAtMs: 1 },
      ...{ reservesId: false, isErased: false, facets: { words: ['quiet'] } },
      passages: [{ run: inBoth, seq: 1, node: '', type: 'run-submitted', text: 'quiet' }],
    };

    expect(await fleet.client.personalData.erase({ subject: 'cy' })).toMatchObject({ runs: 4 });
    await shelf.put([late]);
    for (const id of [archived, inBoth]) {
      expect(await kept(id)).toEqual(NOTHING);
      expect(await fleet.client.run(id)).toMatchObject({ input: '[erased]', state: 'completed' });
      expect(await fleet.client.verify(id)).toMatchObject({ intact: true });
    }
    await expect(fleet.client.blobs.read(blob)).rejects.toMatchObject({ code: 'not-found' });
    expect(await kept(other)).toEqual({ key: true, words: true, passages: true });
    expect(await fleet.client.personalData.erase({ subject: 'cy' })).toMatchObject({ runs: 0 });
  });

  it('erases one run with its children, and refuses one that has no key', async () => {
    const [id, plain] = [await fleet.finish(person('ed')), await fleet.finish({ workflow: 'note' })];
    const child = (await fleet.client.run(id)).steps.file!.run!;
    await fleet.evict(id, child);
    expect(await fleet.client.personalData.eraseRun(id)).toMatchObject({ runs: 2 });
    expect([await kept(id), await kept(child)]).toEqual([NOTHING, NOTHING]);
    await expect(fleet.client.personalData.eraseRun(plain)).rejects.toMatchObject({
      code: 'no-encryption-key',
    });
  });

  it('finds the same runs in the archive as in Redis, a page at a time', async () => {
    const labels = { suite: "it's a\\b" };
    const start = (request: object) =>
      fleet.finish({ ...request, labels: { ...labels, ...(request as any).labels } });
    const quote = await start({
      workflow: 'quote',
      input: { text: 'Größe: ÉCOLE 返金です' },
      labels: { tier: 'gold' },
    });
    const failed = await start({ agent: 'broken', input: 'ticket-4711' });
    const { createdAt } = await fleet.client.run(failed);
    const odd = await start({ agent: 'echo', input: { 'k\0': 'nul\0byte half\ud83d pair' } });
    const open = (await fleet.client.start({ agent: 'idle', input: 'école', labels })).id;
    const cases: [object, string[]][] = [
      [{}, [open, odd, failed, quote]],
      [{ limit: 1 }, [open, odd, failed, quote]],
      [{ workflow: 'quote' }, [quote]],
      [{ agent: 'echo' }, [odd, quote]],
      [{ state: 'completed' }, [odd, quote]],
      [{ error: 'no-stock' }, [failed]],
      [{ labels: { ...labels, tier: 'gold' } }, [quote]],
      [{ since: createdAt }, [open, odd, failed]],
      [{ until: createdAt }, [quote]],
      [{ since: '0001-01-01T00:00:00Z', until: '9999-01-01T00:00:00Z', agent: 'quoter' }, [quote]],
      [{ text: 'école' }, [open, quote]],
      [{ text: '返金 GRÖßE' }, [quote]],
      [{ text: '4711 & broke:*' }, [failed]],
      [{ text: 'byte\0half' }, [odd]],
      [{ text: 'école 4711' }, []],
    ];
    const answers = async () =>
      Promise.all(cases.map(async ([query]) => [query, await fleet.find({ labels, ...query })]));
    expect(await answers()).toEqual(cases);
    await fleet.evict(quote, failed, odd);
    expect(await answers()).toEqual(cases);
    expect((await fleet.client.run(odd)).output).toEqual({ 'k\0': 'nul\0byte half\ud83d pair' });
    await fleet.client.cancel(open);
  });

  it('finds what is rare behind thousands of newer runs', async () => {
    const shelf = fleet.archive.namespace('crowded');
    const run = (score: number) => ({
      ...{
        id: String(score).padStart(24, '0'),
        head: '1:x',
        entries: ['x'],
        dataKey: undefined,
        summary: '{}',
      },
      ...{ score, closedAtMs: score, reservesId: false, isErased: false, passages: [] },
      facets: { words: score % 1000 === 5 ? ['rare'] : [] },
    });
    await shelf.put(Array.from({ length: 2100 }, (_, score) => run(score)));
    const found = await shelf.find({ words: ['rare'], minScore: 0, maxScore: 9999 }, 10);
    expect(found.map(({ score }) => score)).toEqual([2005, 1005, 5]);
  });

  it('finds passages by their words and by their meaning, past a text that the endpoint refuses', async () => {
    const labels = { suite: 'passages' };
    const texts = ['Please refund the lamp.', 'unembeddable', 'My parcel is late.'];
    const ids = await Promise.all(texts.map((input) => fleet.finish({ agent: 'echo', input, labels })));
    await fleet.evict(...ids);
    await eventually(async () => expect(await fleet.pass('embeddings')).toBe(0));
    const search = async (query: any) => (await fleet.client.search.passages({ labels, ...query })).items;
    expect(await search({ text: 'LAMP' })).toEqual([
      { run: ids[0], seq: 1, node: '', type: 'run-submitted', text: texts[0] },
    ]);
    const nearest = await search({ text: 'Where is my delivery?', by: 'vector' });
    expect(nearest.map(({ run }) => run)).toEqual([ids[2], ids[0]]);
    expect(nearest[0]!.similarity).toBeCloseTo(1);
    expect(fleet.embeddings.requests[0]).toMatchObject({ authorization: 'Bearer a-key' });
  });

  it('lets an agent find an archived note by its words or its meaning, and resolve it', async () => {
    const id = await fleet.finish({ agent: 'librarian', input: { note: 'She forgot her password.' } });
    await fleet.evict(id);
    await eventually(async () => expect(await fleet.pass('embeddings')).toBe(0));
    const ask = async (input: any) => {
      const asking = await fleet.finish({ agent: 'librarian', input });
      return JSON.stringify((await fleet.client.run(asking)).output);
    };
    expect(await ask({ text: 'log in', by: 'vector' })).toContain('She forgot her password.');
    expect(await ask({ text: 'forgot password' })).toContain('She forgot her password.');
    expect((await fleet.client.leaks.list(id)).items).toEqual([]);
  });

  const FORGERIES: Record<string, (entries: string[]) => string[]> = {
    altered: (entries) => entries.map((entry) => entry.replace('honest', 'forged')),
    dropped: (entries) => entries.toSpliced(2, 1),
    reordered: (entries) => [...entries.slice(0, -2), ...entries.slice(-2).reverse()],
    truncated: (entries) => entries.slice(0, -1),
    emptied: () => [],
  };

  it.each(Object.keys(FORGERIES))('tells a trace that was %s, in either home', async (name) => {
    const id = await fleet.finish({ workflow: 'quote', input: 'honest' });
    await fleet.pass('archive');
    const faults = async () => {
      const { intact, copies } = await fleet.client.verify(id);
      return [intact, ...copies.map(({ home, fault }) => `${home} ${fault ? 'broken' : 'intact'}`)];
    };
    const key = await keyOfLog(id);
    const entries = await fleet.redis.lrange(key, 0, -1);
    const inRedis = async (all: string[]) => (
      await fleet.redis.del(key),
      all[0] && fleet.redis.rpush(key, ...all)
    );
    const inArchive = (all: string[]) =>
      fleet.query(
        sql`update muster_traces set entries = array(select json_array_elements_text(${all})) where run = ${id}`,
      );
    expect(await faults()).toEqual([true, 'redis intact', 'archive intact']);

    await inRedis(FORGERIES[name]!(entries));
    expect(await faults()).toEqual([false, 'redis broken', 'archive intact']);
    await inRedis(entries);
    await fleet.evict(id);
    await inArchive(FORGERIES[name]!(entries));
    expect(await faults()).toEqual([false, 'archive broken']);
    await inArchive(entries);
  });

  it('gives no reading of a forged run, and leaves it out of readings of many', async () => {
    const request = { workflow: 'quote', input: 'trusty' };
    const [intact, forged] = [await fleet.finish(request), await fleet.finish(request)];
    await fleet.evict(intact, forged);
    const rewrite = (from: string, to: string) =>
      fleet.query(
        sql`update muster_traces set entries = array_replace(entries, ${`p"${from}"`}::text, ${`p"${to}"`}::text) where run = ${forged}`,
      );
    const sampled = async () => [
      (await fleet.client.readings.bottlenecks('quote')).runs,
      (await fleet.http.get('/v1/audit/leaks?workflow=quote')).body.examined,
    ];
    const before = await sampled();
    await rewrite('trusty', 'forged');
    for (const route of [...READINGS, '/explain'])
      expect((await fleet.http.get(`/v1/runs/${forged}${route}`)).body.code, route).toBe('unreadable');
    expect((await sampled()).map((count) => count + 1)).toEqual(before);
    const { items } = await fleet.client.search.passages({ text: 'trusty' });
    expect(new Set(items.map(({ run }) => run))).toEqual(new Set([intact]));
    await rewrite('forged', 'trusty');
  });

  it('tells a trace that was cut short by one who rewrote its head too', async () => {
    const id = await fleet.finish(person('flo'));
    const before = await fleet.inRedis.read(id, 0);
    await fleet.client.personalData.reveal(id, { reason: 'To be hidden.' });
    const { head } = await fleet.inRedis.read(id, 0);
    await fleet.evict(id);
    await fleet.query(
      sql`update muster_traces set head = ${before.head}, entries = entries[:${before.length}::integer] where run = ${id}`,
    );
    expect((await fleet.client.verify(id, { head })).copies[0]!.fault).toMatch(/never had the head/);
  });

  it('sets aside a corrupt run and one that the database refuses, and archives the rest', async () => {
    const ids = await Promise.all(
      ['corrupt', 'refused', 'sound'].map((input) => fleet.finish({ agent: 'echo', input })),
    );
    const [corrupt, refused, sound] = ids as [string, string, string];
    const key = await keyOfLog(corrupt);
    const entry = await fleet.redis.lindex(key, 1);
    await fleet.redis.lset(key, 1, 'p"forged"');
    await fleet.query(sql`alter table muster_passages add constraint picky check (text <> 'refused')`);
    await fleet.evict(sound);
    expect([await fleet.isInRedis(corrupt), await fleet.isInRedis(refused)]).toEqual([true, true]);
    expect(fleet.errors).toContainEqual(expect.objectContaining({ run: corrupt }));
    expect(await fleet.find({ text: 'refused' })).toEqual([refused]);
    expect((await fleet.http.get('/v1/doctor')).body.items).toContainEqual(
      expect.objectContaining({ check: 'archive-backlog', status: 'warn' }),
    );

    await fleet.redis.lset(key, 1, entry!);
    await fleet.query(sql`alter table muster_passages drop constraint picky`);
    await fleet.evict(corrupt, refused);
  });

  it('archives a run that has another history there, once a statement from the manual has deleted that', async () => {
    const id = await fleet.finish({ agent: 'echo', input: 'twice' });
    await fleet.pass('archive');
    await fleet.query(sql`update muster_traces set head = '99:other', entries = '{other}' where run = ${id}`);
    await fleet.evict(await fleet.finish({ agent: 'echo' }));
    expect(await fleet.isInRedis(id)).toBe(true);

    const text = sample('docs/operations.md', 'delete from muster_traces').replace('RUN', id);
    await fleet.query({ text, values: [] });
    await fleet.evict(id);
    expect(await fleet.client.verify(id)).toMatchObject({ intact: true, copies: [{ home: 'archive' }] });
  });

  it('rotates the keys of archived runs, so that the old master key can be dropped', async () => {
    const id = await fleet.finish(person('gus'));
    await fleet.evict(id);
    const both = await fleet.coordinator({ MUSTER_ENCRYPTION_KEYS: `${NEW_KEY},${OLD_KEY}` });
    expect((await both.client.personalData.keys()).items[1]!.dataKeys).toBeGreaterThan(0);
    expect((await both.client.personalData.rotateKeys()).items[1]!.dataKeys).toBe(0);
    await both.stop();
    const { client, stop } = await fleet.coordinator({ MUSTER_ENCRYPTION_KEYS: NEW_KEY });
    expect((await client.run(id)).input).toMatchObject({ wish: 'a quiet room' });
    expect(await client.personalData.erase({ subject: 'gus' })).toMatchObject({ runs: 2 });
    await stop();
  });

  it('deletes a run at the end of its retention, and frees its idempotency key', async () => {
    const id = await fleet.finish({ workflow: 'note', input: 'old' }, 'for a while');
    await fleet.evict(id);
    await fleet.pass('expiry');
    expect(await kept(id)).toMatchObject({ passages: true });
    await (
      await fleet.watchdog({ archiveRetentionMs: 1 })
    )('expiry');
    expect(await fleet.query(sql`select from muster_passages where run = ${id}`)).toEqual([]);
    expect((await fleet.http.get(`/v1/runs/${id}`)).status).toBe(404);
    expect(await fleet.finish({ workflow: 'note', input: 'new' }, 'for a while')).toBe(id);
  });
}
