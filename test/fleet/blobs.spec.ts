import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { MusterClient } from '#sdk';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { agents, never, type RealFleet, realFleet } from '../support/real-fleet.js';
import { findRclone, startS3 } from '../support/s3.js';
import { freshFolder } from '../support/services.js';

const MB = 1_000_000;
const DEFINITIONS = `${agents('append', 'page', 'count', 'stuck')}
kind: Workflow
name: twice
steps:
  first: { agent: append }
  second: { agent: append, input: "\${{ steps.first.output }}" }
output: \${{ steps.second.output }}
---
kind: Workflow
name: book
steps:
  pages: { agent: page, forEach: "\${{ input }}", input: "\${{ item }}" }
  length: { agent: count, input: { pages: "\${{ steps.pages.output }}" } }
`;

const HANDLERS = {
  async append(file: any, task: any) {
    async function* longer() {
      yield* await task.blobs.read(file);
      yield '!';
    }
    return task.blobs.write(longer());
  },
  page: () => 'x'.repeat(150_000),
  count: ({ pages }: any) => pages.join('').length,
  stuck: never,
};

let fleet: RealFleet;
let folder: string;
let space: Awaited<ReturnType<RealFleet['namespace']>>;
let client: MusterClient;

beforeAll(async () => {
  folder = await freshFolder();
  fleet = await realFleet({ env: { MUSTER_BLOB_STORE: folder, MUSTER_MAX_BLOB_BYTES: '256MiB' } });
  space = await fleet.namespace(DEFINITIONS);
  await space.serve(HANDLERS);
  client = new MusterClient({ url: space.url, token: fleet.processes.token, namespace: space.name });
});
afterAll(() => fleet.stop());

const finish = async (request: object) => space.closed((await space.post('/v1/runs', request)).body.id);

it('passes a 200 MB file through two agents, and never holds it whole', async () => {
  const status = `/proc/${fleet.coordinators[0]!.pid}/status`;
  const peakBytes = () =>
    existsSync(status) ? 1024 * Number(/VmHWM:\s+(\d+)/.exec(readFileSync(status, 'utf8'))![1]) : 0;
  const before = peakBytes();
  const [sent, received] = [createHash('sha256'), createHash('sha256')];
  async function* file() {
    const block = randomBytes(MB);
    for (let index = 0; index < 200; index++) {
      sent.update(block);
      yield block;
    }
  }
  const input = await client.blobs.write(file());
  const { output } = await finish({ workflow: 'twice', input });
  for await (const chunk of await client.blobs.read(output)) received.update(chunk);

  const sha256 = sent.update('!!').digest('hex');
  expect([output.size, output.sha256, received.digest('hex')]).toEqual([200 * MB + 2, sha256, sha256]);
  expect(peakBytes() - before).toBeLessThan(150 * MB);
});

it('joins thirty results of 150 kB, and gives them to the next step', async () => {
  const { output } = await finish({
    workflow: 'book',
    input: Array.from({ length: 30 }, (_, index) => index),
  });
  expect([output.pages.length, output.length]).toEqual([30, 30 * 150_000]);
});

it("opens blobs to an attempt's ticket alone, and only while the attempt lasts", async () => {
  const { $blob } = await client.blobs.write('a file');
  const run = (await space.post('/v1/runs', { agent: 'stuck' })).body.id;
  const { url, token } = await eventually(() => space.callsTo('stuck')[0]!.task.blobs.address());
  const statusWith = async (bearer: string, at = `${url}/${$blob}`) =>
    (await fetch(at, { headers: { authorization: `Bearer ${bearer}` } })).status;
  expect([await statusWith(token), await statusWith('0'.repeat(32))]).toEqual([200, 401]);
  expect(await statusWith(token, `${space.url}/v1/blobs/${$blob}`)).toBe(401);
  expect(JSON.stringify(await space.events(run))).not.toContain(token);
  await space.post(`/v1/runs/${run}/cancel`, { reason: 'Enough.' });
  expect(await statusWith(token)).toBe(401);
});

it("tells of a blob that is missing, or another namespace's", async () => {
  const stranger = new MusterClient({ url: space.url, token: fleet.processes.token, namespace: 'other' });
  const input = await stranger.blobs.write('theirs');
  await expect(client.blobs.read(input)).rejects.toMatchObject({ code: 'not-found', status: 404 });
  expect(await finish({ agent: 'append', input })).toMatchObject({
    error: { code: 'blob-not-found' },
    steps: { append: { attempts: 1 } },
  });
  expect(await text(await stranger.blobs.read(input))).toBe('theirs');
});

it("keeps nothing of an upload whose source fails, and gives the source's error", async () => {
  const stored = () => readdirSync(join(folder, space.name)).length;
  const before = stored();
  async function* failing() {
    yield randomBytes(MB);
    await eventually(() => expect(stored()).toBe(before + 1));
    throw new Error('The disk is gone.');
  }
  await expect(client.blobs.write(failing())).rejects.toThrow('The disk is gone.');
  await eventually(() => expect(stored()).toBe(before));
});

await describeWith('blobs in S3', findRclone, ({ file }) => {
  it('stores a file in parts, refuses one that is too large, and tells of an outage', async () => {
    const s3 = await startS3(file);
    const env = { ...s3.env, MUSTER_MAX_BLOB_BYTES: '12MiB' };
    const { url } = await (await fleet.processes.coordinator(env)).ready();
    const { blobs } = new MusterClient({ url, token: fleet.processes.token, namespace: 'in-s3' });
    const bytes = randomBytes(12 * MB);
    const blob = await blobs.write(bytes);
    expect((await buffer(await blobs.read(blob))).equals(bytes)).toBe(true);
    expect(await text(await blobs.read(await blobs.write('')))).toBe('');
    await expect(blobs.write(Buffer.concat([bytes, bytes]))).rejects.toMatchObject({ status: 413 });
    expect(readdirSync(join(s3.folder, 'in-s3'))).toHaveLength(2);
    await s3.stop();
    await expect(blobs.read(blob)).rejects.toMatchObject({ code: 'unavailable' });
  });
});
