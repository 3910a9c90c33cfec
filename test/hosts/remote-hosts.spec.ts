import { once } from 'node:events';
import { resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { AWKWARD, type Hosting, hosting, isRunning, QUICK_HEARTBEAT } from '../fleet/hosts.fixture.js';
import { eventually } from '../support/eventually.js';
import { type RealFleet, realFleet } from '../support/real-fleet.js';
import { a2aAgent } from './a2a.fixture.js';
import { MCP_COMMAND, mcpServer, notesIn } from './mcp.fixture.js';
import { type Heard, serve, type Web } from './web.fixture.js';

const TOKEN = 'a-long-secret-token';
const LIMIT_BYTES = 100_000;

/** Does as its input says, and else echoes it. A status is given only to a task's first three calls. */
async function endpoint({ path, body, headers, signal }: Heard): Promise<Response> {
  const { status, with: more, hangs, text, zipped, breaks, answer } = (body?.task ? body.input : body) ?? {};
  const calls = web.requests.filter((one) => one.headers['idempotency-key'] === headers['idempotency-key']);
  if (path.startsWith('/private/')) return new Response('No such page.', { status: 404 });
  if (hangs) await once(signal, 'abort');
  if (status && path === '/' && calls.length <= 3)
    return new Response(status === 204 ? null : `No, ${headers.authorization}.`, { status, headers: more });
  if (zipped)
    return new Response(gzipSync(`"${'x'.repeat(zipped)}"`), { headers: { 'content-encoding': 'gzip' } });
  if (breaks)
    return new Response(new ReadableStream({ pull: (stream) => stream.error(new Error('Broken.')) }));
  return text ? new Response(text) : Response.json(answer ?? body);
}

let fleet: RealFleet;
let hosts: Hosting;
let web: Web;
let elsewhere: Web;
let mcp: Awaited<ReturnType<typeof mcpServer>>;
let a2a: Awaited<ReturnType<typeof a2aAgent>>;
let neighbour: typeof a2a;

beforeAll(async () => {
  [fleet, web, elsewhere, mcp, neighbour] = await Promise.all([
    realFleet(),
    serve(endpoint),
    serve(() => Response.json(null)),
    mcpServer(),
    a2aAgent(),
  ]);
  a2a = await a2aAgent(neighbour.url);
  const headers = { Authorization: { env: 'TOOL_KEY', prefix: 'Bearer ' } };
  const remote = (tool: string, path = '/mcp') => ({ kind: 'McpTool', url: mcp.url + path, headers, tool });
  const local = (tool: string) => ({ kind: 'McpTool', command: MCP_COMMAND, env: ['TOOL_KEY'], tool });
  const otherFleet = {
    url: fleet.coordinators[0]!.url,
    headers: { authorization: `Bearer ${fleet.processes.token}` },
  };
  const hosted = {
    'fleet-by-a2a': { kind: 'A2a', ...otherFleet, skill: 'double' },
    'fleet-by-mcp': { kind: 'McpTool', ...otherFleet, url: `${otherFleet.url}/mcp`, tool: 'double' },
    http: { kind: 'Http', url: web.url, headers },
    cardless: { kind: 'A2a', url: `${web.url}/private` },
    envelope: { kind: 'Http', url: web.url, mode: 'envelope', method: 'PUT' },
    ...Object.fromEntries(['add', 'reply', 'letters', 'relay', 'ad'].map((tool) => [tool, remote(tool)])),
    ...Object.fromEntries(
      ['add', 'letters', 'relay', 'env', 'crash'].map((tool) => [`local-${tool}`, local(tool)]),
    ),
    'old-add': remote('add', '/2025'),
    'old-relay': remote('relay', '/2025'),
    dropped: remote('add', '/drops'),
    greet: { kind: 'McpTool', command: [process.execPath, resolve('test/hosts/mcp-stdio-2025.mjs')] },
    a2a: { kind: 'A2a', url: a2a.url, headers },
    texter: { kind: 'A2a', url: `${a2a.url}/text`, skill: 'echo', mode: 'envelope' },
    moved: { kind: 'A2a', url: `${a2a.url}/moved`, headers },
    trusted: { kind: 'A2a', url: `${a2a.url}/moved`, origins: [neighbour.url] },
  };
  hosts = await hosting(fleet, hosted, {
    env: { TOOL_KEY: TOKEN, MUSTER_MAX_PAYLOAD_BYTES: String(LIMIT_BYTES) },
  });
}, 120_000);
afterAll(async () => {
  await fleet.stop();
  for (const server of [web, elsewhere, mcp, a2a, neighbour]) server.stop();
});

const cancel = (run: { id: string }) => hosts.space.post(`/v1/runs/${run.id}/cancel`, { reason: 'Enough.' });

describe('an HTTP endpoint', () => {
  it('gets JSON unchanged, with its headers, the trace and an idempotency key', async () => {
    const run = await hosts.run('http', AWKWARD);
    expect(JSON.stringify(run.output)).toBe(JSON.stringify(AWKWARD));
    expect(web.of(run)).toMatchObject([
      {
        method: 'POST',
        headers: {
          authorization: `Bearer ${TOKEN}`,
          'idempotency-key': run.id,
          'muster-timeout-ms': '3600000',
        },
      },
    ]);
  });

  it('can take the task, and give usage, in an envelope', async () => {
    const run = await hosts.run('envelope', { answer: { output: 1, usage: { costUsd: 2 } } });
    expect(run).toMatchObject({ output: 1, usage: { costUsd: 2 } });
    expect(web.of(run)).toMatchObject([{ method: 'PUT', body: { task: { run: run.id, attempt: 1 } } }]);
  });

  it.each([
    [{ status: 500 }, 'http-500', 2],
    [{ status: 503 }, 'http-503', 2],
    [{ status: 401 }, 'http-401', 1],
    [{ status: 413 }, 'payload-too-large', 1],
    [{ status: 302, with: { location: '/next' } }, 'redirect-refused', 1],
    [{ status: 307, with: { location: '/' } }, undefined, 1],
    [{ status: 204 }, undefined, 1],
    [{ text: '<html>' }, 'invalid-reply', 1],
    [{ text: '\uFEFF{}\r\n' }, undefined, 1],
    [{ zipped: 10 * LIMIT_BYTES }, 'payload-too-large', 1],
    [{ breaks: true }, 'connection-failed', 2],
  ])('that does %j ends with %s after %i attempts', async (input, code, attempts) => {
    const run = await hosts.run('http', input);
    expect([run.error?.code, run.attempts]).toEqual([code, attempts]);
  });

  it('has its reason in the trace, without the secret', async () => {
    const run = await hosts.run('http', { status: 403 });
    expect(run.error.message).toContain('The server answered 403: No, Bearer $TOOL_KEY.');
    expect(JSON.stringify(await hosts.space.events(run.id)) + hosts.gateway.output()).not.toContain(TOKEN);
  });

  it('that answers 404 is told apart by what was added to its URL, and not by the URL', async () => {
    expect((await hosts.run('cardless', 'Hello.')).error.message).toBe(
      'The server answered 404 for its "url" followed by /.well-known/agent-card.json: No such page.',
    );
  });

  it('is called again after a 429, at no cost in attempts', async () => {
    const run = await hosts.run('http', { status: 429, with: { 'retry-after': '0' } });
    expect([run.state, run.attempts, web.of(run).length]).toEqual(['completed', 1, 4]);
  });

  it('cannot redirect a call to another origin', async () => {
    const run = await hosts.run('http', { status: 307, with: { location: elsewhere.url } });
    expect(run.error).toMatchObject({
      code: 'redirect-refused',
      message: expect.stringContaining(elsewhere.url),
    });
    expect(elsewhere.requests).toEqual([]);
  });

  it('is hung up on at the timeout', async () => {
    const run = await hosts.startWith({ timeout: '500ms' }, 'http', { hangs: true });
    expect((await hosts.space.finish(run.id)).error.code).toBe('timeout');
    await eventually(() => expect(web.of(run).filter(({ signal }) => !signal.aborted)).toEqual([]));
  });
});

describe('an MCP tool', () => {
  it.each(['add', 'old-add', 'local-add'])('%s gives its result, usage and progress', async (agent) => {
    const run = await hosts.run(agent, { a: 1, b: 2 });
    expect(run).toMatchObject({ output: { sum: 3 }, usage: { costUsd: 0.25 } });
    expect(await hosts.progressOf(run)).toEqual([{ tool: 'add', progress: 1, total: 2, message: 'Adding' }]);
    await eventually(() => expect(mcp.sessions.size).toBe(0));
  });

  it('is called in the newest revision that its server speaks, with the trace', async () => {
    const run = await hosts.run('add', { a: 1, b: 2 });
    expect(mcp.of(run).at(-1)).toMatchObject({
      headers: { 'mcp-protocol-version': '2026-07-28', authorization: `Bearer ${TOKEN}` },
      body: { params: { _meta: { traceparent: expect.stringContaining(run.id) } } },
    });
    expect((await hosts.run('greet')).output).toBe('Hello.');
  });

  const text = (words: string) => ({ type: 'text', text: words });
  const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };
  it.each([
    [[text('{"a":1}')], { a: 1 }],
    [[text('007'), text('[b')], '007\n[b'],
    [[text('a'), image], { content: [text('a'), image] }],
  ])('that gives %j has the output %j', async (content, output) => {
    expect((await hosts.run('reply', { content })).output).toEqual(output);
  });

  it.each([
    ['reply', { isError: true, content: [text(`Bad ${TOKEN}`)] }, 'tool-failed', 2, 'Bad $TOOL_KEY'],
    ['ad', {}, 'unknown-tool', 1, 'Did you mean "add"?'],
    ['add', [1, 2], 'invalid-input', 1, 'must be an object'],
    ['dropped', {}, 'connection-failed', 2, 'hung up'],
    ['letters', { count: 10 * LIMIT_BYTES }, 'payload-too-large', 1, 'over the limit'],
    ['local-letters', { count: 10 * LIMIT_BYTES }, 'payload-too-large', 1, 'over the limit'],
    ['local-crash', {}, 'command-failed', 2, 'status 3: Lost $TOOL_KEY'],
  ])('%s given %j fails with %s', async (agent, input, code, attempts, words) => {
    expect(await hosts.run(agent, input)).toMatchObject({
      attempts,
      error: { code, message: expect.stringContaining(words) },
    });
  });

  it('gets only the variables that its file names', async () => {
    expect(Object.keys((await hosts.run('local-env')).output)).toEqual(['PATH', 'TOOL_KEY']);
  });

  it('hears of a cancel in either revision, and a local one loses its children', async () => {
    const steps = Object.fromEntries(
      ['relay', 'old-relay', 'local-relay'].map((agent, index) => [
        `step${index}`,
        { agent, ...QUICK_HEARTBEAT, input: { hangs: true, spawns: agent === 'local-relay' } },
      ]),
    );
    await hosts.space.apply(JSON.stringify({ kind: 'Workflow', name: 'hanging', steps }));
    const run = await hosts.space.start({ workflow: 'hanging' });
    const notes = async (key: string) =>
      [...mcp.notes, ...(await notesIn(hosts.folder))].filter(
        (note) => note[key] && note.meta.traceparent.includes(run.id),
      );
    await eventually(async () => expect([await notes('tool'), await notes('child')].flat()).toHaveLength(4));
    await cancel(run);
    await eventually(async () => expect(await notes('isCanceled')).toHaveLength(3));
    const [{ child }] = await notes('child');
    await eventually(() => expect(isRunning(child)).toBe(false));
  });
});

