import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { connect } from 'amqplib';
import { EXCHANGES } from '#bus';
import { verifyEvidence } from '#sdk';
import { STORED_FORMAT } from '#store';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { findPostgres, startPostgres } from '../support/postgres.js';
import { freshFolder, freshRedis, freshVhost } from '../support/services.js';
import { agentsIn } from './stored/agents.js';
import { migratedSchemaOf, withPostgres } from './stored/archive-dump.js';
import { Fixture, type Nudge, type Reading, type RecordedRun } from './stored/fixture.js';
import { keyKindsMissingFrom, nodeKinds, openNodeKindsIn, strandedAmong } from './stored/kinds.js';
import { loadRedis, type RedisKey } from './stored/redis-dump.js';
import { type Places, ShiftedFleet } from './stored/shifted-fleet.js';

/** Past all that waits ten minutes, and past midnight, when the schedule fires. */
const UPGRADE_TAKES_MS = 30 * 60_000;
const PATIENT = { timeoutMs: 60_000 };
const FIXTURES = Fixture.all();
const RECORD_IT = 'Add a scene to test/release/stored, and run: npm run release:fixture';

describe('The fixtures between them', () => {
  const keys = FIXTURES.flatMap((fixture) => fixture.lines<RedisKey>('redis.jsonl'));

  it("hold this release's format", () => {
    expect(FIXTURES.map(({ manifest }) => manifest.format)).toContain(STORED_FORMAT);
  });

  it('hold every kind of log, index and other key', () => {
    // Only replicas ever get the barrier.
    expect(keyKindsMissingFrom(keys), RECORD_IT).toEqual(['barrier']);
  });

  it('hold no key that this release would not find', () => {
    // The mark is named by its guard, which has specs of its own.
    expect(strandedAmong(keys), 'A renamed key needs a migration: see docs/upgrading.md').toEqual(['format']);
    const renamed = keys.map((one) => ({ ...one, key: one.key.replace(/:(?:frozen|passed|topics)$/, ':x') }));
    expect(strandedAmong(renamed)).toEqual(
      expect.arrayContaining(['index:x', 'log:x', expect.stringMatching(/^gate:.*:x$/)]),
    );
  });

  it('would be found wanting without one of those', () => {
    const fewer = keys.filter(
      ({ key }) => !/:(?:log:trial:\d+|gate:.*:passed|index:frozen|halted)$/.test(key),
    );
    expect(keyKindsMissingFrom(fewer).sort()).toEqual([
      'barrier',
      'gate:*:passed',
      'halted',
      'index:frozen',
      'log:trial:*',
    ]);
  });
});

