import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import {
  ListTasksRequest,
  SendMessageRequest,
  StreamResponse,
  Task,
  TaskPushNotificationConfig,
} from '@a2a-js/sdk';
import { ClientFactory, JsonRpcTransportFactory } from '@a2a-js/sdk/client';
import {
  ContentTypeNotSupportedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import { api, metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { EMAIL, type Fleet, startFleet, TOKEN, TRACE_ID, TRACEPARENT } from './fleet.fixture.js';

const CARD = '/.well-known/agent-card.json';
const AT_ONCE = { returnImmediately: true };

let fleet: Fleet;
let admin: Peer;
let elsewhere: Peer;
beforeAll(async () => {
  fleet = await startFleet();
  [admin, elsewhere] = await Promise.all([peer(fleet.one.url), peer(fleet.other.url)]);
});
afterAll(() => fleet.stop());

type Peer = Awaited<ReturnType<typeof peer>>;

/** The official client, with what it takes and gives in the form of the wire. */
async function peer(url: string, token = TOKEN, more: Record<string, string> = {}) {
  const fetchImpl: typeof fetch = (input, init) =>
    fetch(input, {
      ...init,
      headers: { ...(init?.headers as object), authorization: `Bearer ${token}`, ...more },
    });
  // oxlint-disable-next-line typescript/no-unsafe-class-instance-assignment -- The SDK types its options as a class.
  const transports = [new JsonRpcTransportFactory({ fetchImpl })];
  const client = await new ClientFactory({ transports }).createFromUrl(url);
  const wire = (task: unknown): any => Task.toJSON(task as Task);
  const send = async (message: object, configuration?: object) =>
    wire(await client.sendMessage(requestOf(message, configuration)));
  return {
    client,
    send,
    start: (skill: string, data: unknown = {}, configuration?: object) =>
      send({ metadata: { skill }, parts: [{ data }] }, configuration),
    say: (taskId: string, text: string) => send({ taskId, parts: [{ text }] }),
    get: async (id: string) => wire(await client.getTask({ id, tenant: '' })),
    cancel: async (id: string) =>
      wire(await client.cancelTask({ id, tenant: '', metadata: { reason: 'Not needed.' } })),
    list: (filter: object) => client.listTasks(ListTasksRequest.fromJSON(filter)),
    pushTo: (config: object) =>
      client.createTaskPushNotificationConfig(TaskPushNotificationConfig.fromJSON(config)),
    pushesOf: async (taskId: string) =>
      (await client.listTaskPushNotificationConfig({ taskId, tenant: '', pageSize: 0, pageToken: '' }))
        .configs,
  };
}

const requestOf = (message: object, configuration?: object) =>
  SendMessageRequest.fromJSON({
    message: { messageId: randomUUID(), role: 'ROLE_USER', ...message },
    configuration,
  });
const outputOf = (task: any) => task.artifacts[0].parts[0].data ?? task.artifacts[0].parts[0].text;
const stateOf = (task: any) => task.status.state.replace('TASK_STATE_', '');

async function rest(stream: AsyncIterable<StreamResponse>): Promise<any[]> {
  const events = [];
  for await (const event of stream) events.push(StreamResponse.toJSON(event));
  return events;
}

const rpc = (method: string, params: unknown, token = TOKEN) =>
  api(fleet.one.url, token, { 'a2a-version': '1.0' }).post('/a2a', { jsonrpc: '2.0', id: 1, method, params });

describe('the card', () => {
  it('tells nobody without a token what there is', async () => {
    const stranger = api(fleet.one.url);
    const [whole, real, unreal] = await Promise.all(
      ['', '/a2a/greet', '/a2a/gruel'].map((base) => stranger.get(base + CARD)),
    );
    expect(whole!.body.skills.map(({ id }: any) => id)).toEqual(['run']);
    expect(JSON.stringify(whole!.body)).not.toMatch(/greet|echo/i);
    expect(JSON.stringify(real!.body).replaceAll('greet', 'gruel')).toBe(JSON.stringify(unreal!.body));
    expect((await api(fleet.one.url, 'wrong').get(CARD)).status).toBe(401);
    expect((await stranger.post('/a2a', {})).status).toBe(401);
  });

  it('lists as skills what its reader may start', async () => {
    expect((await admin.client.getAgentCard()).skills).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ id: 'greet', description: 'Greets by name.', tags: ['workflow'] }),
        expect.objectContaining({ id: 'echo', tags: ['agent'] }),
      ]),
    );
    const limited = await fleet.tokenFor('greeter', ['submitter'], {
      workflows: ['greet', 'reserved'],
      agents: [],
    });
    expect((await api(fleet.one.url, limited).get(CARD)).body.skills.map(({ id }: any) => id)).toEqual([
      'greet',
    ]);
  });
});

