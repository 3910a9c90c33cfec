import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { systemClock as clock } from '#clock';
import { silentLogger as logger } from '#contracts';
import { openBlobStore, RedisStore, ServerDatabase, SqlArchive, STORED_FORMAT } from '#store';
import { onTestFinished } from 'vitest';
import { startCoordinator } from '#coordinator';
import { freePort } from '#local';
import { readSettings } from '#service';
import { startWatchdog } from '#watchdog';
import { api } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { findPostgres, startPostgres } from '../support/postgres.js';
import { freshFolder, freshRedis, freshVhost } from '../support/services.js';
import { withPostgres } from './stored/archive-dump.js';
import { Fixture } from './stored/fixture.js';
import { dumpRedis, loadRedis, type RedisKey, withRedis } from './stored/redis-dump.js';

const TOKEN = 'a-token';
const LATER = STORED_FORMAT + 1;
const refusal = (store: string) => ({
  code: 'unavailable',
  message: `${store} holds stored format ${LATER}, and this Muster knows format ${STORED_FORMAT}. Run the later release that wrote it.`,
});

describe('Redis', () => {
  const KEY = 'muster:{fleet}:format';
  let redis: Awaited<ReturnType<typeof freshRedis>>;
  const mark = (format: number | string) => withRedis(redis.url, (client) => client.set(KEY, format));

  function openStore(url: string): RedisStore {
    const store = new RedisStore({ url, clock, logger });
    onTestFinished(() => store.close());
    return store;
  }

  beforeEach(async () => void (redis = await freshRedis()));
  afterEach(() => redis.stop());

  it('is marked at first use, is let go of when the mark changes, and is taken up when it is put back', async () => {
    const store = openStore(redis.url);
    await store.addNamespace('default');
    expect(await withRedis(redis.url, (client) => client.get(KEY))).toBe(String(STORED_FORMAT));

    await mark(LATER);
    await eventually(() => expect(store.namespaces()).rejects.toMatchObject(refusal('Redis')));
    await mark('junk');
    await expect(store.addNamespace('other')).rejects.toThrow('damaged mark');
    await mark(STORED_FORMAT);
    expect(await store.namespaces()).toEqual(['default']);
    expect(store.health()).toEqual({ ok: true });
  });

  it('is looked at before any call once it has been away, since it may come back with other data', async () => {
    const store = openStore(redis.url);
    await store.addNamespace('default');
    await withRedis(redis.url, async (client) => {
      await client.replicaof('127.0.0.1', await freePort());
      await client.call('client', 'kill', 'type', 'normal');
      await eventually(() => expect(store.health().ok).toBe(false));
      await client.replicaof('NO', 'ONE');
      await client.set(KEY, LATER);
    });
    await store.ready();
    await expect(store.addNamespace('other')).rejects.toMatchObject(refusal('Redis'));
    expect(await withRedis(redis.url, (client) => client.smembers('muster:{fleet}:names'))).toEqual([
      'default',
    ]);
  });

  it('is marked again once it is flushed, even when it is full and its user is restricted', async () => {
    const rules = 'limited on >word ~muster:* &muster:* +@all -@dangerous'.split(' ');
    await withRedis(redis.url, (client) => client.call('acl', 'setuser', ...rules));
    const store = openStore(`redis://limited:word@127.0.0.1:${redis.port}`);
    await store.addNamespace('default');
    await withRedis(redis.url, async (client) => {
      await client.flushall();
      await client.config('SET', 'maxmemory', 1);
      await eventually(async () => {
        expect(await store.namespaces()).toEqual([]);
        expect(await client.get(KEY)).toBe(String(STORED_FORMAT));
      });
    });
    expect(await openStore(redis.url).namespaces()).toEqual([]);
  });

  it('in a later format is refused by both services, which say why and change no key', async () => {
    const keys = Fixture.all()[0]!.lines<RedisKey>('redis.jsonl');
    await loadRedis(
      redis.url,
      keys.filter(({ ttlMs }) => ttlMs === undefined),
    );
    await mark(LATER);
    const before = await dumpRedis(redis.url);
    const { url } = await freshVhost();
    const env = { MUSTER_AMQP_URL: url, MUSTER_REDIS_URL: redis.url, MUSTER_TOKEN: TOKEN, MUSTER_PORT: '0' };
    const warnings: object[] = [];
    const given = { logger: { ...logger, warn: (fields: object) => void warnings.push(fields) } };
    const coordinator = await startCoordinator({ ...given, settings: readSettings('coordinator', env) });
    const watchdog = await startWatchdog({ ...given, settings: readSettings('watchdog', env) });
    const { code, message: reason } = refusal('Redis');
    try {
      for (const service of [coordinator, watchdog]) {
        await eventually(async () =>
          expect(await api(service.url).get('/readyz')).toMatchObject({
            status: 503,
            body: { checks: { redis: { ok: false, reason }, rabbitmq: { ok: true } } },
          }),
        );
      }
      const answer = await api(coordinator.url, TOKEN).post('/v1/runs', { agent: 'echo' });
      expect(answer).toMatchObject({ status: 503, body: { code, detail: reason } });
    } finally {
      await Promise.all([coordinator.stop(), watchdog.stop()]);
    }
    expect(warnings).toContainEqual({ reason });
    expect(await dumpRedis(redis.url)).toEqual(before);
  });
});

it('marks a blob store at its first upload, and leaves one in a later format alone', async () => {
  const folder = await freshFolder();
  const mark = join(folder, 'format.txt');
  const blobs = await openBlobStore(folder);
  const put = (key: string) => blobs.put(key, Readable.from(['Some bytes.']));
  await put('default/kept');
  expect(readFileSync(mark, 'utf8')).toBe(`${STORED_FORMAT}\n`);

  writeFileSync(mark, String(LATER));
  for (const call of [
    () => put('default/new'),
    () => blobs.get('default/kept'),
    () => blobs.delete('default/kept'),
  ])
    await expect(call()).rejects.toMatchObject(refusal('The blob store'));
  expect(readdirSync(join(folder, 'default'))).toEqual(['kept']);

  // As a crash in the midst of marking leaves it.
  writeFileSync(mark, '');
  expect(await text((await blobs.get('default/kept'))!)).toBe('Some bytes.');
});

await describeWith('An archive that a later release has migrated', findPostgres, (program) => {
  it('is left alone, by a service that was running and by one that starts', async () => {
    const postgres = await startPostgres(program);
    const { url } = postgres;
    const ask = (query: string) => withPostgres(url, (client) => client.query(query));
    const connect = () => new SqlArchive(new ServerDatabase(url, 'test'), logger);
    const [running, starting] = [connect(), connect()];
    onTestFinished(() => Promise.all([running.close(), starting.close()]).then(() => postgres.stop()));
    await ask(Fixture.all()[0]!.read('archive.sql'));
    await running.reach();
    const { rows } = await ask('select run from muster_traces order by run');

    await ask('insert into muster_migrations (version) values (99)');
    for (const archive of [running, starting]) {
      await expect(archive.namespace('default').remove(rows.map(({ run }) => run))).rejects.toMatchObject({
        code: 'archive-unavailable',
        message: expect.stringMatching(
          /Its schema has version 99, and this Muster knows \d+\. Run the later release/,
        ),
      });
    }
    expect(rows).not.toEqual([]);
    expect((await ask('select run from muster_traces order by run')).rows).toEqual(rows);
  });
});