await describeWith('What a release stored', findPostgres, (program) => {
  const stoppers: (() => Promise<void>)[] = [];
  const openKinds = new Set<string>();
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  let databases = 0;
  const hooks: unknown[] = [];
  const receiver = createServer((request, response) => {
    void json(request).then((body) => response.end(String(hooks.push(body))));
  });
  let hooksUrl: string;

  beforeAll(async () => {
    postgres = await startPostgres(program);
    stoppers.push(() => postgres.stop());
    await once(receiver.listen(0, '127.0.0.1'), 'listening');
    hooksUrl = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  });
  afterAll(async () => {
    for (const stop of stoppers.reverse()) await stop();
    receiver.close();
  });

  async function freshDatabase(): Promise<string> {
    const database = `fixture_${++databases}`;
    await withPostgres(postgres.url, (client) => client.query(`create database ${database}`));
    return postgres.url.replace(/\w+$/, database);
  }

  /** The broker stays empty. */
  async function load(fixture: Fixture): Promise<Places> {
    const [redis, vhost, blobStore] = await Promise.all([freshRedis(), freshVhost(), freshFolder()]);
    stoppers.push(() => redis.stop());
    const archiveUrl = await freshDatabase();
    await withPostgres(archiveUrl, (client) => client.query(fixture.read('archive.sql')));
    await loadRedis(redis.url, fixture.lines('redis.jsonl'));
    cpSync(join(fixture.folder, 'blobs'), blobStore, { recursive: true });
    return { amqpUrl: vhost.url, redisUrl: redis.url, archiveUrl, blobStore };
  }

  async function open(fixture: Fixture, places: Places, nowMs: number) {
    const fleet = new ShiftedFleet(places, { ...fixture.manifest.settings, MUSTER_WEBHOOK_ALLOW: hooksUrl });
    stoppers.push(() => fleet.stop());
    fleet.setTime(nowMs);
    await fleet.startCoordinator();
    return fleet;
  }

  describe.each(FIXTURES)('in $release', (fixture) => {
    const { recordedAtMs, namespaces } = fixture.manifest;
    const runs = fixture.lines<RecordedRun>('runs.jsonl');
    const readings = fixture.lines<Reading>('readings.jsonl');
    let places: Places;
    let fleet: ShiftedFleet;

    const read = async ({ namespace, id }: RecordedRun, rest = '') =>
      (await fleet.in(namespace).get(`/v1/runs/${id}${rest}`)).body;
    const about = ({ namespace, name }: RecordedRun) => `${name}, in ${namespace}`;

    async function expectChainsToHold() {
      const verdicts = await Promise.all(runs.map((run) => read(run, `/verify?head=${run.head}`)));
      runs.forEach((run, at) => expect.soft(verdicts[at], about(run)).toMatchObject({ intact: true }));
      return verdicts;
    }

    const emptied = () =>
      eventually(async () => {
        for (const namespace of namespaces) {
          const stale = await fleet.in(namespace).get('/v1/runs/stale');
          expect(stale.body.items, JSON.stringify(stale.body)).toEqual([]);
          const { body } = await fleet.in(namespace).get('/v1/status');
          expect(body).toMatchObject({ openRuns: 0, slots: 0, waiting: 0, leases: 0, reviews: 0 });
        }
      }, PATIENT);

    describe('at the moment of its recording', () => {
      beforeAll(async () => {
        places = await load(fixture);
        fleet = await open(fixture, places, recordedAtMs);
        for (const namespace of namespaces)
          for (const kind of await openNodeKindsIn(fleet.store.namespace(namespace))) openKinds.add(kind);
      });
      afterAll(async () => {
        // The recorded webhook leads nowhere.
        await fleet.in('crashed').apply(JSON.stringify({ kind: 'Webhook', name: 'closings', url: hooksUrl }));
        await fleet.stop();
      });

      it('reads as it did: runs, traces, lists, searches, files and tokens', async () => {
        for (const { namespace, path, token, status, body } of readings) {
          const answer = await fleet.in(namespace, token).get(path);
          expect.soft(answer, `${path} in ${namespace}`).toMatchObject({ status, body });
        }
      });

      it('has whole hash chains, in Redis and in the archive', async () => {
        const verdicts = await expectChainsToHold();
        const homes = verdicts.map(({ copies }) => copies.map(({ home }: any) => home).join());
        expect(new Set(homes)).toEqual(new Set(['redis', 'redis,archive', 'archive']));
      });

      it('has an archive that migrates to the very schema of a new one', async () => {
        const [old, fresh] = await Promise.all(
          [places.archiveUrl, await freshDatabase()].map(migratedSchemaOf),
        );
        expect(fresh).toContain('muster_runs is_erased boolean not null');
        expect(old, 'Change no migration that was released: add one.').toEqual(fresh);
      });

      it('has evidence whose seal holds', async () => {
        const { namespace, path } = readings.find((reading) => /evidence\/\d/.test(reading.path))!;
        const { body } = await fleet.in(namespace).get(path);
        expect(verifyEvidence(JSON.stringify(body))).toEqual(body);
      });
    });

    describe('after an upgrade of half an hour, with an empty broker', () => {
      async function send(namespace: string, nudge: Nudge) {
        if ('post' in nudge) {
          const { status, body } = await fleet.in(namespace).post(nudge.post, nudge.body);
          expect.soft(status, `${nudge.post}: ${JSON.stringify(body)}`).toBeLessThan(300);
          return;
        }
        const connection = await connect(places.amqpUrl);
        const channel = await connection.createConfirmChannel();
        channel.publish(EXCHANGES.replies, nudge.route, Buffer.from(JSON.stringify(nudge.reply)));
        await channel.waitForConfirms();
        await connection.close();
      }

      beforeAll(async () => {
        places.amqpUrl = (await freshVhost()).url;
        fleet = await open(fixture, places, recordedAtMs + UPGRADE_TAKES_MS);
        await fleet.startWatchdog();
        for (const namespace of namespaces) fleet.serve(namespace, agentsIn('after'));
      });
      afterAll(() => fleet.stop());

      it('finishes every open run as it should, with each chain going on from where it was', async () => {
        for (const { namespace, nudges } of runs) for (const nudge of nudges) await send(namespace, nudge);
        await emptied();
        for (const run of runs) expect.soft(await read(run), about(run)).toMatchObject(run.outcome);
        await expectChainsToHold();
        expect(fleet.errors).toEqual([]);
      });

      it('decrypts private runs', async () => {
        const secrets = runs.filter(({ revealed }) => revealed);
        expect(secrets).not.toEqual([]);
        for (const run of secrets) {
          const { body } = await fleet
            .in(run.namespace)
            .post(`/v1/runs/${run.id}/reveal`, { reason: 'To see.' });
          expect.soft(body, about(run)).toMatchObject({ run: run.revealed });
        }
      });

      it('sends the webhook that was owed, and fires the schedule', async () => {
        const { id } = runs.find(({ name }) => name === 'an unsent webhook')!;
        await eventually(async () => {
          expect(JSON.stringify(hooks)).toContain(id);
          const { body } = await fleet.in('default').get('/v1/schedules');
          expect(body.items[0].recent).toHaveLength(2);
        }, PATIENT);
      });

      it("holds an archived run's idempotency key", async () => {
        const run = runs.find(({ name }) => name === 'archived: a run with notes')!;
        const again = { agent: 'scribe', input: 'A text that is archived.', labels: { age: 'archived' } };
        const answer = await fleet
          .in(run.namespace)
          .post('/v1/runs', again, { 'idempotency-key': 'archived' });
        expect(answer.body.id).toBe(run.id);
      });
    });

    it('closes every run with a reason, when it is opened today, years late', async () => {
      fleet = await open(fixture, await load(fixture), Date.now());
      await fleet.startWatchdog();
      for (const namespace of namespaces) fleet.serve(namespace, agentsIn('after'));
      let late = runs.filter(({ isOpen }) => isOpen);
      expect(late).not.toEqual([]);
      await eventually(async () => {
        const views = await Promise.all(late.map((run) => read(run)));
        const ends = views.map(({ state, error }) => error?.code ?? state);
        late = late.filter((_, at) => !['ttl-expired', 'completed', 'broke'].includes(ends[at]));
        expect(late.map(about), ends.join()).toEqual([]);
      }, PATIENT);
      expect(fleet.errors).toEqual([]);
      await fleet.stop();
    });
  });

  it('has had an open node of every kind', () => {
    // A script closes in the decision that opens it.
    expect(
      nodeKinds().filter((kind) => !openKinds.has(kind)),
      RECORD_IT,
    ).toEqual(['script']);
  });
});
