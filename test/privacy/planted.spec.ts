import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { connect } from 'amqplib';
import { CLI } from '../cli/cli.fixture.js';
import { mockEmbeddings } from '../support/embeddings.js';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { findPostgres, startPostgres } from '../support/postgres.js';
import { api, metric } from '../support/process-fleet.js';
import { type RealFleet, realFleet } from '../support/real-fleet.js';
import { dumpArchive, PLACES, type Scene } from './places.fixture.js';

const PLANTED = 'planted-7f3a@example.org';
const SUBJECT = 'subject-51c9';
/** Passes through a plain run, to show that the search finds what is there. */
const CONTROL = 'control-2b8e';

const definitions = (webhookUrl: string) => `
kind: Contract
name: greet
version: 1.0.0
sensitive: [input.email]
---
{ kind: Agent, name: parrot, serves: [greet@1], retrospective: true }
---
{ kind: Agent, name: reader, mailbox: true }
---
{ kind: Agent, name: refuser, retry: { attempts: 1 } }
---
{ kind: Workflow, name: greet-all, steps: { note: { script: "\${{ input }}" } } }
---
{ kind: Subscription, name: greeter, topic: people.seen, workflow: greet-all }
---
{ kind: Webhook, name: all, url: "${webhookUrl}", events: [run-closed, review-opened] }
---
{ kind: Workflow, name: inner, steps: { refuse: { agent: refuser } } }
---
kind: Workflow
name: onboard
subject: \${{ input.id }}
steps:
  greet:
    agent: parrot
    input: { email: "\${{ input.customer.email }}" }
    retry: { backoff: 10ms }
    fairnessKey: \${{ input.customer.email }}
    affinity: \${{ input.customer.email }}
    thread: \${{ input.customer.email.split('@')[0] }}
  check: { review: { actual: "\${{ steps.greet.output }}" } }
  pass: { workflow: inner, input: "\${{ steps.check.output }}", onFailure: escalate }`;

const finding = findPostgres();
const postgres = await finding.then(startPostgres, () => undefined);
const embeddings = await mockEmbeddings();

let fleet: RealFleet;
let scene: Scene;
let run: string;
const webhooks: string[] = [];
const receiver = createServer((request, response) => {
  void text(request).then((body) => response.end(String(webhooks.push(body))));
});

const cli = async (env: object, ...args: string[]) =>
  (await promisify(execFile)(process.execPath, [CLI, ...args], { env: { ...process.env, ...env } })).stdout;

beforeAll(async () => {
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const env = {
    MUSTER_ENCRYPTION_KEYS: (await cli({}, 'keys', 'generate')).trim(),
    MUSTER_LOG_LEVEL: 'debug',
    MUSTER_WEBHOOK_SECRET: 'secret',
    MUSTER_WEBHOOK_ALLOW: 'loopback',
    MUSTER_ARCHIVE_URL: postgres?.url ?? '',
    MUSTER_EMBEDDINGS_URL: embeddings.url,
  };
  fleet = await realFleet({ env });
  const http = await fleet.namespace(
    definitions(`http://127.0.0.1:${(receiver.address() as AddressInfo).port}`),
    'default',
  );
  const gateway = await fleet.processes.gateway('test/privacy/agents');
  const decide = async (decision: object) => {
    const [review] = await eventually(async () => {
      const { items } = await http.read(`/v1/reviews?run=${run}`);
      expect(items).toHaveLength(1);
      return items;
    });
    webhooks.push(JSON.stringify(review));
    expect((await http.post(`/v1/reviews/${review.id}/decision`, decision)).status).toBe(200);
  };

  const input = { id: SUBJECT, customer: { email: PLANTED } };
  run = (await http.start({ workflow: 'onboard', input }, { 'idempotency-key': 'once' })).id;
  await decide({ verdict: 'approve' });
  await decide({ verdict: 'reject', reason: `${PLANTED} is unknown.` });
  const canceled = await http.start({ workflow: 'onboard', input, delay: '1h' });
  await http.post(`/v1/runs/${canceled.id}/cancel`, { reason: `${PLANTED} asked for it.` });
  await http.start({ workflow: 'onboard', input, delay: '1h' });
  await http.finish((await http.start({ agent: 'reader' })).id);
  await http.finish((await http.start({ agent: 'refuser', input: CONTROL })).id);
  await publishReply({ type: 'result', id: `default.${run}.5`, token: 'wrong', output: PLANTED });
  await eventually(async () => expect(await http.read('/v1/status')).toMatchObject({ parked: 1, outbox: 0 }));

  scene = {
    http,
    webhooks,
    redisUrl: fleet.redis.url,
    services: [...fleet.coordinators, ...fleet.watchdogs, gateway],
    runs: (await http.read('/v1/runs')).items.map(({ id }: any) => id).reverse(),
    cli: (...args) => cli({ MUSTER_URL: http.url, MUSTER_TOKEN: fleet.processes.token }, ...args),
  };
}, 180_000);

