import { connect } from 'amqplib';
import { api } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { expectProblem, type Fleet, NO_RUN, rawRequest, startFleet, TOKEN } from './fleet.fixture.js';

let fleet: Fleet;
let http: Fleet['coordinator'];
beforeAll(async () => {
  fleet = await startFleet();
  http = fleet.coordinator;
}, 120_000);
afterAll(() => fleet.stop());

const idsOf = (items: any[]) => items.map(({ id }) => id);

async function emptyNamespace(name: string) {
  const client = fleet.in(name);
  await client.apply('{ kind: Agent, name: idle }');
  return client;
}

async function walk(client: ReturnType<typeof api>, path: string) {
  const pages: any[][] = [];
  for (let after = ''; ;) {
    const { status, body } = await client.get(path + after);
    expect(status).toBe(200);
    pages.push(body.items);
    if (body.next === null) return pages;
    after = `&after=${encodeURIComponent(body.next)}`;
  }
}

describe('the token', () => {
  test.each([undefined, `Bearer ${TOKEN}x`, `Bearer ${TOKEN.slice(1)}`, `Basic ${TOKEN}`, TOKEN, 'Bearer'])(
    'is not %s',
    async (authorization) => {
      const answer = await api(http.url).get('/v1/status', authorization ? { authorization } : {});
      expectProblem(answer, 401, 'unauthorized');
      expect(answer.headers.get('www-authenticate')).toMatch(/^Bearer /);
    },
  );

  test('is needed however the path is spelt, and for routes that do not exist', async () => {
    for (const path of ['/%761/status', '/v1/nothing', '/healthz/x', '/index.html']) {
      expectProblem(await api(http.url).get(path), 401, 'unauthorized');
    }
  });

  test('is checked before the body has come', async () => {
    const { outgoing, answer } = rawRequest(http.url, 'POST', '/v1/runs', {
      authorization: 'Bearer wrong',
      'content-length': 1000,
    });
    outgoing.flushHeaders();
    expectProblem(await answer, 401, 'unauthorized');
    outgoing.destroy();
  });

  test('takes its scheme in any case, and is not needed for health or metrics', async () => {
    expect((await http.get('/v1/status', { authorization: `bearer ${TOKEN}` })).status).toBe(200);
    for (const path of ['/healthz', '/readyz', '/metrics'])
      expect((await api(http.url).get(path)).status).toBe(200);
  });
});

describe('definitions', () => {
  test('are applied, applied again, listed and removed', async () => {
    const client = await emptyNamespace('defining');
    const schedule = '{ kind: Schedule, name: yearly, cron: "0 0 1 1 *", agent: idle }';
    expect(await client.apply(schedule)).toEqual([{ kind: 'Schedule', name: 'yearly', change: 'created' }]);
    expect(await client.apply(schedule)).toMatchObject([{ change: 'unchanged' }]);
    expect((await client.get('/v1/schedules')).body.items).toMatchObject([
      { name: 'yearly', nextAt: expect.stringContaining('-01-01T00:00') },
    ]);
    expect(await walk(client, '/v1/definitions?limit=1')).toEqual([
      [{ kind: 'Agent', name: 'idle' }],
      [{ kind: 'Schedule', name: 'yearly' }],
    ]);

    expect(await client.delete('/v1/definitions/schedule/yearly')).toMatchObject({
      status: 204,
      body: undefined,
    });
    expect((await client.get('/v1/schedules')).body).toEqual({ items: [], next: null });
    expectProblem(await client.delete('/v1/definitions/schedule/yearly'), 404, 'not-found', 'yearly');
    expectProblem(await client.delete('/v1/definitions/agent/idle'), 400, 'invalid-request', '"agent"');
  });
});

