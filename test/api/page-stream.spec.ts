import { Redis } from 'ioredis';
import { EventSource } from 'eventsource';
import { startGateway } from '#agent-gateway';
import { silentLogger } from '#contracts';
import { defineAgent, MusterClient } from '#sdk';
import { readSettings, type Service } from '#service';
import { api } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { startProxy } from '../support/proxy.js';
import { expectProblem, type Fleet, NO_RUN, startFleet, TOKEN } from './fleet.fixture.js';

const ORIGIN = 'https://shop.example';

const flaky = defineAgent({
  name: 'flaky',
  async run(_input, task) {
    task.progress(`try ${task.attempt}`);
    if (task.attempt === 1) throw new Error('Not yet.');
  },
});

let fleet: Fleet;
let http: Fleet['coordinator'];
let client: MusterClient;
let gateway: Service;
const logged: unknown[] = [];
const note = (...line: unknown[]) => void logged.push(line);

async function replica(env = {}) {
  const logger = { ...silentLogger, debug: note, info: note, warn: note, error: note };
  const coordinator = await fleet.addCoordinator({ MUSTER_CORS_ORIGINS: ORIGIN, ...env }, { logger });
  await coordinator.ready();
  return coordinator;
}

beforeAll(async () => {
  fleet = await startFleet();
  http = await replica();
  await http.apply('{ kind: Agent, name: flaky, retry: { backoff: 1ms } }');
  const settings = readSettings('gateway', { MUSTER_AMQP_URL: fleet.amqpUrl, MUSTER_PORT: '0' });
  gateway = await startGateway({ settings, agents: [flaky], logger: silentLogger });
  client = new MusterClient({ url: http.url, token: TOKEN });
}, 120_000);

afterAll(async () => {
  client.close();
  await gateway.stop();
  await fleet.stop();
});

/** Like a careless page, it never closes its source. `route` stands for a load balancer. */
function page(url: string, route = (asked: string) => asked) {
  const source = new EventSource(url, { fetch: (asked, init) => fetch(route(String(asked)), init) });
  const seen: any[] = [];
  for (const event of ['message', 'restart', 'gap', 'closed'])
    source.addEventListener(event, ({ data }) => seen.push({ event, ...JSON.parse(data) }));
  const gaveUp = new Promise<number | undefined>((resolve) =>
    source.addEventListener('error', ({ code }) => source.readyState === source.CLOSED && resolve(code)),
  );
  return {
    seen,
    gaveUp,
    close: () => source.close(),
    has: (count: number) => eventually(() => expect(seen).toHaveLength(count)),
  };
}

const paused = async () => (await http.start({ workflow: 'paused' })).id;

test('a page resumes on another replica with nothing lost, hears the run close, and stays away', async () => {
  const leaving = await replica({ MUSTER_TOKEN: 'another-token-than-the-issuers' });
  const run = await paused();
  const { url } = await client.streamToken(run);
  let target = leaving.url;
  const { seen, has, gaveUp } = page(url, (asked) => asked.replace(http.url, target));
  await has(1);
  await leaving.stop();
  await http.post(`/v1/runs/${run}/signals/go`);
  await http.finish(run);
  target = http.url;
  expect(await gaveUp).toBe(204);
  expect(seen).toMatchObject([
    { event: 'message', seq: 1, node: 'first', data: { said: 'two\nlines' } },
    { event: 'message', seq: 2, node: 'second' },
    { event: 'closed', state: 'completed' },
  ]);
}, 30_000);

test('a marker stands between the reports of two attempts, for pages alone', async () => {
  const { id } = await http.finish((await http.start({ agent: 'flaky' })).id);
  const { seen, has, close } = page((await client.streamToken(id)).url);
  await has(4);
  close();
  expect(seen).toMatchObject([
    { event: 'message', data: 'try 1' },
    { event: 'restart', node: '', attempt: 2 },
    { event: 'message', data: 'try 2' },
    { event: 'closed' },
  ]);
  const reports = [];
  for await (const { data } of client.followProgress(id)) reports.push(data);
  expect(reports).toEqual(['try 1', 'try 2']);
});

test('reports that have expired are told as a gap, and hide none that follow', async () => {
  const run = await paused();
  const { url } = await client.streamToken(run);
  const early = page(url);
  await early.has(1);
  const redis = new Redis(fleet.redisUrl);
  expect(await redis.del(await redis.keys(`*progress:${run}`))).toBe(1);
  redis.disconnect();
  await http.post(`/v1/runs/${run}/signals/go`);
  await early.has(3);
  const late = page(url);
  await late.has(3);
  for (const one of [early, late]) one.close();
  expect(early.seen.map(({ event }) => event)).toEqual(['message', 'message', 'closed']);
  expect(late.seen).toMatchObject([
    { event: 'gap', missed: 1 },
    { seq: 2, node: 'second' },
    { event: 'closed' },
  ]);
});

