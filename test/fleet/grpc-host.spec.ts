import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Metadata, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { MusterClient } from 'muster-bus';
import { eventually } from '../support/eventually.js';
import { type RealFleet, realFleet } from '../support/real-fleet.js';
import { freshFolder } from '../support/services.js';
import { AWKWARD, type Hosting, hosting, QUICK_HEARTBEAT } from './hosts.fixture.js';

const run = promisify(execFile);
const TOKEN = 'a-long-secret-token';
const LIMIT_BYTES = 5_000_000;
const SERVICE: any = loadSync('proto/muster/agent/v1/agent.proto')['muster.agent.v1.AgentService'];

const servers: Server[] = [];
const calls: any[] = [];
const callsOf = (id: string) => calls.filter(({ request }) => request.task.run === id);

/** Does as its input says, and else echoes it. A status is given only to a run's first two calls. */
function answer(call: any, done: (error: unknown, response?: object) => void): void {
  calls.push(call);
  const { inputJson, task } = call.request;
  const { response, code, pushback, letters, hangs } = JSON.parse(inputJson) ?? {};
  if (hangs) return;
  if (code && callsOf(task.run).length <= 2) {
    const metadata = new Metadata();
    if (pushback) metadata.set('grpc-retry-pushback-ms', pushback);
    done({ code, details: `No, ${call.metadata.get('authorization')[0]}.`, metadata });
  } else done(null, response ?? { outputJson: letters ? `"${'x'.repeat(letters)}"` : inputJson });
}

async function serve(credentials: ServerCredentials): Promise<string> {
  const server = new Server();
  servers.push(server);
  server.addService(SERVICE, { Run: answer });
  return `127.0.0.1:${await promisify(server.bindAsync.bind(server))('127.0.0.1:0', credentials)}`;
}