describe('runs', () => {
  test('start, and are found at their Location with their tasks and events', async () => {
    const traceId = 'ab'.repeat(16);
    const started = await http.post(
      '/v1/runs',
      { agent: 'echo', input: { a: 1 } },
      { traceparent: `00-${traceId}-${'c'.repeat(16)}-01` },
    );
    const path = `/v1/runs/${started.body.id}`;
    expect([started.status, started.headers.get('location')]).toEqual([201, path]);

    const run = await http.finish(started.body.id);
    expect(run).toMatchObject({ state: 'completed', output: { a: 1 } });
    expect((await http.get(path)).body).toEqual(run);
    expect((await http.get(`${path}/tasks`)).body).toMatchObject({
      items: [{ agent: 'echo', attempts: [{ outcome: 'completed' }] }],
      next: null,
    });
    const { items } = (await http.get(`${path}/events`)).body;
    expect(items[0]).toMatchObject({ seq: 1, type: 'run-submitted', actor: 'admin', data: { traceId } });
    expect(items.at(-1).type).toBe('run-closed');
    expect((await walk(http, `${path}/events?limit=2`)).flat()).toEqual(items);
  });

  test('start and wait in one call, whose wait may be of any length', async () => {
    const answer = await http.post('/v1/runs?wait=7d', { agent: 'echo', input: 5 }, { traceparent: 'junk' });
    expect(answer).toMatchObject({ status: 201, body: { state: 'completed', output: 5 } });
  });

  test('are answered as they stand when the wait is up', async () => {
    const { id } = await http.start({ agent: 'idle' });
    expect(await http.get(`/v1/runs/${id}?wait=20ms`)).toMatchObject({
      status: 200,
      body: { state: 'submitted' },
    });
  });

  test('are canceled with a reason or with no body, and again', async () => {
    const [one, other] = await Promise.all([http.start({ agent: 'idle' }), http.start({ agent: 'idle' })]);
    const canceled = await http.post(`/v1/runs/${one.id}/cancel`, { reason: 'Not needed.' });
    expect(canceled).toMatchObject({
      status: 200,
      body: { state: 'canceled', error: { message: 'Not needed.' } },
    });
    expect((await http.post(`/v1/runs/${one.id}/cancel`)).body).toEqual(canceled.body);
    expect((await http.post(`/v1/runs/${other.id}/cancel`, '')).body.state).toBe('canceled');
  });

  test.each([
    [{ ok: [] }, { ok: [] }],
    [false, false],
    [undefined, null],
  ])('take the signal %j', async (body, output) => {
    const { id } = await http.start({ workflow: 'paused' });
    expect((await http.post(`/v1/runs/${id}/signals/go`, body)).status).toBe(200);
    expect(await http.finish(id)).toMatchObject({ state: 'completed', output });
    expectProblem(await http.post(`/v1/runs/${id}/signals/go`), 409, 'run-closed');
  });

  test('are listed in pages, filtered, explained when stale, and canceled in bulk', async () => {
    const client = await emptyNamespace('listing');
    const ids: string[] = [];
    for (const fairnessKey of ['a', 'ü &', 'a', 'ü &', 'a'])
      ids.push((await client.start({ agent: 'idle', fairnessKey })).id);

    const pages = await walk(client, '/v1/runs?limit=2');
    expect(pages.map((page) => page.length)).toEqual([2, 2, 1]);
    expect(idsOf(pages.flat()).sort()).toEqual(ids.toSorted());
    const times = pages.flat().map(({ createdAt }) => createdAt);
    expect(times).toEqual(times.toSorted().reverse());
    const keyed = await client.get(`/v1/runs?agent=idle&fairnessKey=${encodeURIComponent('ü &')}&limit=5000`);
    expect(idsOf(keyed.body.items).sort()).toEqual([ids[1], ids[3]].sort());
    expect((await client.get('/v1/runs/stale?limit=1')).body.items).toMatchObject([
      { waits: [{ reason: 'queue' }] },
    ]);
    expect((await client.get('/v1/runs/stale?olderThan=1h')).body.items).toEqual([]);

    const request = { reason: 'Tidying.', fairnessKey: 'a' };
    expect((await client.post('/v1/runs/cancel', { ...request, dryRun: true })).body.items).toHaveLength(3);
    expect((await client.get('/v1/status')).body).toMatchObject({ openRuns: 5, slots: 5 });
    expect((await client.post('/v1/runs/cancel', request)).status).toBe(200);
    expect((await client.get('/v1/runs?state=canceled')).body.items).toHaveLength(3);
  });

  test('are refused at the ceiling, with when to come back and the stalest', async () => {
    const client = await emptyNamespace('full');
    await client.apply('{ kind: Namespace, name: full, maxOpenRuns: 1 }');
    const { id } = await client.start({ agent: 'idle' });
    const answer = await client.post('/v1/runs', { agent: 'idle' });
    expect(expectProblem(answer, 429, 'ceiling-reached')).toMatchObject({ stalest: [id], limit: 1 });
    expect(answer.headers.get('retry-after')).toBe('1');
  });

  test.each([NO_RUN, 'policy', 'x'.repeat(300)])('are not found by another id (%#)', async (id) => {
    for (const rest of ['', '?wait=1m', '/tasks', '/events', '/stream']) {
      expectProblem(await http.get(`/v1/runs/${id}${rest}`), 404, 'not-found');
    }
    for (const rest of ['/cancel', '/signals/go'])
      expectProblem(await http.post(`/v1/runs/${id}${rest}`), 404, 'not-found');
  });
});

