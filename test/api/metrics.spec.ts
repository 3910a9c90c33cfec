import { listMetrics } from '../../scripts/reference/metrics.js';
import { metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { startProxy } from '../support/proxy.js';
import { expectProblem, type Fleet, NO_RUN, startFleet } from './fleet.fixture.js';

let fleet: Fleet;
let http: Fleet['coordinator'];
beforeAll(async () => {
  fleet = await startFleet();
  http = fleet.coordinator;
}, 120_000);
afterAll(() => fleet.stop());

const run = async (request: object) => (await http.post('/v1/runs?wait=45s', request)).body;

test('readiness names what each service needs', async () => {
  const ok = { ok: true };
  expect((await http.get('/readyz')).body.checks).toEqual({
    service: ok,
    redis: ok,
    rabbitmq: ok,
    partitions: ok,
  });
  await fleet.watchdog.ready();
  expect((await fleet.watchdog.get('/readyz')).body.checks).toEqual({ service: ok, redis: ok, rabbitmq: ok });
});

test('what the fleet does is counted, and no label holds an id or free text', async () => {
  await http.apply(`
- kind: Workflow
  name: spilling
  steps:
    risk: { agent: broken, onFailure: continue }
    after: { agent: echo, needs: [risk] }
- kind: Workflow
  name: saved
  steps:
    risk: { agent: broken, fallback: { agent: echo } }
- kind: Workflow
  name: hurried
  maxOpenRuns: 1
  steps:
    slow: { agent: idle }
`);
  const runs = [
    await run({ agent: 'chatty', fairnessKey: 'customer-4711' }),
    await run({ workflow: 'spilling' }),
  ];
  await eventually(async () => expect((await http.get('/v1/incidents')).body.items).toHaveLength(1));
  await http.post('/v1/agents/broken/reset-breaker');
  runs.push(
    await run({ workflow: 'saved' }),
    await run({ workflow: 'reviewed' }),
    await run({ workflow: 'reviewed' }),
  );
  const [review] = (await http.get('/v1/reviews')).body.items;
  await http.post(`/v1/reviews/${review.id}/decision`, { verdict: 'approve' });
  await http.start({ workflow: 'hurried' });
  await http.post('/v1/runs', { workflow: 'hurried' });
  await run({ agent: 'idle', ttl: '1ms' });
  await fleet.in('customer-4711').post('/v1/runs', { agent: 'echo' });
  await http.get('/v1/customer-4711');
  await http.get('/v1/audit/leaks?agent=chatty');
  await http.get(`/v1/runs/${NO_RUN}`);

  const muster_namespace = 'default';
  const expected: [string, Record<string, string | number>, number][] = [
    ['runs_started_total', { muster_namespace, workflow: 'reviewed' }, 2],
    ['runs_closed_total', { workflow: 'agent:chatty', state: 'completed' }, 1],
    ['runs_closed_total', { workflow: 'agent:idle', state: 'failed' }, 1],
    ['runs_refused_total', { muster_namespace, limit: 'open-runs' }, 1],
    ['run_duration_seconds_bucket', { workflow: 'saved', le: 3600 }, 1],
    ['attempts_total', { agent: 'broken', outcome: 'failed' }, 2],
    ['attempt_duration_seconds_count', { agent: 'chatty' }, 1],
    ['task_failures_total', { agent: 'broken', code: 'agent-error' }, 2],
    ['fallbacks_total', { agent: 'broken', kind: 'agent' }, 1],
    ['boundary_breaches_total', { boundary: 'risky' }, 1],
    ['tokens_total', { agent: 'chatty', direction: 'input' }, 7],
    ['tokens_total', { agent: 'chatty', direction: 'output' }, 3],
    ['cost_usd_total', { agent: 'chatty' }, 0.25],
    ['breaker_transitions_total', { agent: 'broken', to: 'open' }, 2],
    ['breaker_transitions_total', { agent: 'broken', to: 'closed' }, 1],
    ['incidents_total', { muster_namespace }, 1],
    ['reviews_opened_total', { reason: 'review' }, 2],
    ['reviews_decided_total', { verdict: 'approve' }, 1],
    ['http_requests_total', { method: 'GET', route: '/v1/runs/:id', status: 404 }, 1],
    ['http_requests_total', { route: 'unmatched', status: 404 }, 1],
    ['open_runs', { muster_namespace }, 2],
    ['open_runs_ceiling', { muster_namespace }, 10_000],
    ['open_reviews', { muster_namespace }, 1],
    ['open_incidents', { muster_namespace }, 1],
    ['agent_tasks_in_flight', { agent: 'idle' }, 1],
    ['agent_ceiling', { agent: 'idle' }, 500],
    ['agent_consumers', { agent: 'echo' }, 1],
    ['agent_breaker_state', { agent: 'broken', state: 'open' }, 1],
    ['agent_breaker_state', { agent: 'broken', state: 'closed' }, 0],
    ['boundary_tripped', { boundary: 'risky' }, 1],
    ['leak_audit_findings', { muster_namespace, kind: 'repeated-call' }, 0],
    ['parked_messages', {}, 0],
    ['fleet_reading_success', {}, 1],
  ];
  const text = await eventually(async () => {
    const scraped = await http.metrics();
    expect(
      expected.map(([name, labels]) => [name, labels, metric(scraped, `muster_${name}`, labels)]),
    ).toEqual(expected);
    return scraped;
  });
  expect(metric(text, 'muster_replies_total', { type: 'ack', verdict: 'go' })).toBeGreaterThanOrEqual(4);
  expect(metric(text, 'muster_leak_audit_timestamp_seconds')).toBeGreaterThan(0);
  expect(metric(text, 'muster_commit_batch_commands_sum')).toBeGreaterThan(runs.length);
  for (const word of ['customer-4711', NO_RUN, ...runs.map(({ id }) => id)]) expect(text).not.toContain(word);

  await eventually(async () => {
    const patrols = await fleet.watchdog.metrics();
    expect(metric(patrols, 'muster_watchdog_actions_total', { patrol: 'deadlines' })).toBeGreaterThan(0);
    expect(metric(patrols, 'muster_watchdog_repairs_total')).toBe(0);
  });
});

test('an attempt is counted though the same commit schedules the next', async () => {
  await http.apply(`
- { kind: Agent, name: broken, breaker: false }
- kind: Workflow
  name: retried
  steps:
    risk: { agent: broken, retry: { attempts: 3, backoff: 0s } }
`);
  await http.post('/v1/agents/broken/reset-breaker');
  const failed = async () =>
    metric(await http.metrics(), 'muster_attempts_total', { agent: 'broken', outcome: 'failed' }) ?? 0;
  const before = await failed();
  expect((await run({ workflow: 'retried' })).state).toBe('failed');
  expect(await failed()).toBe(before + 3);
});

test("a schedule's firings are counted", async () => {
  await http.apply('{ kind: Schedule, name: often, cron: "* * * * * *", agent: idle }');
  await eventually(async () => {
    const text = await http.metrics();
    expect(metric(text, 'muster_schedule_firings_total', { schedule: 'often', outcome: 'started' })).toBe(1);
    expect(metric(text, 'muster_schedule_firings_total', { outcome: 'skipped' })).toBeGreaterThan(0);
  });
  await http.delete('/v1/definitions/schedule/often');
});

test.for(['coordinator', 'watchdog', 'gateway'] as const)(
  'the %s serves the metrics that the manual is written from, and no other',
  async (service) => {
    const served = (await fleet[service].metrics()).match(/(?<=^# TYPE )muster_.*/gm);
    const listed = listMetrics().filter((one) => one.service === service || one.service === 'all');
    expect(served?.sort()).toEqual(listed.map(({ name, type }) => `${name} ${type}`).sort());
  },
);

test('without Redis a coordinator says so, refuses work, still gives metrics, and recovers', async () => {
  const proxy = await startProxy(fleet.redisUrl);
  const cutOff = await fleet.addCoordinator({ MUSTER_REDIS_URL: proxy.url });
  await cutOff.ready();
  expect(metric(await cutOff.metrics(), 'muster_open_runs')).toBeDefined();

  for (const outage of [proxy.blackhole, proxy.refuse]) {
    outage();
    const text = await cutOff.metrics();
    expect(metric(text, 'muster_fleet_reading_success')).toBe(0);
    expect(text).not.toMatch(/^muster_(open_runs|parked_messages)\b/m);
    expect(metric(text, 'muster_commit_misses_total')).toBeDefined();
  }
  await eventually(async () =>
    expect(await cutOff.get('/readyz')).toMatchObject({
      status: 503,
      body: { checks: { redis: { ok: false } } },
    }),
  );
  expect((await cutOff.get('/healthz')).status).toBe(200);
  const refused = await cutOff.post('/v1/runs', { agent: 'echo' });
  expectProblem(refused, 503, 'unavailable');
  expect(refused.headers.has('retry-after')).toBe(true);
  const during = await cutOff.metrics();
  expect(metric(during, 'muster_commit_failures_total')).toBeGreaterThan(0);
  expect(metric(during, 'muster_readiness_check_success', { check: 'redis' })).toBe(0);

  proxy.heal();
  await cutOff.ready();
  await eventually(async () =>
    expect(metric(await cutOff.metrics(), 'muster_fleet_reading_success')).toBe(1),
  );
  await cutOff.stop();
  await proxy.close();
});

test('without the broker, what stays in the outbox is counted', async () => {
  const proxy = await startProxy(fleet.amqpUrl);
  const cutOff = await fleet.addCoordinator({ MUSTER_AMQP_URL: proxy.url });
  await cutOff.ready();
  const failures = async () => metric(await cutOff.metrics(), 'muster_outbox_failures_total');
  expect(await failures()).toBe(0);
  proxy.refuse();
  await cutOff.start({ agent: 'idle' });
  await eventually(async () => expect(await failures()).toBeGreaterThan(0));
  proxy.heal();
  await cutOff.stop();
  await proxy.close();
});
