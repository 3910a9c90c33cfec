import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Clock, systemClock } from '#clock';
import { defineAgent } from '../define-agent.js';
import { RunError, everyItem, MusterClient, MusterError, type MusterClientOptions } from './index.js';

type Reply = (response: ServerResponse) => void;

const RUN = 'a'.repeat(24);
const SSE = { 'content-type': 'text/event-stream' };
const cleanUps: (() => void)[] = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

/** A server that gives these replies in turn, and then cuts every connection. */
async function serving(
  replies: Reply[],
  { clock, ...options }: Partial<MusterClientOptions> & { clock?: Clock } = {},
) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    request.resume().on('end', () => (replies.shift() ?? cut)(response));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = new MusterClient(
    { url: `${url}/behind/`, token: 'secret', maxRetries: 0, ...options },
    clock,
  );
  cleanUps.push(() => server.close().closeAllConnections());
  return { client, requests };
}

const json =
  (body: unknown, status = 200, headers = {}): Reply =>
  (response) =>
    response.writeHead(status, headers).end(JSON.stringify(body));
const cut: Reply = (response) => response.destroy();
const event = (seq: number, type = 'step-opened') => `id: ${seq}\ndata: ${JSON.stringify({ seq, type })}\n\n`;
const stream =
  (text: string, then: Reply = (response) => response.end()): Reply =>
  (response) =>
    response.writeHead(200, SSE).write(text, () => then(response));

async function seqsOf(items: AsyncIterable<{ seq: number }>): Promise<number[]> {
  const seqs: number[] = [];
  for await (const { seq } of items) seqs.push(seq);
  return seqs;
}

test('calls share a connection, and carry the token, the namespace and the key', async () => {
  const { client, requests } = await serving([json({}, 201), json({})], { namespace: 'team' });
  await client.start({ agent: 'echo', input: 'é' }, { idempotencyKey: 'clé', wait: '1s' });
  await client.agent('../runs?x');
  const [first, second] = requests as [IncomingMessage, IncomingMessage];
  expect(first.headers).toMatchObject({ authorization: 'Bearer secret', 'muster-namespace': 'team' });
  expect(Buffer.from(first.headers['idempotency-key'] as string, 'latin1').toString()).toBe('clé');
  expect([first.url, second.url]).toEqual(['/behind/v1/runs?wait=1s', '/behind/v1/agents/..%2Fruns%3Fx']);
  expect(second.socket).toBe(first.socket);
});

test('what would reach another route, or break a header, is never sent', async () => {
  const { client, requests } = await serving([]);
  await expect(client.run('stale')).rejects.toMatchObject({ code: 'not-found' });
  await expect(client.parked.drop('..')).rejects.toMatchObject({ code: 'not-found' });
  await expect(client.start({}, { idempotencyKey: 'a\r\nb' })).rejects.toMatchObject({
    code: 'invalid-request',
  });
  expect(requests).toEqual([]);
});

test('a problem document becomes a MusterError, and any other page a bad-answer', async () => {
  const problem = { title: 'x', status: 429, code: 'ceiling-reached', detail: 'Full.', stalest: [RUN] };
  const page: Reply = (response) => response.writeHead(502).end('<html>');
  const { client } = await serving([json(problem, 429, { 'retry-after': '2' }), page]);
  const error: unknown = await client.start({}).catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(MusterError);
  expect(error).toMatchObject({ code: 'ceiling-reached', status: 429, message: 'Full.' });
  expect(error).toHaveProperty('details', { stalest: [RUN], retryAfterMs: 2000 });
  await expect(client.status()).rejects.toMatchObject({ code: 'bad-answer', status: 502 });
});

test('a kept connection that is cut is tried again only where a repeat is safe', async () => {
  const { client, requests } = await serving([json({}), cut, json({ id: RUN }), cut, json({})]);
  await client.status();
  expect(await client.start({}, { idempotencyKey: 'key' })).toEqual({ id: RUN });
  await expect(client.start({})).rejects.toMatchObject({ code: 'unreachable' });
  expect(requests).toHaveLength(4);
});