describe('an idempotency key', () => {
  test('gives the same run for the same request, and a 409 for another', async () => {
    const key = { 'idempotency-key': 'order, 1' };
    const first = await http.post('/v1/runs', { agent: 'echo', input: { a: 1, b: 2 } }, key);
    const again = await http.post('/v1/runs', { input: { b: 2, a: 1 }, agent: 'echo' }, key);
    expect(again).toMatchObject({ status: 201, body: { id: first.body.id } });
    expect([first, again].map(({ headers }) => headers.get('idempotent-replayed'))).toEqual([null, 'true']);
    expectProblem(await http.post('/v1/runs', { agent: 'echo', input: 2 }, key), 409, 'idempotency-conflict');
  });

  test('starts one run when it comes at once through two coordinators', async () => {
    const second = await fleet.addCoordinator();
    await second.ready();
    const send = (_: unknown, index: number) =>
      (index % 2 ? http : second).post('/v1/runs', { agent: 'idle' }, { 'idempotency-key': 'k'.repeat(255) });
    const answers = await Promise.all(Array.from({ length: 30 }, send));
    expect(new Set(answers.map(({ status, body }) => `${status} ${body.id}`)).size).toBe(1);
    expect(answers.filter(({ headers }) => !headers.has('idempotent-replayed'))).toHaveLength(1);
    await second.stop();
  });

  test('delivers a signal once', async () => {
    const { id } = await http.start({ workflow: 'paused' });
    for (const key of ['one', 'one', 'two'])
      await http.post(`/v1/runs/${id}/signals/other`, 1, { 'idempotency-key': key });
    const { items } = (await http.get(`/v1/runs/${id}/events`)).body;
    expect(items.filter(({ type }: any) => type === 'signal-received')).toHaveLength(2);
  });
});

test('namespaces share neither definitions, runs nor keys', async () => {
  const [red, blue] = await Promise.all([emptyNamespace('red'), emptyNamespace('blue')]);
  const key = { 'idempotency-key': 'shared' };
  const inRed = await red.start({ agent: 'idle', input: 1 }, key);
  const inBlue = await blue.start({ agent: 'idle', input: 2 }, key);
  expect(idsOf((await blue.get('/v1/runs')).body.items)).toEqual([inBlue.id]);
  expectProblem(await blue.get(`/v1/runs/${inRed.id}`), 404, 'not-found');
  expectProblem(await blue.post(`/v1/runs/${inRed.id}/cancel`), 404, 'not-found');
  expectProblem(await red.post('/v1/runs', { agent: 'echo' }), 404, 'unknown-agent');
  expect((await fleet.in('unheard-of').get('/v1/runs')).body).toEqual({ items: [], next: null });
});