afterAll(async () => {
  receiver.close();
  embeddings.close();
  await fleet.stop();
  await postgres?.stop();
});

async function publishReply(reply: object) {
  const connection = await connect(fleet.amqpUrl);
  const channel = await connection.createConfirmChannel();
  channel.publish('muster.replies', 'nowhere', Buffer.from(JSON.stringify(reply)));
  await channel.waitForConfirms();
  await connection.close();
}

/** The texts around each find, so that a failure says where it is. */
const finds = (all: string, wanted: string) =>
  all
    .split(wanted)
    .slice(0, -1)
    .map((before) => before.slice(-150));

it.each(Object.keys(PLACES))(
  'keeps the planted value and its subject out of %s',
  async (place) => {
    const found = await PLACES[place]!(scene);
    expect(found.length).toBeGreaterThan(100);
    expect(finds(found, PLANTED.split('@')[0]!)).toEqual([]);
    if (/Redis|logs/.test(place)) expect(finds(found, SUBJECT)).toEqual([]);
    if (/Redis|logs|API|webhooks/.test(place)) expect(found).toContain(CONTROL);
  },
  30_000,
);

await describeWith(
  'with an archive',
  () => finding,
  () => {
    it('keeps them out of its tables, and from the embeddings endpoint', async () => {
      const tables = await eventually(async () => {
        const dump = await dumpArchive(postgres!.url);
        expect(dump.runs.map((row) => row.run)).toContain(run);
        expect(dump.passages.map(({ text }) => text).join()).toContain(CONTROL);
        expect(dump.embeddings).toHaveLength(dump.passages.length);
        return dump;
      });
      expect(tables.passages.filter((row) => row.run === run)).not.toEqual([]);
      for (const found of [tables, embeddings.requests].map((place) => JSON.stringify(place))) {
        // The index splits both at their hyphens.
        expect([...finds(found, 'planted'), ...finds(found, SUBJECT), ...finds(found, "':51c9'")]).toEqual(
          [],
        );
        expect(found).toContain(CONTROL);
      }
      expect((await scene.http.get('/v1/runs/search?text=planted')).body.items).toEqual([]);
    });
  },
);

it('did pass it through all those ways, as a reveal shows', async () => {
  const { events } = JSON.parse(await scene.cli('reveal', run, '--reason', 'A complaint.', '--json'));
  const types = events.items
    .filter((event: any) => JSON.stringify(event).includes(PLANTED))
    .map(({ type }: any) => type);
  expect(types).toEqual(
    expect.arrayContaining([
      'task-checkpointed',
      'task-called',
      'note-added',
      'tool-called',
      'trace-read',
      'task-failed',
      'step-closed',
      'review-decided',
      'run-closed',
    ]),
  );
  expect((await scene.http.get(`/v1/runs/${run}/stream`)).body).toContain('"data":"[sensitive]"');
  const [{ id: reading }] = (await scene.http.get('/v1/runs?agent=reader')).body.items;
  const [{ id: parked }] = (await scene.http.get('/v1/parked')).body.items;
  for (const path of [`/v1/runs/${reading}/reveal`, `/v1/parked/${parked}/reveal`]) {
    expect((await scene.http.post(path, {})).body.code).toBe('reason-required');
    expect(JSON.stringify((await scene.http.post(path, { reason: 'A test.' })).body)).toContain(PLANTED);
  }
}, 30_000);

it('lets a reviewer reveal and not erase, and a viewer do neither', async () => {
  const tries = async (role: string) => {
    const { body } = await scene.http.post('/v1/tokens', {
      name: role,
      roles: [role],
      namespaces: ['default'],
    });
    const { post } = api(scene.http.url, body.token);
    const answers = [
      post(`/v1/runs/${run}/reveal`, { reason: 'A test.' }),
      post('/v1/erasures', { subject: SUBJECT }),
    ];
    return (await Promise.all(answers)).map(({ status }) => status);
  };
  expect([await tries('viewer'), await tries('reviewer')]).toEqual([
    [403, 403],
    [200, 403],
  ]);
});

it('erases the subject, counts that, and still prints the trace', async () => {
  expect(JSON.parse(await scene.cli('erase', SUBJECT, '--json'))).toEqual({
    runs: 4,
    canceled: 1,
    parkedMessages: 1,
  });
  const [trace, keys] = await Promise.all([scene.cli('trace', run), scene.cli('keys', 'rotate')]);
  expect(trace).toMatch(/\[erased\][^]*revealed by admin[^]*erased by admin/);
  expect(await scene.cli('trace', run, '--verify')).toMatch(/^In Redis: intact/);
  await expect(scene.cli('trace', run, '--head', '1:other')).rejects.toMatchObject({ code: 1 });
  expect(keys).toContain('wraps new keys');
  expect(metric(await scene.http.metrics(), 'muster_private_runs_total', { change: 'erased' })).toBe(4);
}, 30_000);