test("a token opens its run's progress and nothing else, and is written nowhere", async () => {
  const [run, other] = [await paused(), await paused()];
  const { token } = await client.streamToken(run);
  const longer = token.replace(/\.(\d+)\./, (_all, expiry) => `.${Number(expiry) + 1}.`);
  const paths = [
    `${other}/stream?token=${token}`,
    `${NO_RUN}/stream?token=${token}`,
    `${run}/events?token=${token}`,
    `${run}?token=${token}`,
    `${run}/stream?token=${longer}`,
    `${run}/stream?token=${token.replace('default', 'other')}`,
    `${run}/stream?token=${token}&token=${token}`,
    `${run}/stream?token=${TOKEN}`,
  ];
  const answers = await Promise.all(paths.map((path) => fetch(`${http.url}/v1/runs/${path}`)));
  expect(answers.map(({ status }) => status)).toEqual(paths.map(() => 401));
  expect((await api(http.url, token).get(`/v1/runs/${run}/stream`)).status).toBe(401);

  const record = await eventually(async () => {
    const { body } = await http.get('/v1/fleet/actions');
    expect(JSON.stringify(body)).toContain('bad-token');
    return body;
  });
  const written = [logged, record, await http.metrics(), await Promise.all(answers.map((one) => one.text()))];
  expect(JSON.stringify(written)).not.toContain(token.slice(-43));
});

test('a token ends with its time, and with the API token that asked for it', async () => {
  const { body: shop } = await http.post('/v1/tokens', { name: 'shop', roles: ['submitter'], ttl: '5m' });
  const asShop = api(http.url, shop.token);
  const { id } = await asShop.start({ workflow: 'paused' });
  expectProblem(await asShop.post(`/v1/runs/${await paused()}/stream-token`), 404, 'not-found');
  expectProblem(
    await asShop.post(`/v1/runs/${id}/stream-token`, { ttl: '2h' }),
    400,
    'invalid-request',
    '1h',
  );
  const { body: given } = await asShop.post(`/v1/runs/${id}/stream-token`);
  expect(given.expiresAt).toBe(shop.expiresAt);

  const [revoked, brief] = [page(given.url), page((await client.streamToken(id, { ttl: '300ms' })).url)];
  await revoked.has(1);
  await client.tokens.revoke(shop.id);
  expect(await Promise.all([revoked.gaveUp, brief.gaveUp])).toEqual([401, 401]);
}, 30_000);

test('only listed origins are answered, and only on this route', async () => {
  const { id } = await http.finish((await http.start({ agent: 'echo' })).id);
  const { url } = await client.streamToken(id);
  const ask = async (target: string, origin: string, init: { method?: string; headers?: object } = {}) => {
    const answer = await fetch(target, { ...init, headers: { origin, ...init.headers } });
    await answer.text();
    return [answer.status, answer.headers.get('access-control-allow-origin')];
  };
  expect(await ask(url, ORIGIN)).toEqual([200, ORIGIN]);
  expect(await ask(url, ORIGIN, { method: 'OPTIONS' })).toEqual([204, ORIGIN]);
  expect(await ask(`${url}x`, ORIGIN)).toEqual([401, ORIGIN]);
  expect(await ask(url, `${ORIGIN}.test`)).toEqual([403, null]);
  expect(await ask(url.replace(http.url, fleet.coordinator.url), ORIGIN)).toEqual([403, null]);
  const headers = { authorization: `Bearer ${TOKEN}` };
  expect(await ask(`${http.url}/v1/runs/${id}`, ORIGIN, { headers })).toEqual([200, null]);
});

test('a coordinator that cannot reach Redis asks a page to come back, where others get a 503', async () => {
  const run = await paused();
  const { url } = await client.streamToken(run);
  const link = await startProxy(fleet.redisUrl);
  const cutOff = await replica({ MUSTER_REDIS_URL: link.url });
  await link.close();
  const [asPage, asClient] = await Promise.all([
    fetch(url.replace(http.url, cutOff.url)),
    cutOff.get(`/v1/runs/${run}/stream`),
  ]);
  expect([asPage.status, await asPage.text(), asClient.status]).toEqual([200, 'retry: 1000\n\n', 503]);
}, 30_000);