describe('a message', () => {
  it("drives a run to its end, under the caller's trace", async () => {
    const greeter = await peer(`${fleet.one.url}/a2a/greet/`, TOKEN, { traceparent: TRACEPARENT });
    const task = await greeter.send({ parts: [{ text: 'world' }] });
    expect([stateOf(task), outputOf(task)]).toEqual(['COMPLETED', { greeting: 'Hello, world' }]);
    expect(await elsewhere.get(task.id)).toEqual(task);
    expect(await fleet.traceOf(task.id)).toContain(TRACE_ID);
    const labels = { protocol: 'a2a', method: 'SendMessage', outcome: 'ok' };
    expect(metric(await fleet.one.metrics(), 'muster_protocol_requests_total', labels)).toBeGreaterThan(0);
  });

  it('starts one run, however often and wherever it is sent', async () => {
    const message = { messageId: 'once', metadata: { skill: 'echo' }, parts: [{ text: 'a' }] };
    const [first, again] = await Promise.all([admin.send(message), elsewhere.send(message)]);
    expect([again, outputOf(again)]).toEqual([first, 'a']);
    await expect(admin.send({ ...message, parts: [{ text: 'b' }] })).rejects.toThrow('with another body');
  });

  it("gives an agent's own parts, and its failure", async () => {
    const file = { raw: 'aGk=', filename: 'hi.txt', mediaType: 'text/plain' };
    expect((await admin.start('echo', { $parts: [file] })).artifacts[0].parts).toEqual([file]);
    expect(outputOf(await admin.start('echo', { $parts: [{ raw: 1 }] }))).toEqual({ $parts: [{ raw: 1 }] });
    const { status } = await admin.start('broken');
    expect(status).toMatchObject({
      state: 'TASK_STATE_FAILED',
      message: { parts: [{ text: 'It broke.' }, { data: { error: { code: 'out-of-ink' } } }] },
    });
  });

  it('streams progress, then the output, then the end', async () => {
    const events = await rest(
      admin.client.sendMessageStream(requestOf({ metadata: { skill: 'chatty' }, parts: [{ text: 'hi' }] })),
    );
    expect(stateOf(events[0].task)).toBe('SUBMITTED');
    expect(events.flatMap((event) => event.statusUpdate?.status.message?.parts ?? [])).toEqual([
      { text: 'Reading.' },
    ]);
    expect(events.slice(-2)).toMatchObject([
      { artifactUpdate: { artifact: { parts: [{ text: 'hi' }] }, lastChunk: true } },
      { statusUpdate: { status: { state: 'TASK_STATE_COMPLETED' } } },
    ]);
  });

  it.each<[string, unknown, number, string]>([
    ['SendMessage', {}, -32602, 'message is missing'],
    ['SendMessage', { message: { parts: [null] } }, -32602, 'params holds a null'],
    [
      'SendMessage',
      { message: { messageId: 'empty', role: 'ROLE_USER', parts: [] } },
      -32602,
      'at least one part',
    ],
    ['ListTasks', { pageSize: 101 }, -32602, 'pageSize'],
    ['ListTasks', { pageToken: 'junk' }, -32602, 'junk'],
    ['GetTask', { id: 'x', tenant: 'team' }, -32602, 'Muster-Namespace'],
    ['GetTask', { id: 'policy' }, -32001, 'There is no run'],
    ['getTask', {}, -32601, 'GetTask'],
    ['constructor', {}, -32601, 'no method'],
  ])('is refused for a clear cause: %s %j', async (method, params, code, words) => {
    expect((await rpc(method, params)).body).toMatchObject({
      id: 1,
      error: { code, message: expect.stringContaining(words) },
    });
  });

  it('is refused for its skill, its input, a file or its version', async () => {
    await expect(admin.start('gret')).rejects.toThrow('Did you mean');
    await expect(admin.start('greet', { text: 7 })).rejects.toThrow('text');
    await expect(admin.send({ parts: [{ text: 'hi' }] })).rejects.toThrow('metadata.skill');
    await expect(admin.send({ parts: [{ raw: 'aGk=' }] })).rejects.toThrow(ContentTypeNotSupportedError);
    expect(
      (await fleet.one.post('/a2a', { jsonrpc: '2.0', id: 1, method: 'message/send' })).body.error.code,
    ).toBe(-32009);
    expect((await fleet.one.post('/a2a', '{')).body.error.code).toBe(-32700);
  });

  it('keeps its data as it is, whatever the keys', async () => {
    const data = JSON.parse('{"constructor":1,"toString":[],"__proto__":{"a":1}}');
    expect(JSON.stringify(outputOf(await admin.start('echo', data)))).toBe(JSON.stringify(data));
    const message = {
      messageId: 'null',
      role: 'ROLE_USER',
      metadata: { skill: 'echo' },
      parts: [{ data: null }],
    };
    expect(stateOf((await rpc('SendMessage', { message })).body.result.task)).toBe('COMPLETED');
  });

  it('is answered with the open task by a coordinator that stops', async () => {
    const passing = await fleet.addCoordinator();
    const waiting = (await peer(passing.url)).send({
      contextId: 'stopping',
      metadata: { skill: 'paused' },
      parts: [{ text: '' }],
    });
    await eventually(async () => expect((await admin.list({ contextId: 'stopping' })).totalSize).toBe(1));
    await passing.stop();
    expect(stateOf(await waiting)).toBe('WORKING');
  });

  it('meets the ceilings', async () => {
    await admin.start('scarce', {}, AT_ONCE);
    const { status, headers, body } = await rpc(
      'SendMessage',
      SendMessageRequest.toJSON(requestOf({ metadata: { skill: 'scarce' }, parts: [{ text: '' }] })),
    );
    expect([status, headers.has('retry-after'), body.error.data[0].reason]).toEqual([
      429,
      true,
      'CEILING_REACHED',
    ]);
  });
});