test('a silent server times out', async () => {
  const { client } = await serving([() => undefined], { timeoutMs: 20 });
  await expect(client.status()).rejects.toThrow(/^Can't reach Muster at .*: no answer within 20ms\.$/);
});

test('everyItem goes past an empty page', async () => {
  const pages = [json({ items: [], next: '1' }), json({ items: [{ seq: 2 }], next: null })];
  const { client, requests } = await serving(pages);
  expect(await seqsOf(everyItem((after) => client.events(RUN, { after })))).toEqual([2]);
  expect(requests[1]?.url).toMatch(/events\?after=1$/);
});

/** Notes each pause, and makes none. */
function hasty() {
  const pausesMs: number[] = [];
  const after = (delayMs: number, callback: () => void) =>
    systemClock.after(0 * pausesMs.push(delayMs), callback);
  return { pausesMs, options: { maxRetries: 2, clock: { ...systemClock, after } } };
}

describe('retries', () => {
  const down = json({ code: 'unavailable', detail: 'Away.' }, 503, { 'retry-after': '3' });
  const keysOf = (requests: IncomingMessage[]) => requests.map(({ headers }) => headers['idempotency-key']);

  test('repeat a start and a signal under one key each, as late as the server asks', async () => {
    const { pausesMs, options } = hasty();
    const { client, requests } = await serving([cut, down, json({ id: RUN }), down, json({})], options);
    expect(await client.start({ agent: 'echo' })).toEqual({ id: RUN });
    await client.signal(RUN, 'go');
    const [start, , , signal] = keysOf(requests);
    expect(keysOf(requests)).toEqual([start, start, start, signal, signal]);
    expect(new Set([start, signal, undefined]).size).toBe(3);
    expect(pausesMs.slice(1)).toEqual([3000, 3000]);
  });

  test('repeat only the calls of a batch that got no answer', async () => {
    const partly: Reply = (response) =>
      response
        .writeHead(200, { 'content-type': 'application/x-ndjson' })
        .write('{"index":1,"run":{"id":"second"}}\n', () => response.socket?.end());
    const { client, requests } = await serving([partly, json({ id: 'first' })], hasty().options);
    const runs = await Promise.all(['a', 'b'].map((idempotencyKey) => client.start({}, { idempotencyKey })));
    expect([runs, keysOf(requests)]).toEqual([
      [{ id: 'first' }, { id: 'second' }],
      [undefined, 'a'],
    ]);
  });

  test('leave alone a refusal and a call that could act twice, and end at their limit', async () => {
    const full = json({ code: 'ceiling-reached', detail: 'Full.' }, 429);
    const { client, requests } = await serving([full, down, down, down, down], hasty().options);
    await expect(client.start({})).rejects.toMatchObject({ status: 429 });
    await expect(client.decide('review', { verdict: 'approve' })).rejects.toMatchObject({ status: 503 });
    expect(requests).toHaveLength(2);
    await expect(client.status()).rejects.toMatchObject({ status: 503 });
    expect(requests).toHaveLength(5);
  });

  test('repeat a reading that is text', async () => {
    const { client } = await serving([down, (response) => response.end('flowchart LR')], hasty().options);
    expect(await client.readings.handoffDiagram()).toBe('flowchart LR');
  });

  test('end with the signal, and with the client', async () => {
    const stop = new AbortController();
    const stopping: Reply = (response) => {
      down(response);
      stop.abort(new Error('Enough.'));
    };
    const closing: Reply = () => client.close();
    const { client, requests } = await serving([stopping, closing], { maxRetries: 9 });
    await expect(client.start({}, { signal: stop.signal })).rejects.toThrow('Enough.');
    await expect(client.status()).rejects.toMatchObject({ code: 'unreachable' });
    expect(requests).toHaveLength(2);
  });
});

test('call waits through a review for the output, and throws for a run that fails', async () => {
  const run = (state: string, more = {}) => json({ id: RUN, state, ...more });
  const error = { code: 'timeout', message: 'Too slow.' };
  const replies = [
    run('working'),
    run('input-required'),
    run('completed', { output: 4 }),
    run('failed', { error }),
  ];
  const { client } = await serving(replies, hasty().options);
  expect(await client.call(defineAgent({ name: 'double', run: (input: number) => input * 2 }), 2)).toBe(4);
  const thrown: unknown = await client.output(RUN).catch((one: unknown) => one);
  expect(thrown).toBeInstanceOf(RunError);
  expect(thrown).toMatchObject({ code: 'timeout', run: { id: RUN } });
});

describe('streams', () => {
  test('resume after a cut in mid-event, an outage and an orderly end, with each event once', async () => {
    const { client, requests } = await serving([
      stream(`: keep-alive\n\n${event(1)}${event(2).slice(0, 20)}`, (response) => response.socket?.end()),
      json({ code: 'unavailable', detail: 'Stopping.' }, 503),
      stream(event(2).replaceAll('\n', '\r\n')),
      json({ state: 'working' }),
      stream(event(2) + event(3, 'run-closed')),
    ]);
    expect(await seqsOf(client.followEvents(RUN))).toEqual([1, 2, 3]);
    expect(requests.map(({ headers }) => headers['last-event-id'] ?? '')).toEqual(['', '1', '1', '', '2']);
  });

  test('progress that came just before the close is not lost', async () => {
    const { client } = await serving([stream(event(1)), json({ state: 'completed' }), stream(event(2))]);
    expect(await seqsOf(client.followProgress(RUN))).toEqual([1, 2]);
  });

  test('throw a refusal at once, and an outage once their patience ends', async () => {
    const { client } = await serving([json({ code: 'not-found', detail: 'No run.' }, 404), stream(event(1))]);
    await expect(seqsOf(client.followEvents(RUN))).rejects.toMatchObject({ status: 404 });
    const impatient = client.followEvents(RUN, { resumeWithinMs: 1 });
    await expect(seqsOf(impatient)).rejects.toMatchObject({ code: 'unreachable' });
  });

  test.each(['abort', 'break'])('free their connection on %s', async (how) => {
    const { client, requests } = await serving([stream(event(1), () => undefined)]);
    const stop = new AbortController();
    let closed: Promise<unknown> | undefined;
    for await (const { seq } of client.followEvents(RUN, { signal: stop.signal })) {
      closed = new Promise((resolve) => requests[0]!.socket.once('close', () => resolve(seq)));
      if (how === 'break') break;
      stop.abort();
    }
    expect(await closed).toBe(1);
  });
});

describe('calls of one turn', () => {
  const LINES = { 'content-type': 'application/x-ndjson' };
  const line = (index: number) => `${JSON.stringify({ index, run: { id: `run-${index}` } })}\n`;
  const lines =
    (count: number): Reply =>
    (response) =>
      response.writeHead(200, LINES).end(Array.from({ length: count }, (_, index) => line(index)).join(''));

  test('are split by count and size, and go alone with another wait or a signal', async () => {
    const replies = [lines(1000), lines(2), json({}), json({}), json({}), json({})];
    const { client, requests } = await serving(replies, { maxConnections: 1 });
    await Promise.all(Array.from({ length: 1002 }, () => client.start({ agent: 'echo' })));
    await Promise.all([
      client.start({ input: 'x'.repeat(200_000) }),
      client.start({ input: 'x'.repeat(200_000) }),
      client.start({}, { wait: '1s' }),
      client.start({}, { signal: new AbortController().signal }),
    ]);
    expect(requests.map(({ url }) => url?.includes('batch'))).toEqual([
      true,
      true,
      false,
      false,
      false,
      false,
    ]);
  });

  test('keep the answers that came before a cut, and only the others fail', async () => {
    const partly: Reply = (response) =>
      response.writeHead(200, LINES).write(line(1) + line(0).slice(0, 9), () => response.socket?.end());
    const { client } = await serving([partly, lines(1), json({ code: 'unauthorized', detail: 'No.' }, 401)]);
    const two = () => Promise.allSettled([client.start({}), client.start({})]);
    expect(await two()).toMatchObject([{ reason: { code: 'unreachable' } }, { value: { id: 'run-1' } }]);
    expect(await two()).toMatchObject([{ value: { id: 'run-0' } }, { reason: { code: 'bad-answer' } }]);
    expect(await two()).toMatchObject([{ reason: { status: 401 } }, { reason: { status: 401 } }]);
  });
});
