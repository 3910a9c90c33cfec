import {
  Client,
  type ClientOptions,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { CLI } from '../cli/cli.fixture.js';
import { api, metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { EMAIL, type Fleet, startFleet, TOKEN, TRACE_ID, TRACEPARENT } from './fleet.fixture.js';

const [CURRENT, EARLIER] = ['2026-07-28', '2025-11-25'];
const QUICKLY = { pollIntervalMs: 10 };

let fleet: Fleet;
const clients: Client[] = [];
beforeAll(async () => (fleet = await startFleet()));
afterAll(async () => {
  await Promise.all(clients.map((client) => client.close()));
  await fleet.stop();
});

const http = (token = TOKEN, url = fleet.one.url) =>
  new StreamableHTTPClientTransport(new URL('/mcp', url), {
    requestInit: { headers: { authorization: `Bearer ${token}` } },
  });
const stdio = (token = TOKEN) =>
  new StdioClientTransport({
    command: process.execPath,
    args: [CLI, 'mcp'],
    env: { MUSTER_URL: fleet.one.url, MUSTER_TOKEN: token },
  });

async function connect(transport: Transport, revision = CURRENT, options: ClientOptions = {}) {
  const mode = revision === CURRENT ? { pin: CURRENT } : 'legacy';
  const client = new Client({ name: 'spec', version: '1' }, { versionNegotiation: { mode }, ...options });
  clients.push(client);
  await client.connect(transport);
  const call = (name: string, args = {}, _meta?: Record<string, string>): Promise<any> =>
    client.callTool({ name, arguments: args, _meta });
  return { client, call };
}

async function connectWithTasks(transport: Transport, capabilities = {}) {
  const tasks = new TasksClientExtension();
  await connect(transport, CURRENT, { extensions: [tasks], capabilities });
  return tasks;
}

async function taskOf(tasks: TasksClientExtension, name: string, args = {}): Promise<string> {
  const outcome: any = await tasks.callTool({ name, arguments: args });
  expect(outcome).toMatchObject({ kind: 'task', task: { status: 'working' } });
  return outcome.task.taskId;
}

describe.each([
  ['HTTP', CURRENT, http],
  ['HTTP', EARLIER, http],
  ['stdio', CURRENT, stdio],
  ['stdio', EARLIER, stdio],
])('over %s in %s', (_name, revision, transport) => {
  let peer: Awaited<ReturnType<typeof connect>>;
  beforeAll(async () => (peer = await connect(transport(), revision)));

  it("a workflow is a tool that runs to its end, with progress, under the caller's trace", async () => {
    expect(peer.client.getNegotiatedProtocolVersion()).toBe(revision);
    expect((await peer.client.listTools()).tools).toContainEqual(
      expect.objectContaining({
        name: 'greet',
        description: 'Greets by name.',
        inputSchema: expect.objectContaining({ required: ['text'] }),
      }),
    );
    const result = await peer.call('greet', { text: 'world' }, { traceparent: TRACEPARENT });
    expect(result.structuredContent).toEqual({ greeting: 'Hello, world' });
    expect(await fleet.traceOf(result._meta['muster/run'])).toContain(TRACE_ID);
  });

  it('a call that is canceled after its progress stops its run only where the revision says so', async () => {
    const leaving = new AbortController();
    const input = { revision, transport: transport.name };
    const onprogress = ({ message }: any) => leaving.abort(message);
    const call = peer.client.callTool(
      { name: 'run_agent', arguments: { agent: 'patient', input } },
      { signal: leaving.signal, onprogress },
    );
    await expect(call).rejects.toThrow('Waiting.');
    const [{ id }] = (await fleet.one.get('/v1/runs?agent=patient')).body.items;
    await eventually(async () =>
      expect(await fleet.runOf(id)).toMatchObject({
        input,
        state: revision === CURRENT ? 'canceled' : 'working',
      }),
    );
    expect((await peer.call('cancel_run', { run: id })).structuredContent.state).toBe('canceled');
  });
});

describe('a tool', () => {
  let admin: Awaited<ReturnType<typeof connect>>;
  beforeAll(async () => (admin = await connect(http())));

  it('takes an input that is no object as its one argument', async () => {
    const { inputSchema } = (await admin.client.listTools()).tools.find(({ name }) => name === 'double')!;
    const fits = new Ajv2020().compile(inputSchema);
    expect([fits({ input: 21 }), fits({ input: 'x' })]).toEqual([true, false]);
    expect((await admin.call('double', { input: 21 })).content).toEqual([{ type: 'text', text: '42' }]);
  });

  it.each<[string, object, string]>([
    ['greet', { text: 7 }, 'invalid-input'],
    ['double', { count: 1 }, 'invalid-request'],
    ['run_agent', { agent: 'ecko' }, 'unknown-agent'],
    ['run_agent', { agent: 'broken' }, 'out-of-ink'],
    ['get_run', { run: 'policy' }, 'not-found'],
    ['read_mailbox', { adress: 'echo' }, 'invalid-request'],
  ])('gives a failure as its own error: %s %j', async (name, args, code) => {
    expect(await admin.call(name, args)).toMatchObject({
      isError: true,
      structuredContent: { error: { code } },
    });
    if (code === 'invalid-input')
      expect(
        metric(await fleet.one.metrics(), 'muster_protocol_requests_total', {
          protocol: 'mcp',
          outcome: code,
        }),
      ).toBe(1);
  });

  it('is given its arguments as they are, whatever the keys', async () => {
    const input = JSON.parse('{"constructor":1,"toString":[],"__proto__":{"a":1}}');
    expect((await admin.call('verbatim', input)).content[0].text).toBe(JSON.stringify(input));
  });

  it('that does not exist is an error of the protocol', async () => {
    await expect(admin.call('gret')).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining('greet'),
    });
  });

  it('starts one run for one key, and meets the ceilings', async () => {
    const runWithKey = async () =>
      (await admin.call('double', { input: 1 }, { 'muster/idempotencyKey': 'once' }))._meta['muster/run'];
    expect(await runWithKey()).toBe(await runWithKey());
    await fleet.one.start({ workflow: 'scarce' });
    expect((await admin.call('scarce')).structuredContent).toMatchObject({
      error: { code: 'ceiling-reached' },
      retryAfterMs: expect.any(Number),
    });
  });

  it('lists agents, sends to one and reads its mailbox', async () => {
    expect((await admin.call('list_agents')).structuredContent.items).toContainEqual({
      name: 'echo',
      description: 'Gives back its input.',
      mailbox: true,
    });
    await admin.call('send_mail', { to: 'echo', body: 'Hello.' });
    expect((await admin.call('read_mailbox', { address: 'echo' })).structuredContent.items).toMatchObject([
      { from: '@client', body: 'Hello.' },
    ]);
    expect((await admin.call('run_agent', { agent: 'echo', input: { a: 1 } })).structuredContent).toEqual({
      a: 1,
    });
  });

  it('leaves a client without tasks a run to follow, masked', async () => {
    const waiting = await admin.call('personal', { email: EMAIL, topic: 'refund' });
    expect(waiting).toMatchObject({ isError: true, structuredContent: { state: 'input-required' } });
    const { run } = waiting.structuredContent;
    const [review] = (await admin.call('get_run', { run })).structuredContent.reviews;
    await fleet.one.post(`/v1/reviews/${review.id}/decision`, { verdict: 'approve' });
    const done = await admin.call('get_run', { run });
    expect(done.structuredContent).toMatchObject({ state: 'completed', output: { topic: 'refund' } });
    expect(JSON.stringify([waiting, review, done])).not.toContain(EMAIL);
  });

  it('is offered and allowed as its route is', async () => {
    const limited = await connect(
      http(await fleet.tokenFor('greeter', ['submitter'], { workflows: ['greet'], agents: [] })),
    );
    const viewer = await connect(http(await fleet.tokenFor('onlooker', ['viewer'])));
    const namesFor = async ({ client }: typeof admin) =>
      (await client.listTools()).tools.map(({ name }) => name);
    expect(await namesFor(limited)).toEqual(['greet', 'list_agents', 'run_agent', 'get_run', 'cancel_run']);
    expect(await namesFor(viewer)).toEqual(['list_agents', 'read_mailbox', 'get_run']);

    const { id: run } = await fleet.one.start({ workflow: 'paused' });
    const refusals = await Promise.all([
      limited.call('reviewed'),
      limited.call('run_agent', { agent: 'echo' }),
      limited.call('send_mail', { to: 'echo' }),
      limited.call('read_mailbox'),
      viewer.call('greet', { text: 'x' }),
      viewer.call('cancel_run', { run }),
      limited.call('get_run', { run }),
      limited.call('cancel_run', { run }),
    ]);
    expect(refusals.map((one) => one.structuredContent.error.code)).toEqual([
      ...Array(6).fill('forbidden'),
      'not-found',
      'not-found',
    ]);
  });
});