describe('a task', () => {
  it('can be followed from another coordinator', async () => {
    const { id } = await admin.start('paused', {}, AT_ONCE);
    const stream = elsewhere.client.resubscribeTask({ id, tenant: '' });
    expect((await stream.next()).value).toMatchObject({ payload: { $case: 'task', value: { id } } });
    await fleet.one.post(`/v1/runs/${id}/signals/go`, '"late"');
    expect((await rest(stream)).at(-2).artifactUpdate.artifact.parts).toEqual([{ text: 'late' }]);
    await expect(rest(admin.client.resubscribeTask({ id, tenant: '' }))).rejects.toThrow(
      UnsupportedOperationError,
    );
    await expect(admin.cancel(id)).rejects.toThrow(TaskNotCancelableError);
    await expect(admin.say(id, 'more')).rejects.toThrow(UnsupportedOperationError);
  });

  it("is canceled, on the record, and is no other submitter's to see", async () => {
    const [owner, stranger] = await Promise.all(
      ['owner', 'stranger'].map(async (name) =>
        peer(fleet.one.url, await fleet.tokenFor(name, ['submitter'])),
      ),
    );
    const { id } = await owner!.start('patient', {}, AT_ONCE);
    await expect(stranger!.get(id)).rejects.toThrow(TaskNotFoundError);
    await expect(stranger!.cancel(id)).rejects.toThrow(TaskNotFoundError);
    await expect(stranger!.pushTo({ taskId: id, url: fleet.one.url })).rejects.toThrow(TaskNotFoundError);
    await expect(rest(stranger!.client.resubscribeTask({ id, tenant: '' }))).rejects.toThrow(
      TaskNotFoundError,
    );
    await expect(stranger!.start('reserved')).rejects.toThrow('not among the submitters');
    await expect((await peer(fleet.one.url, TOKEN, { 'muster-namespace': 'team' })).get(id)).rejects.toThrow(
      TaskNotFoundError,
    );
    expect(await stranger!.list({})).toMatchObject({ tasks: [], totalSize: 0 });
    expect(await owner!.list({})).toMatchObject({ tasks: [{ id }], totalSize: 1 });

    expect(stateOf(await elsewhere.cancel(id))).toBe('CANCELED');
    expect(await fleet.actionsOn(id)).toMatchObject([
      { action: 'cancel', by: 'admin', reason: 'Not needed.', details: { via: 'a2a' } },
    ]);
    expect(metric(await fleet.one.metrics(), 'muster_api_denials_total', { cause: 'not-own-run' })).toBe(4);
  });

  it('is listed by context and state, the latest to change first', async () => {
    const inContext = (skill: string) =>
      admin.send({ contextId: 'chat', metadata: { skill }, parts: [{ text: 'hi' }] });
    const [first, second, third] = [
      await inContext('reviewed'),
      await inContext('echo'),
      await inContext('reviewed'),
    ];
    await inContext('echo').then(({ id }) => expect(id).not.toBe(second.id));
    await admin.say(first.id, 'approve');

    const page = await elsewhere.list({ contextId: 'chat', pageSize: 3 });
    expect(page).toMatchObject({ tasks: [{ id: first.id, artifacts: [] }, {}, {}], totalSize: 4 });
    const last = await admin.list({
      contextId: 'chat',
      pageToken: page.nextPageToken,
      includeArtifacts: true,
    });
    expect(last).toMatchObject({
      tasks: [{ id: second.id, artifacts: [{ name: 'output' }] }],
      nextPageToken: '',
    });
    expect(
      (await admin.list({ contextId: 'chat', status: 'TASK_STATE_INPUT_REQUIRED' })).tasks,
    ).toMatchObject([{ id: third.id }]);
    expect((await admin.list({ statusTimestampAfter: '2999-01-01T00:00:00Z' })).tasks).toEqual([]);
  });
});

