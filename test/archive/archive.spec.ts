import { silentLogger } from '#contracts';
import { ServerDatabase, sql, SqlArchive } from '#store';
import { inCheckout } from '../cli/cli.fixture.js';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { findPostgres, startPostgres } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';
import { freshFolder } from '../support/services.js';
import { archivingFleet, type Fleet } from './archive.fixture.js';
import { archiveSuite } from './suite.fixture.js';

// From the build, since it starts a process of its own.
const { EmbeddedPostgres } = await import(inCheckout('dist/libs/local/src/servers/embedded-postgres.js'));
const SET_UP_MS = 240_000;

// Its database is made while the other suite runs.
const folder = await freshFolder();
const maker = new SqlArchive(new EmbeddedPostgres(folder), silentLogger);
const made = maker.reach().finally(() => maker.close());

await describeWith('the archive on a PostgreSQL server', findPostgres, (program) => {
  let server: Awaited<ReturnType<typeof startPostgres>>;
  let fleet: Fleet;
  beforeAll(async () => {
    server = await startPostgres(program);
    fleet = await archivingFleet(new ServerDatabase(server.url, 'test'));
  }, SET_UP_MS);
  afterAll(() => fleet.stop().finally(() => server.stop()));

  const archiveAt = (url: string) => new SqlArchive(new ServerDatabase(url, 'test'), silentLogger);

  const aMinuteOn = () => ({
    store: Object.assign(Object.create(fleet.store), {
      time: async () => (await fleet.store.time()) + 60_000,
    }),
  });

  it('migrates once, however many services start together', async () => {
    const archives = [1, 2, 3].map(() => archiveAt(server.url));
    await Promise.all(archives.map((archive) => archive.reach().finally(() => archive.close())));
    expect(await fleet.query(sql`select version from muster_migrations`)).toEqual([{ version: 1 }]);
  });

  it('leaves a schema alone that a later Muster made', async () => {
    await fleet.query(sql`insert into muster_migrations (version) values (99)`);
    const archive = archiveAt(server.url);
    await expect(archive.reach().finally(() => archive.close())).rejects.toThrow(/version 99/);
    await fleet.query(sql`delete from muster_migrations where version = 99`);
  });

  it('runs on while the archive hangs, and lets no run leave Redis until it is back', async () => {
    const archived = await fleet.finish({ workflow: 'note' });
    await fleet.evict(archived);
    const proxy = await startProxy(server.url);
    const cutOff = await fleet.coordinator({ MUSTER_ARCHIVE_URL: proxy.url }, {});
    const archive = archiveAt(proxy.url);
    const pass = await fleet.watchdog({ retentionMs: 1 }, { archive });
    await Promise.all([cutOff.client.run(archived), archive.reach()]);

    proxy.blackhole();
    let isHanging = true;
    const reading = cutOff.http.get(`/v1/runs/${archived}`).finally(() => (isHanging = false));
    const id = await fleet.finish({ workflow: 'quote' }, 'while it hangs', cutOff.client);
    const rewound = await cutOff.client.rewinds.start(id, { step: 'price', reason: 'Again.' });
    expect(await cutOff.client.run(rewound.id, { wait: '30s' })).toMatchObject({ state: 'completed' });
    expect(isHanging).toBe(true);

    proxy.refuse();
    expect(await reading).toMatchObject({ status: 503, body: { code: 'archive-unavailable' } });
    for (const patrol of ['eviction', 'retention'] as const) await pass(patrol);
    expect(await fleet.isInRedis(id)).toBe(true);
    expect((await cutOff.http.get('/v1/doctor')).body.items).toContainEqual(
      expect.objectContaining({ check: 'archive', status: 'fail' }),
    );

    proxy.heal();
    await eventually(async () => expect([await pass('eviction'), await fleet.isInRedis(id)][1]).toBe(false));
    expect(await cutOff.client.run(id)).toMatchObject({ state: 'completed' });
    await Promise.all([cutOff.stop(), archive.close()]);
    await proxy.close();
  });

  it('lets runs leave early only when the namespace or Redis is short of room', async () => {
    const staysWith = async (limits: object) => {
      const id = await fleet.finish({ workflow: 'note' });
      await (
        await fleet.watchdog(limits, aMinuteOn())
      )('eviction');
      expect(await fleet.client.run(id)).toMatchObject({ state: 'completed' });
      return fleet.isInRedis(id);
    };
    expect([await staysWith({}), await staysWith({ maxNamespaceBytes: 1 })]).toEqual([true, false]);
    await fleet.redis.config('SET', 'maxmemory', '40mb');
    expect([await staysWith({}), await staysWith({ maxMemoryPercent: 1 })]).toEqual([true, false]);
    await fleet.redis.config('SET', 'maxmemory', '0');
  });

  it('never takes a private run that no key protects, and searches Redis alone where there is no archive', async () => {
    const bare = await fleet.coordinator({ MUSTER_ENCRYPTION_KEYS: '' }, {});
    const input = { id: 'hal', email: 'hal@example.org', wish: 'a balcony' };
    const id = await fleet.finish({ workflow: 'onboard', input }, undefined, bare.client);
    await fleet.evict(await fleet.finish({ workflow: 'note' }));
    expect(await fleet.query(sql`select from muster_traces where entries::text like '%hal@%'`)).toEqual([]);
    for (const client of [bare.client, fleet.client]) {
      expect(await fleet.find({ workflow: 'onboard', text: 'balcony' }, client)).toEqual([id]);
      expect(await fleet.find({ text: 'hal@example.org' }, client)).toEqual([]);
    }
    await bare.stop();
    const pass = await fleet.watchdog({ retentionMs: 1 });
    await eventually(async () => expect([await pass('eviction'), await fleet.isInRedis(id)][1]).toBe(false));
  });

  it.each([
    ['/v1/runs/search?labels=team', /labels must be/],
    ['/v1/runs/search?since=yesterday', /RFC 3339/],
    ['/v1/runs/search?text=%25', /has no word/],
    ['/v1/runs/search?after=x', /"next" of an earlier page/],
    ['/v1/passages', /has no word/],
  ])('refuses %s', async (path, detail) => {
    expect(await fleet.http.get(path)).toMatchObject({
      status: 400,
      body: { detail: expect.stringMatching(detail) },
    });
  });

  archiveSuite(() => fleet);

  it('has another watchdog take over from one that has fallen silent', async () => {
    await fleet.evict(await fleet.finish({ workflow: 'note' }));
    await fleet.finish({ workflow: 'note' });
    expect(await (await fleet.watchdog({}, aMinuteOn()))('archive')).toBe(1);
  });
});

describe('the embedded archive', () => {
  let fleet: Fleet;
  beforeAll(async () => {
    await made;
    fleet = await archivingFleet(new EmbeddedPostgres(folder));
  }, SET_UP_MS);
  afterAll(() => fleet.stop());

  it('is not made by reading it', async () => {
    const blank = new SqlArchive(new EmbeddedPostgres(await freshFolder()), silentLogger);
    expect(await blank.namespace('default').summaries(['0'.repeat(24)])).toEqual([undefined]);
    expect([blank.isBlank, fleet.archive.isBlank]).toEqual([true, false]);
  });

  archiveSuite(() => fleet);
});