/** Signed by itself, so it is its own CA. */
async function identity(name: string) {
  const folder = await freshFolder();
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const form = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'.split(' ');
  const subject = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name}`];
  await run('openssl', [...form, ...subject, '-out', cert, '-keyout', key]);
  return { cert, key };
}

let fleet: RealFleet;
let hosts: Hosting;
beforeAll(async () => {
  fleet = await realFleet({ env: { MUSTER_MAX_PAYLOAD_BYTES: String(LIMIT_BYTES) } });
  const [server, client] = await Promise.all([identity('agents.test'), identity('gateway.test')]);
  const pair = [{ cert_chain: readFileSync(server.cert), private_key: readFileSync(server.key) }];
  const plain = await serve(ServerCredentials.createInsecure());
  const secure = await serve(ServerCredentials.createSsl(null, pair));
  const mutual = await serve(ServerCredentials.createSsl(readFileSync(client.cert), pair, true));
  const grpc = (address: unknown, more = {}) => ({ kind: 'Grpc', address, ...more });
  const tls = { ca: server.cert, serverName: 'agents.test' };
  const metadata = { authorization: { env: 'AGENT_TOKEN', prefix: 'Bearer ' }, 'x-team': 'risk' };
  const hosted = {
    plain: grpc({ env: 'AGENT_ADDRESS' }, { metadata }),
    stale: grpc(plain),
    secure: grpc(secure, { tls }),
    mutual: grpc(mutual, { tls: { ...tls, ...client } }),
    anonymous: grpc(mutual, { tls }),
    distrustful: grpc(secure, { tls: { ...tls, ca: client.cert } }),
    misnamed: grpc(secure, { tls: { ...tls, serverName: 'other.test' } }),
    downgraded: grpc(plain, { tls: true }),
  };
  hosts = await hosting(fleet, hosted, { env: { AGENT_ADDRESS: plain, AGENT_TOKEN: TOKEN } });
}, 120_000);
afterAll(async () => {
  await fleet.stop();
  for (const server of servers) server.forceShutdown();
});

it('publishes a .proto that passes buf', async () => {
  await expect(run('node_modules/.bin/buf', ['lint', 'proto'])).resolves.toMatchObject({ stdout: '' });
});

it('passes JSON unchanged, with the task, the clock, the trace and the deadline', async () => {
  const { id } = await hosts.startWith({ timeout: '10m' }, 'plain', AWKWARD);
  expect(JSON.stringify((await hosts.space.finish(id)).output.only)).toBe(JSON.stringify(AWKWARD));
  const [call] = callsOf(id);
  expect(call.request).toEqual({
    agent: 'plain',
    inputJson: JSON.stringify(AWKWARD),
    task: {
      id: expect.any(String),
      run: id,
      step: 'only',
      attempt: 1,
      idempotencyKey: expect.any(String),
      briefingJson: JSON.stringify({ authority: { chain: ['admin', 'plain'] } }),
    },
  });
  expect(call.metadata.getMap()).toMatchObject({
    authorization: `Bearer ${TOKEN}`,
    'x-team': 'risk',
    traceparent: expect.stringMatching(/^00-[\da-f]{32}-/),
    'muster-hlc': expect.stringMatching(/\d/),
    'muster-timeout-ms': '600000',
  });
  expect(Math.round((call.getDeadline() - Date.now()) / 300_000)).toBe(2);
});

it('makes a declaration of what is present, be it zero', async () => {
  const declared = async (fields: object) =>
    hosts.declarationOf((await hosts.run('plain', { response: { outputJson: '1', ...fields } })).id);
  expect(await declared({})).toBeUndefined();
  expect(await declared({ confidenceScore: 0 })).toEqual({ confidenceScore: 0 });
  expect(await declared({ sourceVersion: 'v7', expirationTimestamp: { seconds: 4e9, nanos: 25e7 } })).toEqual(
    {
      sourceVersion: 'v7',
      expirationTimestamp: '2096-10-02T07:06:40.250Z',
    },
  );
  expect(await declared({ expirationTimestamp: {} })).toEqual({
    expirationTimestamp: '1970-01-01T00:00:00.000Z',
  });
});

it('has its world model checked for drift, and a person asked since it cannot reload', async () => {
  const { space } = hosts;
  const client = new MusterClient({ url: space.url, token: fleet.processes.token, namespace: space.name });
  try {
    await client.apply('{ kind: Agent, name: stale, onDrift: reload }');
    await client.worlds.publish('tax', '2');
    const worldModel = { rules: 'kyc@3', sources: { tax: '1' } };
    const { id } = await client.start({
      agent: 'stale',
      input: { response: { outputJson: '1', worldModel } },
    });
    await eventually(async () =>
      expect((await client.reviews()).items).toMatchObject([{ reason: 'reload-failed' }]),
    );
    expect(await client.rewinds.snapshots(id)).toMatchObject([{ worldModel, counts: false }]);
  } finally {
    client.close();
  }
});

it('takes usage and a typed failure', async () => {
  const usage = { inputTokens: 3, outputTokens: 4, costUsd: 0.5 };
  const failure = { code: 'sanctioned', message: 'Listed.', retryable: false };
  expect(await hosts.run('plain', { response: { failure, usage } })).toMatchObject({
    attempts: 1,
    error: { code: 'sanctioned' },
    usage,
  });
  expect(await hosts.run('plain', { response: { failure: {} } })).toMatchObject({
    attempts: 2,
    error: { code: 'agent-error' },
  });
});

it.each([
  [{}, 'either an output or an error'],
  [{ outputJson: '{oops' }, 'output_json is not valid JSON'],
  [{ outputJson: '1', confidenceScore: 1.5 }, 'confidenceScore must be'],
  [{ outputJson: '1', expirationTimestamp: { seconds: 4e12 } }, 'years 1 to 9999'],
])('refuses the response %j', async (response, cause) => {
  expect(await hosts.run('plain', { response })).toMatchObject({
    attempts: 1,
    error: { code: 'invalid-reply', message: expect.stringContaining(cause) },
  });
});

it.each([
  ['INVALID_ARGUMENT', undefined, 1, 'grpc-invalid-argument'],
  ['UNAUTHENTICATED', '5', 1, 'grpc-unauthenticated'],
  ['INTERNAL', undefined, 2, 'grpc-internal'],
  ['UNAVAILABLE', undefined, 2, 'grpc-unavailable'],
  ['UNAVAILABLE', '-1', 1, 'grpc-unavailable'],
  ['DEADLINE_EXCEEDED', undefined, 2, 'timeout'],
] as const)('fails on %s with pushback %s after %d attempts', async (name, pushback, attempts, code) => {
  expect(await hosts.run('plain', { code: status[name], pushback })).toMatchObject({
    attempts,
    error: { code, message: expect.stringContaining(`${name}: No, Bearer $AGENT_TOKEN.`) },
  });
});

it('comes back later, at no cost in attempts, on a spent quota or a pushback', async () => {
  const inputs = [{ code: status.RESOURCE_EXHAUSTED }, { code: status.UNAVAILABLE, pushback: '5' }];
  for (const { id, state } of await Promise.all(inputs.map((input) => hosts.run('plain', input)))) {
    expect([state, ...callsOf(id).map(({ request }) => request.task.attempt)]).toEqual([
      'completed',
      1,
      1,
      1,
    ]);
  }
});

it("follows the payload limit, and doesn't take a message that is too large for a spent quota", async () => {
  expect((await hosts.run('plain', { letters: LIMIT_BYTES - 2 })).state).toBe('completed');
  // The second is within the fleet's limit, and over the server's default of 4 MiB.
  for (const input of [{ letters: LIMIT_BYTES + 100_000 }, 'x'.repeat(4_500_000)]) {
    const { attempts, error } = await hosts.run('plain', input);
    expect([attempts, error.code, error.message]).toEqual([
      1,
      'payload-too-large',
      expect.stringContaining('gRPC'),
    ]);
  }
});

it('cancels the call when the run is canceled', async () => {
  const { id } = await hosts.startWith(QUICK_HEARTBEAT, 'plain', { hangs: true });
  await eventually(() => expect(callsOf(id)).toMatchObject([{ cancelled: false }]));
  await hosts.space.post(`/v1/runs/${id}/cancel`, { reason: 'Enough.' });
  await eventually(() => expect(callsOf(id)[0].cancelled).toBe(true));
});

it('speaks TLS, with or without a certificate of its own, and only to the server that it expects', async () => {
  const agents = ['secure', 'mutual', 'anonymous', 'distrustful', 'misnamed', 'downgraded'];
  const runs = await Promise.all(agents.map((agent) => hosts.run(agent, 'hi')));
  expect(runs.map(({ output, error }) => output ?? error.code)).toEqual([
    'hi',
    'hi',
    ...Array<string>(4).fill('grpc-unavailable'),
  ]);
  for (const { error } of runs.slice(2)) expect(error.message).not.toMatch(/note:\s*$/);
});