describe('a review', () => {
  it('is input-required, masked, and only for a reviewer to answer', async () => {
    const submitter = await peer(fleet.one.url, await fleet.tokenFor('asker', ['submitter']));
    const task = await submitter.start('personal', { email: EMAIL, topic: 'refund' });
    const [review] = task.status.message.parts[1].data.reviews;
    expect([stateOf(task), review.actual.topic]).toEqual(['INPUT_REQUIRED', 'refund']);
    await expect(submitter.say(task.id, 'approve')).rejects.toThrow('needs the role reviewer');
    await expect(admin.say(task.id, 'approve of this? No.')).rejects.toThrow('Answer "approve"');

    const done = await elsewhere.say(task.id, 'Approve: It is fine.');
    expect([stateOf(done), outputOf(done).topic]).toEqual(['COMPLETED', 'refund']);
    expect(JSON.stringify([task, done])).not.toContain(EMAIL);
    expect(await fleet.actionsOn(review.id)).toMatchObject([
      { action: 'decide-review', reason: 'It is fine.', details: { verdict: 'approve' } },
    ]);
  });

  it("is reached in a child run, and a repeated answer doesn't decide the next", async () => {
    const { id: taskId } = await admin.start('reviewed-twice', 1);
    const approval = { taskId, messageId: 'sent-twice', parts: [{ text: 'approve' }] };
    const next = await admin.send(approval);
    expect(next.status.message.parts[1].data.reviews).toMatchObject([{ step: 'second' }]);
    expect(await elsewhere.send(approval)).toEqual(next);
    const correction = { verdict: 'correct', output: 2, reason: 'Off by one.' };
    expect(outputOf(await admin.send({ taskId, parts: [{ data: correction }] }))).toBe(2);
  });

  it("takes plain text for an agent's question", async () => {
    const { id, status } = await admin.start('curious');
    expect(status.message.parts[0].text).toContain('Which colour?');
    expect(outputOf(await admin.say(id, 'Green.')).output).toBe('Green.');
  });
});

