import { randomBytes } from 'node:crypto';
import { startGateway } from '#agent-gateway';
import { silentLogger, TaskError } from '#contracts';
import { startCoordinator } from '#coordinator';
import { defineAgent, MusterClient } from '#sdk';
import { readSettings, type Service } from '#service';
import { User } from '../cli/cli.fixture.js';
import { api, metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { freshRedis, freshVhost } from '../support/services.js';
import { objectionsTo, type Receivers, startReceivers } from './receivers.fixture.js';

const TOKEN = 'a-token-for-the-readings';
const CALLER_SPAN = 'c'.repeat(16);
const SSN = '078-05-1120';
const BRIEF = {
  objective: 'Help.',
  outputFormat: 'Any.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 1,
};

const DEFINITIONS = `
- { kind: Agent, name: echo }
- { kind: Agent, name: single, ceiling: 1 }
- { kind: Agent, name: lead, roster: [echo] }
- { kind: Agent, name: herald }
- { kind: Agent, name: judge }
- { kind: Agent, name: broken, retry: { attempts: 1 }, breaker: { failures: 100 } }
- { kind: Subscription, name: news, topic: news, workflow: inner }
- kind: Workflow
  name: inner
  steps:
    work: { agent: lead }
- kind: Workflow
  name: outer
  steps:
    first: { agent: echo }
    sub: { workflow: inner, input: "\${{ steps.first.output }}" }
    tell: { agent: herald, input: "\${{ steps.sub.output }}" }
- kind: Workflow
  name: narrow
  steps:
    each: { agent: single, forEach: [1, 2] }
- kind: Workflow
  name: doomed
  steps:
    break: { agent: broken }
- kind: Workflow
  name: forgiving
  steps:
    sub: { workflow: doomed, onFailure: continue }
- kind: Workflow
  name: escalating
  steps:
    break: { agent: broken, onFailure: escalate }
- kind: Workflow
  name: private
  sensitive: [input.ssn]
  subject: \${{ input.ssn }}
  steps:
    draft:
      agent: lead
      verify: { objective: Draft., artefact: "\${{ output }}", verifiers: [judge], checks: [HIDDEN-CHECK] }
    poll: { vote: { agents: [echo, single] }, input: "\${{ input.ssn }}" }
    break: { agent: broken, onFailure: continue }
`;

const traceparents: string[] = [];
const HANDLERS: Record<string, (input: any, task: any) => unknown> = {
  echo: (input) => input,
  single: (input) => input,
  lead: (input, task) => task.delegate(input?.ssn ?? 'help', { ...BRIEF, agent: 'echo', input }),
  herald: (_input, task) => task.topics.publish('tell', 'news', 1),
  judge: (input) => ({ score: 0.9, pass: true, feedback: JSON.stringify(input) }),
  broken(input) {
    throw new TaskError(`It broke on ${JSON.stringify(input)}.`, { code: 'boom' });
  },
};

let receivers: Receivers;
let redis: Awaited<ReturnType<typeof freshRedis>>;
let client: MusterClient;
let http: ReturnType<typeof api>;
const services: Service[] = [];

beforeAll(async () => {
  [receivers, redis] = await Promise.all([startReceivers(), freshRedis()]);
  const env = {
    MUSTER_AMQP_URL: (await freshVhost()).url,
    MUSTER_REDIS_URL: redis.url,
    MUSTER_TOKEN: TOKEN,
    MUSTER_PORT: '0',
    MUSTER_ENCRYPTION_KEYS: randomBytes(32).toString('base64'),
    MUSTER_XAPI_BASE: 'https://example.com/xapi',
    MUSTER_XAPI_URL: `${receivers.url}/xapi`,
    MUSTER_XAPI_AUTH: 'key:secret',
    OTEL_EXPORTER_OTLP_ENDPOINT: receivers.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
  };
  const logger = silentLogger;
  const coordinator = await startCoordinator({ settings: readSettings('coordinator', env), logger });
  services.push(coordinator);
  http = api(coordinator.url, TOKEN);
  client = new MusterClient({ url: coordinator.url, token: TOKEN });
  await eventually(async () => expect((await client.readiness()).ok).toBe(true));
  await http.apply(DEFINITIONS);
  const agents = Object.entries(HANDLERS).map(([name, handler]) =>
    defineAgent({
      name,
      concurrency: 4,
      run(input, task) {
        traceparents.push(task.traceparent!);
        return handler(input, task);
      },
    }),
  );
  services.push(await startGateway({ settings: readSettings('gateway', env), agents, logger }));
}, 240_000);

afterAll(async () => {
  client.close();
  for (const service of services.toReversed()) await service.stop();
  await redis.stop();
  receivers.stop();
});

async function run(workflow: string, input: unknown = null, flags = '01') {
  const traceId = randomBytes(16).toString('hex');
  const { id } = await http.start(
    { workflow, input },
    { traceparent: `00-${traceId}-${CALLER_SPAN}-${flags}` },
  );
  return { ...(await http.finish(id)), traceId };
}

/** The spans of a trace, once those of so many runs are all in. Each has its parent, and no id comes twice. */
const wholeTrace = (traceId: string, runs: number) =>
  eventually(() => {
    const spans = receivers.spansOf(traceId);
    const ids = new Set(spans.map(({ spanId }) => spanId));
    expect(spans.filter(({ attributes }) => attributes['muster.namespace'])).toHaveLength(runs);
    expect(spans.filter(({ parentSpanId }) => !ids.has(parentSpanId))).toMatchObject([
      { parentSpanId: CALLER_SPAN },
    ]);
    expect(ids.size).toBe(spans.length);
    for (const traceparent of traceparents.filter((one) => one.includes(traceId)))
      expect(ids.has(traceparent.split('-')[2])).toBe(true);
    return spans;
  });

describe('spans', () => {
  it('keep one trace through a child run, a delegation, a topic and a rewind', async () => {
    const { id, traceId, steps } = await run('outer');
    await http.finish((await client.rewinds.start(id, { step: 'sub/work', reason: 'Again.' })).id);
    // Each of the two has a child, and starts a run by a topic.
    const spans = await wholeTrace(traceId, 6);
    expect(spans.find(({ name }) => name === 'invoke_agent herald').attributes).toMatchObject({
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': 'herald',
      'gen_ai.conversation.id': id,
      'messaging.system': 'rabbitmq',
      'messaging.destination.name': 'muster.tasks',
      'messaging.rabbitmq.destination.routing_key': 'default.herald.any',
    });

    const started = (await client.events(id)).items.find(({ type }) => type === 'child-started')!;
    const [submitted] = (await client.events(steps.sub.run)).items;
    expect(started).toMatchObject({ traceId, depth: 2 });
    expect(submitted).toMatchObject({ traceId, parentAction: started.action, depth: 3 });
    expect(spans.find(({ spanId }) => spanId === started.action).name).toBe('step sub');
    expect((await client.events(id, { after: String(started.seq - 1), limit: 1 })).items).toEqual([started]);
  });

  it('are exported outside the sample only for a family that failed or was escalated', async () => {
    const healthy = await run('inner', null, '00');
    const forgiven = await run('forgiving', null, '00');
    const escalated = await run('escalating', null, '00');
    const [review] = (await http.get(`/v1/reviews?run=${escalated.id}`)).body.items;
    await http.post(`/v1/reviews/${review.id}/decision`, { verdict: 'correct', output: 1, reason: 'Done.' });

    expect(forgiven.state).toBe('completed');
    expect(await wholeTrace(forgiven.traceId, 2)).toContainEqual(
      expect.objectContaining({
        name: 'invoke_agent broken',
        status: { code: 2 },
        attributes: expect.objectContaining({ 'error.type': 'boom' }),
      }),
    );
    await wholeTrace(escalated.traceId, 1);
    await wholeTrace((await run('inner')).traceId, 1);
    expect(receivers.spansOf(healthy.traceId)).toEqual([]);
    expect(traceparents.find((one) => one.includes(healthy.traceId))).toMatch(/-00$/);
  });

  it('wait for a receiver that is down, while runs go on', async () => {
    receivers.state.isDown = true;
    const before = await run('inner');
    await eventually(() => expect(receivers.state.refusals).toBeGreaterThan(0));
    const during = await run('inner');
    expect(during.state).toBe('completed');
    receivers.state.isDown = false;
    for (const { traceId } of [before, during]) await wholeTrace(traceId, 1);
    expect(metric(await http.metrics(), 'muster_export_items_total', { outcome: 'failed' })).toBeGreaterThan(
      0,
    );
  });
});

it('explains a rewound run through its child run, back to the run that did the work', async () => {
  const old = await run('outer', 'asked');
  const { id } = await client.rewinds.start(old.id, {
    step: 'sub/work',
    output: 'mended',
    reason: 'It was wrong.',
  });
  const { steps } = await http.finish(id);
  const { items } = await client.readings.explain(id, 'tell');
  expect(items.map((item) => [item.run, item.path])).toEqual([
    [id, 'tell'],
    [id, 'sub'],
    [steps.sub.run, ''],
    [id, 'first'],
    [steps.sub.run, 'work'],
    [old.id, 'first'],
  ]);
  expect(items[4]).toMatchObject({
    output: 'mended',
    decidedBy: { kind: 'person', names: ['admin'] },
    changes: [{ action: 'supply', reason: 'It was wrong.' }],
  });
  const inner = await client.readings.explain(old.id, 'sub/work/@help');
  expect(inner.items.map(({ path }) => path)).toEqual(['work/@help', 'work', 'sub', 'first']);
  await expect(client.readings.explain(id, 'tel')).rejects.toThrow('Did you mean "tell"?');
});

it('records a wait at the gate, and only for the task that had one', async () => {
  const { id } = await run('narrow');
  const acks = (await client.events(id)).items.filter(({ type }) => type === 'task-acked');
  expect(acks.map(({ data }) => 'gateMs' in data)).toEqual([false, true]);
  const { steps, criticalPath, durationMs } = await client.readings.timing(id);
  expect(steps.at(-1)!.split.gateMs).toBe(acks[1]!.data.gateMs);
  expect(criticalPath.at(-1)!.toMs).toBe(durationMs);
});

it('outlines a run down to the cause of its failure, and gives one step in full', async () => {
  const { id } = await run('doomed');
  expect(await client.readings.outline(id)).toMatchObject({
    state: 'failed',
    cause: 'break',
    steps: [{ path: 'break', kind: 'task', agent: 'broken', state: 'failed', errorCode: 'boom' }],
  });
  const { events, attempts } = await client.readings.step(id, 'break');
  expect(events.map(({ type }) => type).join()).toMatch(/^step-opened,.*task-failed,.*step-closed/);
  expect(attempts).toEqual((await client.tasks(id)).items[0]!.attempts);
  const { items } = await client.readings.sequence(id);
  expect(items.map(({ kind }) => kind)).toEqual(['note', 'request', 'failure', 'note']);
  await expect(client.readings.step(id, 'braek')).rejects.toThrow('Did you mean "break"?');
});

it('lets no sensitive value and no held-out check into any reading or export, nor anything erased', async () => {
  const { id, traceId, state } = await run('private', { ssn: SSN, topic: 'in-the-clear' });
  expect(state).toBe('completed');
  const routes = ['explain', 'timing', 'export?format=xapi', 'export?format=mermaid', 'outline', 'sequence'];
  const { steps } = await client.readings.outline(id);
  routes.push(...steps.map(({ path }) => `step?path=${encodeURIComponent(path)}`));
  expect(steps.filter(({ parent }) => parent === 'draft/work-1')).toHaveLength(1);
  const answers = await Promise.all(routes.map((route) => http.get(`/v1/runs/${id}/${route}`)));
  expect(answers.map(({ status }) => status)).toEqual(routes.map(() => 200));
  await wholeTrace(traceId, 1);
  await eventually(() => expect(receivers.statements.has(answers[2]!.body.at(-1).id)).toBe(true));
  const all = JSON.stringify([answers, receivers.spans, [...receivers.statements.values()]]);
  expect([SSN, 'HIDDEN-CHECK', 'in-the-clear'].filter((text) => all.includes(text))).toEqual([
    'in-the-clear',
  ]);

  expect((await http.post('/v1/erasures', { subject: SSN })).status).toBe(200);
  const erased = await Promise.all(routes.map((route) => http.get(`/v1/runs/${id}/${route}`)));
  expect(erased.map(({ status }) => status)).toEqual(routes.map(() => 200));
  expect(objectionsTo(erased[2]!.body)).toEqual([]);
  expect(JSON.stringify(erased)).not.toMatch(new RegExp(`${SSN}|in-the-clear`));
});

it('shows a submitter its own runs alone, and refuses what makes no sense', async () => {
  const { id } = await run('inner');
  const { token } = await client.tokens.create({
    name: 'app',
    roles: ['submitter'],
    namespaces: ['default'],
  });
  const routes = [
    `runs/${id}/explain`,
    `runs/${id}/timing`,
    `runs/${id}/outline`,
    `runs/${id}/sequence`,
    `runs/${id}/step?path=work`,
    'workflows/inner/bottlenecks',
    'workflows/inner/graph',
    'handoffs',
  ];
  const answers = await Promise.all(routes.map((route) => api(http.url, token).get(`/v1/${route}`)));
  expect(answers.map(({ status }) => status)).toEqual([404, 404, 404, 404, 404, 403, 403, 403]);
  for (const query of ['', '?format=xapi&diagram=graph'])
    expect((await http.get(`/v1/runs/${id}/export${query}`)).status).toBe(400);
  await expect(client.readings.workflowDiagram('iner')).rejects.toMatchObject({
    code: 'unknown-workflow',
    message: expect.stringContaining('Did you mean "inner"?'),
  });
  await expect(client.readings.timing('0'.repeat(24))).rejects.toMatchObject({ code: 'not-found' });
});

it('gives it all on the command line, and pushes a run twice to no effect', async () => {
  const { id } = await run('outer');
  const statements = await client.readings.statements(id);
  expect(objectionsTo(statements)).toEqual([]);
  await eventually(() => expect(statements.filter((one) => !receivers.statements.has(one.id))).toEqual([]));
  receivers.statements.delete(statements[3]!.id);

  const user = await User.create();
  const env = { MUSTER_URL: http.url, MUSTER_TOKEN: TOKEN, MUSTER_XAPI_AUTH: 'key:secret' };
  const commands = [
    ['export', id, '--push', `${receivers.url}/xapi/`],
    ['explain', id, 'tell'],
    ['timing', id],
    ['bottlenecks', 'outer'],
    ['graph', 'outer'],
    ['handoffs', '--workflow', 'inner'],
  ];
  const results = await Promise.all(commands.map((args) => user.muster(args, { env })));
  expect(results.map(({ stdout, stderr }) => stderr || stdout)).toEqual([
    `The store accepted 1 statement, and had ${statements.length - 1} already.\n`,
    expect.stringMatching(/^\[1\] tell completed.*decided by +agent herald.*input from +\[2\] sub/s),
    expect.stringMatching(/Critical path.*sub\/work\/@help +echo/s),
    expect.stringMatching(/sub\/work +[\d.]+% .*echo, lead/),
    expect.stringMatching(/^flowchart TD\n.*n0 --> n1/s),
    expect.stringMatching(/lead +echo +delegation/),
  ]);
});