describe('a long run', () => {
  it('is a task, which any coordinator serves', async () => {
    const [here, there] = await Promise.all([
      connectWithTasks(stdio()),
      connectWithTasks(http(TOKEN, fleet.other.url)),
    ]);
    const [finished, canceled] = await Promise.all([taskOf(here, 'paused'), taskOf(here, 'paused')]);
    await fleet.one.post(`/v1/runs/${finished}/signals/go`, { late: true });
    expect(await there.waitFor(finished, QUICKLY)).toMatchObject({
      status: 'completed',
      result: { structuredContent: { late: true } },
    });

    const stranger = await connectWithTasks(http(await fleet.tokenFor('stranger', ['submitter'])));
    await expect(stranger.get(canceled)).rejects.toMatchObject({ code: -32602 });
    await there.cancel(canceled);
    expect(await here.get(canceled)).toMatchObject({ status: 'cancelled' });
    expect(await fleet.actionsOn(canceled)).toMatchObject([{ action: 'cancel', details: { via: 'mcp' } }]);
  });

  it("puts a review to a reviewer's user, and to nobody else", async () => {
    const forms = { elicitation: { form: {} } };
    const submitter = await connectWithTasks(http(await fleet.tokenFor('asker', ['submitter'])), forms);
    const reviewer = await connectWithTasks(http(await fleet.tokenFor('judge', ['reviewer'])), forms);
    const id = await taskOf(submitter, 'reviewed', { total: 1 });
    expect(await submitter.get(id)).toMatchObject({
      status: 'working',
      statusMessage: expect.stringContaining('waits for a person'),
    });
    expect((await (await connectWithTasks(http())).get(id)).status).toBe('working');

    const [review = ''] = Object.keys(((await reviewer.get(id)) as any).inputRequests);
    const content = { verdict: 'correct', output: '{"total":2}', reason: 'Off by one.' };
    await expect(submitter.update(id, { [review]: { action: 'accept', content } })).rejects.toThrow(
      'needs the role reviewer',
    );
    await reviewer.update(id, { [review]: { action: 'decline' } });
    expect((await reviewer.get(id)).status).toBe('input_required');
    await reviewer.update(id, { [review]: { action: 'accept', content } });
    expect(await submitter.waitFor(id, QUICKLY)).toMatchObject({
      result: { structuredContent: { total: 2 } },
    });
  });
});

test('the endpoint wants a token and no foreign origin, and stdio passes on why', async () => {
  expect((await api(fleet.one.url).post('/mcp', {})).status).toBe(401);
  expect((await fleet.one.post('/mcp', {}, { origin: 'https://page.example' })).status).toBe(403);
  expect((await fleet.one.get('/mcp')).status).toBe(405);
  await expect(connect(stdio('wrong'), EARLIER)).rejects.toThrow(/token/);
});