describe('push notifications', () => {
  const heard: { path?: string; headers: any; task: any }[] = [];
  const receiver = createServer((request, response) => {
    void json(request).then(({ task }: any) => {
      heard.push({ path: request.url, headers: request.headers, task });
      response.end();
    });
  });
  const urlOf = (path: string) => `http://127.0.0.1:${(receiver.address() as AddressInfo).port}${path}`;
  const hear = (path: string, state: string) =>
    eventually(() => {
      const found = heard.find((one) => one.path === path && stateOf(one.task) === state);
      expect(found).toBeDefined();
      return found!;
    });
  beforeAll(() => once(receiver.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => void receiver.close());

  it('outlive the coordinator that took them, and keep their secrets and the masks', async () => {
    const passing = await fleet.addCoordinator();
    const config = {
      url: urlOf('/kept'),
      token: 'its-token',
      authentication: { scheme: 'Bearer', credentials: 'its-password' },
    };
    const { id } = await (
      await peer(passing.url)
    ).start('personal', { email: EMAIL }, { taskPushNotificationConfig: config });
    await hear('/kept', 'INPUT_REQUIRED');
    await passing.stop();

    const done = await admin.say(id, 'approve');
    expect(await hear('/kept', 'COMPLETED')).toMatchObject({
      task: done,
      headers: { authorization: 'Bearer its-password', 'x-a2a-notification-token': 'its-token' },
    });
    expect(JSON.stringify(heard)).not.toContain(EMAIL);
    expect(await fleet.traceOf(id)).toContain('push-registered');
    expect(await fleet.traceOf(id)).not.toMatch(/its-token|its-password|kept/);
    for (const format of ['xapi', 'snapshot']) {
      const { status, body } = await fleet.one.get(`/v1/runs/${id}/export?format=${format}`);
      expect([status, /its-token|its-password/.test(JSON.stringify(body))]).toEqual([200, false]);
    }
    expect(await elsewhere.pushesOf(id)).toMatchObject([
      { url: config.url, authentication: { credentials: '' } },
    ]);
    expect(
      await (await peer(fleet.one.url, await fleet.tokenFor('onlooker', ['operator']))).pushesOf(id),
    ).toEqual([]);

    await fleet.one.post('/v1/erasures', { subject: EMAIL, reason: 'Asked for.' });
    expect(await elsewhere.pushesOf(id)).toEqual([]);
    expect(outputOf(await elsewhere.get(id))).toBe('[erased]');
  });

  it('stop when deleted, and tell of a task that had finished already', async () => {
    const { id: taskId } = await admin.start('patient', {}, AT_ONCE);
    const { id } = await admin.pushTo({ taskId, url: urlOf('/deleted') });
    expect(await elsewhere.client.getTaskPushNotificationConfig({ taskId, id, tenant: '' })).toMatchObject({
      url: urlOf('/deleted'),
    });
    await elsewhere.client.deleteTaskPushNotificationConfig({ taskId, id, tenant: '' });
    await admin.cancel(taskId);
    await admin.pushTo({ taskId, url: urlOf('/late') });
    await hear('/late', 'CANCELED');
    expect(heard.filter(({ path }) => path === '/deleted')).toEqual([]);
  });

  it('go only where the list allows, and a refused one starts no run', async () => {
    const strict = await fleet.addCoordinator({ MUSTER_PUSH_ALLOW: fleet.one.url });
    const message = { contextId: 'refused', metadata: { skill: 'echo' }, parts: [{ text: 'hi' }] };
    const sending = (await peer(strict.url)).send(message, {
      taskPushNotificationConfig: { url: urlOf('/unlisted') },
    });
    await expect(sending).rejects.toThrow("is not in the coordinator's MUSTER_PUSH_ALLOW");
    expect((await admin.list({ contextId: 'refused' })).totalSize).toBe(0);
  });
});
