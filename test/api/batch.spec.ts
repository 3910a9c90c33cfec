import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { MusterClient } from '#sdk';
import { metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { expectProblem, type Fleet, NO_RUN, startFleet, TOKEN } from './fleet.fixture.js';

const LINES = { 'content-type': 'application/x-ndjson' };

let fleet: Fleet;
beforeAll(async () => (fleet = await startFleet()));
afterAll(() => fleet.stop());

const linesOf = (...items: unknown[]) =>
  items.map((item) => (typeof item === 'string' ? item : JSON.stringify(item))).join('\n');

/** The lines of the answer, as they come. */
async function* batch(body: string | Buffer, query = '', { url } = fleet.coordinator, signal?: AbortSignal) {
  const headers = { authorization: `Bearer ${TOKEN}`, ...LINES };
  const response = await fetch(`${url}/v1/runs/batch${query}`, { method: 'POST', headers, body, signal });
  expect(response.status).toBe(200);
  for await (const line of createInterface(Readable.fromWeb(response.body!))) yield JSON.parse(line);
}

async function inOrder(lines: AsyncIterable<any>) {
  const answers = [];
  for await (const line of lines) answers[line.index] = line;
  return answers;
}

test('each item is answered as it would be alone, and a bad one spoils no other', async () => {
  const keyed = { start: { agent: 'echo', input: 'é\n' }, idempotencyKey: 'once' };
  const body = linesOf(
    keyed,
    '{"start":',
    { start: { agent: 'ecko' } },
    { start: { agent: 'echo', inptu: 1 } },
    '{"start":{"agent":"echo","input":123456789012345678901234}}',
    { run: NO_RUN },
    { run: NO_RUN, start: {} },
    { ...keyed, start: { agent: 'echo', input: 'other' } },
    keyed,
  );
  const answers = await inOrder(batch(body, '?wait=30s'));
  expect(answers.map(({ run, problem }) => run?.output ?? `${problem.status} ${problem.code}`)).toEqual([
    'é\n',
    '400 malformed-json',
    '404 unknown-agent',
    '400 invalid-request',
    '400 unsafe-number',
    '404 not-found',
    '400 invalid-request',
    '409 idempotency-conflict',
    'é\n',
  ]);
  expect(answers[0].replayed).toBeUndefined();
  expect(answers[8]).toMatchObject({ replayed: true, run: { id: answers[0].run.id } });
});

test.each(['utf8', 'utf16le'] as const)(
  'a file in %s with a BOM, CRLF and blank lines is read',
  async (encoding) => {
    const text =
      '\ufeff{"start":{"agent":"echo","input":1}}\r\n\r\n {"start":{"agent":"echo","input":2}}\r\n';
    const answers = await inOrder(batch(Buffer.from(text, encoding)));
    expect(answers.map(({ run }) => run.input)).toEqual([1, 2]);
  },
);

test('a slow run holds back neither the answers nor the places of the others', async () => {
  const { coordinator } = fleet;
  const other = await fleet.addCoordinator();
  await other.ready();
  const slow = (await coordinator.post('/v1/runs', { agent: 'idle' })).body.id;
  const lines = batch(linesOf({ run: slow }, { start: { agent: 'echo', input: 7 } }), '?wait=1m');
  expect((await lines.next()).value).toMatchObject({ index: 1, run: { output: 7 } });
  await coordinator.holds('wait', 1);
  await other.post(`/v1/runs/${slow}/cancel`, {});
  expect(await inOrder(lines)).toMatchObject([{ run: { id: slow, state: 'canceled' } }]);
  await coordinator.holds('wait', 0);
  await other.stop();
});

test('runs are given as they stand when the time is up or the coordinator stops', async () => {
  const body = linesOf({ start: { agent: 'idle' } }, { start: { agent: 'idle' } });
  const open = { run: { state: expect.stringMatching(/submitted|working/) } };
  expect(await inOrder(batch(body, '?wait=20ms'))).toMatchObject([open, open]);

  const other = await fleet.addCoordinator();
  await other.ready();
  const answers = inOrder(batch(body, '?wait=1m', other));
  await other.holds('wait', 2);
  await other.stop();
  expect(await answers).toMatchObject([open, open]);
});

test('a client that leaves frees its places', async () => {
  const leaving = new AbortController();
  const body = linesOf({ start: { agent: 'idle' } }, { start: { agent: 'idle' } });
  const answers = inOrder(batch(body, '?wait=1m', fleet.coordinator, leaving.signal));
  await fleet.coordinator.holds('wait', 2);
  leaving.abort();
  await expect(answers).rejects.toMatchObject({ name: 'AbortError' });
  await fleet.coordinator.holds('wait', 0);
});

test('what is wrong with the whole batch is refused whole, and starts nothing', async () => {
  const space = fleet.in('whole');
  await space.apply('{ kind: Agent, name: idle }');
  const item = '{"start":{"agent":"idle"}}\n';
  const post = (body: string, headers = {}) => space.post('/v1/runs/batch', body, { ...LINES, ...headers });
  expectProblem(await post(item.repeat(1001)), 422, 'limit-exceeded', 'more than 1000 lines');
  expectProblem(await post(item, { 'idempotency-key': 'k' }), 400, 'invalid-request', 'each item');
  expectProblem(await post(item, { 'content-type': 'application/json' }), 415, 'unsupported-media-type');
  expect((await space.get('/v1/runs')).body.items).toEqual([]);
});

test("the client sends one turn's calls together, and each gets its own run or error", async () => {
  await fleet
    .in('narrow')
    .apply(
      '[{ kind: Agent, name: idle }, { kind: Workflow, name: few, maxOpenRuns: 2, steps: { a: { agent: idle } } }]',
    );
  const client = new MusterClient({ url: fleet.coordinator.url, token: TOKEN, namespace: 'narrow' });
  const batches = async () =>
    metric(await fleet.coordinator.metrics(), 'muster_http_requests_total', {
      route: '/v1/runs/batch',
      status: '200',
    });
  const before = (await batches()) ?? 0;

  const input = { n: 0 };
  const starts = [1, 2, 3].map((n) => client.start({ workflow: 'few', input: Object.assign(input, { n }) }));
  expect(await Promise.allSettled(starts)).toMatchObject([
    { value: { input: { n: 1 } } },
    { value: { input: { n: 2 } } },
    {
      reason: {
        name: 'MusterError',
        code: 'ceiling-reached',
        status: 429,
        details: { limit: 2, retryAfterMs: 1000 },
      },
    },
  ]);
  const ids = (await Promise.all(starts.slice(0, 2))).map(({ id }) => id);
  expect((await Promise.all(ids.map((id) => client.run(id)))).map(({ id }) => id)).toEqual(ids);
  await eventually(async () => expect(await batches()).toBe(before + 2));
  client.close();
});