describe('an A2A agent', () => {
  it('is found by its card, and gives its artifact and usage', async () => {
    const run = await hosts.run('a2a', { city: 'Paris' });
    expect(run).toMatchObject({ output: { city: 'Paris' }, usage: { inputTokens: 7 } });
    const [sent] = a2a.calls(run, 'SendMessage');
    expect(sent!.headers).toMatchObject({ authorization: `Bearer ${TOKEN}`, 'a2a-version': '1.0' });
    expect(sent!.body.params.message.metadata).toEqual({});
  });

  it('that takes only text gets JSON as text, and is polled if it has no streams', async () => {
    const run = await hosts.run('texter', { city: 'Paris' });
    expect(run.output).toEqual({ city: 'Paris' });
    expect(a2a.calls(run, 'SendMessage')[0]!.body.params.message).toMatchObject({
      parts: [{ text: '{"city":"Paris"}' }],
      metadata: { skill: 'echo', muster: { task: { run: run.id } } },
    });
    expect(a2a.calls(run, 'SubscribeToTask')).toEqual([]);
  });

  it.each([
    [{ says: 'At once.' }, 'At once.'],
    [{ artifacts: [[{ text: 'a' }, { text: 'b' }], [{ data: [1] }]] }, ['ab', [1]]],
    [{ artifacts: [[{ text: 'a' }, { url: 'urn:file' }]] }, { parts: [{ text: 'a' }, { url: 'urn:file' }] }],
  ])('that does %j gives %j', async (input, output) => {
    expect((await hosts.run('a2a', input)).output).toEqual(output);
  });

  it.each([
    ['FAILED', 'a2a-failed', 2],
    ['REJECTED', 'a2a-rejected', 1],
    ['AUTH_REQUIRED', 'a2a-auth-required', 1],
  ])('whose task is %s gives %s, after %i of them', async (ends, code, attempts) => {
    const run = await hosts.run('a2a', { ends });
    expect(run).toMatchObject({ attempts, error: { code, message: expect.stringContaining(': No.') } });
    const messageIds = a2a.calls(run, 'SendMessage').map(({ body }) => body.params.message.messageId);
    expect(new Set(messageIds).size).toBe(attempts);
  });

  it('keeps its task through a failed attempt, and has its progress passed on', async () => {
    a2a.intercepts.push(
      ({ body }) => (body.method === 'SubscribeToTask' ? new Response('', { status: 502 }) : undefined),
      ({ body }) => (body.method === 'GetTask' ? new Response('', { status: 502 }) : undefined),
    );
    const run = await hosts.space.start({
      agent: 'a2a',
      input: { hangs: true, artifacts: [[{ text: 'Done.' }]] },
    });
    await eventually(() => expect(a2a.calls(run, 'SubscribeToTask')).toHaveLength(2));
    a2a.waiting.get(a2a.calls(run, 'GetTask')[0]!.body.params.id)!.goOn();
    const { output, steps } = await hosts.space.finish(run.id);
    expect([output, Object.values<any>(steps)[0].attempts]).toEqual(['Done.', 2]);
    expect(a2a.calls(run, 'SendMessage')).toHaveLength(1);
    expect(await hosts.progressOf(run)).toContainEqual({ text: 'Done.' });
  });

  const rpcError =
    (method: string, code: number) =>
    ({ body }: Heard) =>
      body.method === method
        ? Response.json({ jsonrpc: '2.0', id: body.id, error: { code, message: 'No.' } })
        : undefined;

  it('is asked again after a fault, and not after a refusal', async () => {
    a2a.intercepts.push(rpcError('SendMessage', -32603), rpcError('SendMessage', -32602));
    expect(await hosts.run('a2a', 'Hi.')).toMatchObject({ attempts: 2, error: { code: 'a2a-rejected' } });
    a2a.intercepts.push(rpcError('SendMessage', -32005));
    expect(await hosts.run('a2a', 'Hi.')).toMatchObject({ attempts: 1, error: { code: 'a2a-rejected' } });
  });

  it('is given the work anew if it has forgotten its task', async () => {
    a2a.intercepts.push(rpcError('GetTask', -32001), rpcError('GetTask', -32001));
    const run = await hosts.run('texter', 'Hi.');
    expect([run.output, a2a.calls(run, 'SendMessage').length]).toEqual(['Hi.', 2]);
  });

  it('has its task canceled even if the attempt ended before its id was known', async () => {
    const ended = new EventTarget();
    a2a.intercepts.push(() => once(ended, 'run').then(() => undefined));
    const run = await hosts.startWith({ timeout: '1s' }, 'a2a', { hangs: true });
    expect((await hosts.space.finish(run.id)).error.code).toBe('timeout');
    ended.dispatchEvent(new Event('run'));
    // On a machine so slow that nothing was sent in time, there is nothing to cancel.
    await eventually(() =>
      expect(a2a.calls(run, 'CancelTask').length).toBe(a2a.calls(run, 'SendMessage').length),
    );
    a2a.intercepts.length = 0;
  });

  it('has its question put to a person, and gets the answer in the same task', async () => {
    const decide = async (decision: object) => {
      const run = await hosts.run('a2a', { asks: 'Which city?' });
      const [review] = (await hosts.space.read(`/v1/reviews?run=${run.id}`)).items;
      expect(review).toMatchObject({ reason: 'question', actual: 'Which city?' });
      await hosts.space.post(`/v1/reviews/${review.id}/decision`, { reason: 'I know.', ...decision });
      return { ...(await hosts.space.closed(run.id)), remote: a2a.calls(run, 'GetTask')[0]!.body.params.id };
    };
    const answered = await decide({ verdict: 'correct', output: 'Paris' });
    expect(answered.output).toBe('Paris');
    expect(a2a.calls(answered, 'SendMessage').map(({ body }) => body.params.message.taskId)).toEqual([
      undefined,
      answered.remote,
    ]);
    const refused = await decide({ verdict: 'reject' });
    expect(refused.state).toBe('failed');
    expect(a2a.canceled).toContain(refused.remote);
  });

  it('is canceled with a run that waits for the answer to its question', async () => {
    const run = await hosts.run('a2a', { asks: 'Which city?' });
    const remote = a2a.calls(run, 'GetTask')[0]!.body.params.id;
    expect([run.state, a2a.canceled.includes(remote)]).toEqual(['input-required', false]);
    await hosts.space.post(`/v1/runs/${run.id}/cancel`, { reason: 'Enough.' });
    await eventually(() =>
      expect(a2a.calls(run, 'CancelTask')).toMatchObject([{ body: { params: { id: remote } } }]),
    );
  });

  it("is called at another origin than its card's only if the file lists it", async () => {
    expect((await hosts.run('moved', 'Hi.')).error.code).toBe('unusable-card');
    expect(neighbour.requests).toEqual([]);
    expect((await hosts.run('trusted', 'Hi.')).output).toBe('Hi.');
  });
});

it("calls another fleet's workflow, by A2A and by MCP", async () => {
  const double = {
    kind: 'Workflow',
    name: 'double',
    input: { type: 'object' },
    steps: { twice: { script: '${{ input.n * 2 }}' } },
  };
  await fleet.namespace(JSON.stringify(double), 'default');
  for (const agent of ['fleet-by-a2a', 'fleet-by-mcp'])
    expect(await hosts.run(agent, { n: 21 })).toMatchObject({ output: { twice: 42 } });
});