test('a review is listed, read and decided once', async () => {
  const { body: run } = await http.post('/v1/runs?wait=1m', { workflow: 'reviewed', input: 10 });
  expect(run.state).toBe('input-required');
  const [review] = (await http.get(`/v1/reviews?run=${run.id}`)).body.items;
  expect(review).toMatchObject({ run: run.id, step: 'check', actual: 10 });
  expect((await http.get('/v1/reviews')).body.items).toEqual([review]);
  expect((await http.get(`/v1/reviews/${review.id}`)).body).toEqual(review);

  const decide = (body: unknown) => http.post(`/v1/reviews/${review.id}/decision`, body);
  expectProblem(await decide({ verdict: 'reject' }), 400, 'reason-required');
  expectProblem(
    await decide('{"verdict":"correct","reason":"x","output":9007199254740993}'),
    400,
    'unsafe-number',
  );
  expect(await decide({ verdict: 'correct', output: 9, reason: 'One less.' })).toMatchObject({
    status: 200,
    body: { state: 'completed', output: 9 },
  });
  expectProblem(await decide({ verdict: 'approve' }), 409, 'review-closed');
  expectProblem(await http.get(`/v1/reviews/${review.id}`), 404, 'not-found');
});

test('a failing agent shows in agents, boundaries and incidents, and its breaker is reset', async () => {
  await http.finish((await http.start({ agent: 'broken' })).id);
  const incidents = await eventually(async () => {
    const { items } = (await http.get('/v1/incidents?state=open')).body;
    expect(items).toMatchObject([{ firstCause: { agent: 'broken' } }]);
    return items;
  });
  expect(idsOf((await http.get('/v1/incidents')).body.items)).toEqual(idsOf(incidents));
  expect((await http.get('/v1/incidents?state=closed')).body.items).toEqual([]);
  expect((await http.get('/v1/boundaries')).body.items).toMatchObject([
    { name: 'risky', tripped: ['broken'] },
  ]);
  expect((await http.get('/v1/agents/broken')).body).toMatchObject({ breaker: 'open', boundary: 'risky' });
  expect(
    (await walk(http, '/v1/agents?limit=2'))
      .flat()
      .map(({ name }) => name)
      .sort(),
  ).toEqual(['broken', 'chatty', 'echo', 'idle', 'inflate']);

  expect(await http.post('/v1/agents/broken/reset-breaker')).toMatchObject({
    status: 200,
    body: { breaker: 'closed' },
  });
  expectProblem(await http.get('/v1/agents/ecko'), 404, 'unknown-agent', 'Did you mean "echo"?');
});

test('junk and forged replies are parked, block nothing, and are read, sent again and dropped', async () => {
  const { id } = await http.start({ agent: 'idle' });
  const [task] = (await http.get(`/v1/runs/${id}/tasks`)).body.items;
  const forged = JSON.stringify({ type: 'result', id: task.attempts[0].id, token: 'guessed', output: 1 });
  const connection = await connect(fleet.amqpUrl);
  const channel = await connection.createConfirmChannel();
  for (const body of ['not json', forged])
    channel.publish('muster.replies', 'partition-0', Buffer.from(body));
  await channel.waitForConfirms();
  await connection.close();

  const parkedIds = async () => idsOf((await walk(http, '/v1/parked?limit=1')).flat());
  await eventually(async () => expect(await parkedIds()).toHaveLength(2));
  const before = await parkedIds();
  const bodies = await Promise.all(
    before.map(async (one) => (await http.get(`/v1/parked/${one}`)).body.body),
  );
  expect(bodies.sort()).toEqual(['not json', forged.replace('guessed', '***')]);
  expect((await http.get(`/v1/runs/${id}`)).body.state).toBe('submitted');
  expect((await http.post('/v1/runs?wait=1m', { agent: 'echo' })).body.state).toBe('completed');

  expect((await http.post(`/v1/parked/${before[0]}/resend`)).status).toBe(204);
  const after = await parkedIds();
  expect(after).toHaveLength(2);
  expect(after).not.toContain(before[0]);
  for (const one of after) expect((await http.delete(`/v1/parked/${one}`)).status).toBe(204);
  expect(await parkedIds()).toEqual([]);
  expectProblem(await http.delete(`/v1/parked/${before[0]}`), 404, 'not-found');
});
