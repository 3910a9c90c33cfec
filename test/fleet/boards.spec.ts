import { MusterClient } from 'muster-bus';
import { metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { type RealFleet, realFleet, times } from '../support/real-fleet.js';
import { stopAll, User } from '../cli/cli.fixture.js';

let fleet: RealFleet;
beforeAll(async () => {
  fleet = await realFleet({ replicas: 2, env: { MUSTER_MAX_HOPS: '4' } });
}, 120_000);
afterAll(() => Promise.all([fleet.stop(), stopAll()]));

/** A namespace, with a client for each coordinator. */
async function namespace(definitions: string) {
  const space = await fleet.namespace(definitions);
  const { token } = fleet.processes;
  const clients = fleet.coordinators.map(
    ({ url }) => new MusterClient({ url, token, namespace: space.name }),
  );
  const run = async (request: object) => space.closed((await space.start(request)).id);
  return { ...space, serve: space.serve.bind(space), clients, client: clients[0]!, run };
}

const bodies = (messages: { body: unknown }[]) => messages.map(({ body }) => body);
const codeOf = (work: Promise<unknown>) =>
  work.then(
    () => 'taken',
    (error: unknown) => (error as { code: string }).code,
  );

describe('mail', () => {
  const AGENTS = `
- { kind: Agent, name: desk, mailbox: true, retry: { attempts: 2, backoff: 1ms }, breaker: false }
- { kind: Agent, name: asker }
- { kind: Workflow, name: twice, steps: { one: { agent: desk }, two: { agent: desk, needs: [one] } } }`;

  test('a task arrives with its unread mail, which counts as read only once it completes', async () => {
    const { client, serve, run, emptied } = await namespace(AGENTS);
    await serve({
      desk: (input, { mail }) => (input === 'fail' ? Promise.reject(new Error('No.')) : bodies(mail.unread)),
    });
    for (const body of [1, 2]) await client.mail.send({ to: 'desk', body });
    expect((await run({ agent: 'desk', input: 'fail' })).state).toBe('failed');
    expect((await run({ workflow: 'twice' })).output).toEqual({ one: [1, 2], two: [] });
    await emptied();
    expect(await client.mail.messages('desk', { state: 'all', limit: 1 })).toMatchObject({
      items: [{ body: 1, read: true, from: '@client' }],
      next: '1',
    });
  });

  test('an agent answers a person once, however often it is tried, and hears why a call is refused', async () => {
    const { client, serve, run, read } = await namespace(AGENTS);
    await serve({
      async desk(_input, { mail, attempt }) {
        const [request] = mail.unread;
        await mail.reply('answer', request, { act: 'done', body: `attempt ${attempt}` });
        if (attempt === 1) throw new Error('It broke.');
        const letters = [
          { to: 'desc' },
          { to: 'asker' },
          { to: 'desk', act: 'shout' },
          { to: 'desk', from: 'x' },
          { to: 'desk', body: 'x'.repeat(70_000) },
        ];
        return Promise.all(letters.map((letter, index) => codeOf(mail.send(`bad-${index}`, letter))));
      },
    });
    const { id } = await client.mail.send({ to: 'desk', act: 'request' });
    expect((await run({ agent: 'desk' })).output).toEqual([
      'unknown-agent',
      'no-mailbox',
      'invalid-request',
      'invalid-request',
      'payload-too-large',
    ]);
    const { items } = await read('/v1/mailboxes/@client/messages');
    expect(items).toMatchObject([{ from: 'desk', inReplyTo: id, hops: 2, body: 'attempt 1' }]);
    expect(await codeOf(client.mail.send({ inReplyTo: items[0].id }))).toBe('not-answerable');
  });

  test('a task that awaits a request gets the answer, or the notice that none came', async () => {
    const { client, serve, run, start, closed, emptied } = await namespace(AGENTS);
    await serve({ asker: (letter, { mail }) => mail.request('ask', letter) });
    const expiring = run({ agent: 'asker', input: { to: 'desk', ttl: '100ms' } });
    const { id } = await start({ agent: 'asker', input: { to: '@client', body: 'Lunch?' } });
    const request = await eventually(
      async () => (await client.mail.messages('@client')).items[0] ?? Promise.reject(new Error('None yet.')),
    );
    await client.mail.send({ inReplyTo: request.id, act: 'agree', body: 'At one.' });
    expect((await closed(id)).output).toMatchObject({
      state: 'completed',
      output: { act: 'agree', body: 'At one.' },
    });
    expect((await expiring).output).toMatchObject({
      error: { code: 'ttl-expired', message: expect.stringContaining('desk had not answered') },
    });
    await emptied();
  });

  test('two coordinators fill a box exactly, and each follows a snapshot by the other', async () => {
    const { clients, client } = await namespace(AGENTS);
    const codes = await times(1010, (index) =>
      codeOf(clients[index % 2]!.mail.send({ to: 'desk', body: `${index}`.padEnd(3500) })),
    );
    expect(codes.filter((code) => code !== 'taken')).toEqual(Array(10).fill('mailbox-full'));
    const { items } = await client.mail.messages('desk', { limit: 1000 });
    expect(new Set(bodies(items)).size).toBe(1000);
    expect(await clients[1]!.mail.markRead('desk', items[599]!.seq)).toMatchObject({ unread: 400 });
    expect((await client.mail.messages('desk', { limit: 1000 })).items).toEqual(items.slice(600));
    expect((await client.status()).bytes).toBeLessThan(2_500_000);
  });

  test('a namespace that is out of bytes takes no more', async () => {
    const { client } = await namespace(`${AGENTS}\n- { kind: Namespace, name: $NAMESPACE, maxBytes: 10000 }`);
    await expect(client.mail.send({ to: 'desk', body: 'x'.repeat(10_000) })).rejects.toThrow(
      /^The message would take the namespace past/,
    );
    expect((await client.mail.messages('desk')).items).toEqual([]);
  });
});

describe('topics', () => {
  test('an agent reads what its subscriptions match, each message once', async () => {
    const { client, serve, run } = await namespace(`
- { kind: Agent, name: reader }
- { kind: Subscription, name: eu, topic: "orders.eu.#", agent: reader }
- { kind: Subscription, name: paid, topic: "orders.*.paid", agent: reader }`);
    await serve({ reader: (_input, { topics }) => bodies(topics.unread) });
    for (const topic of ['orders.us.paid', 'orders.eu.paid', 'orders.us.sent', 'orders.eu'])
      await client.topics.publish({ topic, body: topic });
    expect((await run({ agent: 'reader' })).output).toEqual([
      'orders.us.paid',
      'orders.eu.paid',
      'orders.eu',
    ]);
    await eventually(async () =>
      expect((await client.topics.subscriptions()).items).toMatchObject([{ unread: 0 }, { unread: 0 }]),
    );
    await client.topics.publish({ topic: 'orders.eu.paid' });
    const {
      items: [unread],
    } = await client.topics.unread('eu');
    expect(await client.topics.markRead('eu', unread!.seq)).toMatchObject({ unread: 0 });
    expect((await client.topics.messages({ topic: '#.paid' })).items.map(({ read }) => read)).toEqual([
      true,
      true,
      false,
    ]);
    expect(await codeOf(client.topics.publish({ topic: 'orders.*' }))).toBe('invalid-request');
  });

  test('a loop of topics and runs ends at the hop limit', async () => {
    const { client, serve, emptied } = await namespace(`
- { kind: Agent, name: parrot }
- { kind: Workflow, name: again, steps: { say: { agent: parrot } } }
- { kind: Subscription, name: loop, topic: echo, workflow: again }`);
    const codes: string[] = [];
    await serve({
      parrot: async (_input, { topics }) => codes.push(await codeOf(topics.publish('more', 'echo'))),
    });
    await client.topics.publish({ topic: 'echo' });
    await eventually(() => expect(codes).toContain('hop-limit'));
    await emptied();
    expect(codes.toSorted()).toEqual(['hop-limit', 'taken', 'taken', 'taken']);
  });
});

describe('threads', () => {
  const AGENTS = '- { kind: Agent, name: chat, maxThreads: 3 }';

  test('follow-ups take turns, and each sees all before it', async () => {
    const { apis, serve, closed } = await namespace(AGENTS);
    await serve({ chat: (_input, { history = [] }) => history.length });
    const runs = await times(4, (index) =>
      apis[index % 2]!.start({ agent: 'chat', thread: 't', input: index }),
    );
    const outputs = await Promise.all(runs.map(async ({ id }) => (await closed(id)).output));
    expect(outputs.toSorted()).toEqual([0, 1, 2, 3]);
  });

  test('the ceiling is exact across coordinators, and only an idle thread is archived', async () => {
    const { apis, client, start, closed, emptied } = await namespace(AGENTS);
    const name = (index: number) => `${index}`.padEnd(128, 't');
    await times(8, (index) => apis[index % 2]!.start({ agent: 'chat', thread: name(index) }));
    const failed = await eventually(async () => {
      const { items } = await client.runs({ state: 'failed' });
      expect(items).toHaveLength(5);
      return closed(items[0]!.id);
    });
    expect(failed.error.code).toBe('ceiling-reached');
    const { items: threads } = await client.threads.list('chat');
    expect(threads).toMatchObject(Array(3).fill({ state: 'busy' }));

    const { name: thread, run } = threads[0]!;
    expect(await codeOf(client.threads.archive('chat', thread))).toBe('thread-busy');
    await client.cancel(run!);
    expect(await client.threads.archive('chat', thread)).toMatchObject({ state: 'archived', turns: 1 });
    await start({ agent: 'chat', thread: 'next' });
    await eventually(async () => expect((await client.threads.show('chat', 'next')).state).toBe('busy'));
    await client.cancelMatching({ reason: 'Done.' });
    await emptied();
  });

  test('subtasks share a thread, which is archived with their run', async () => {
    const { client, serve, run } = await namespace(
      `${AGENTS}\n- { kind: Agent, name: boss, roster: [chat] }`,
    );
    const brief = {
      agent: 'chat',
      thread: 'notes',
      objective: 'Count.',
      outputFormat: 'A number.',
      tools: [],
      sources: [],
      boundaries: [],
      callBudget: 0,
    };
    await serve({
      chat: (_input, { history = [] }) => history.length,
      boss: async (_input, { delegate }) => [
        (await delegate('one', brief)).output,
        (await delegate('two', brief)).output,
      ],
    });
    const { id, output } = await run({ agent: 'boss' });
    expect(output).toEqual([0, 1]);
    await eventually(async () =>
      expect(await client.threads.show('chat', `${id}:notes`)).toMatchObject({ state: 'archived', turns: 2 }),
    );
  });
});

test('the CLI and the metrics show all three', async () => {
  const space = await namespace(`
- { kind: Agent, name: clerk, mailbox: true }
- { kind: Workflow, name: strict, input: { type: object }, steps: { note: { script: 1 } } }
- { kind: Subscription, name: filing, topic: "forms.*", workflow: strict }`);
  const user = await User.create();
  const env = { MUSTER_URL: space.url, MUSTER_TOKEN: fleet.processes.token, MUSTER_NAMESPACE: space.name };
  const muster = async (line: string) => {
    const { stdout, stderr } = await user.muster(line.split(' '), { env });
    return stdout + stderr;
  };
  await space.serve({
    clerk: async (_input, { mail }) =>
      (await mail.reply('a', mail.unread[0], { act: 'propose', body: 'Tea?' })).id,
  });
  const [sent, published] = await Promise.all([
    muster('mail send clerk --act request --body "Drink?"'),
    muster('topics publish forms.new --body 7'),
  ]);
  expect([sent, published]).toEqual([
    expect.stringMatching(/^Sent \w{24} to clerk.*expires in/),
    expect.stringContaining('It reached filing.'),
  ]);
  const { output: proposal } = await space.run({ agent: 'clerk', thread: 'desk', input: 'Hello' });
  await space.emptied();

  const shown = await Promise.all(
    ['mail', 'mail list', 'topics', 'topics rejected filing', 'threads clerk', 'threads show clerk desk'].map(
      muster,
    ),
  );
  const patterns = [
    /@client +1 .*\nclerk +0/,
    /propose .* clerk +2 .*Tea\?/,
    /filing +forms\.\* +strict +0 +1\n/,
    /forms\.new .* 7 +invalid-input/,
    /desk +idle +1 /,
    /Hello +\w{24}/,
  ];
  expect(shown).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
  const changed = await Promise.all(
    [
      `mail reply ${proposal} --act agree`,
      'mail mark-read --through 9',
      'threads archive clerk desk',
      'remove subscription filing',
    ].map(muster),
  );
  expect(changed.join('')).toMatch(
    /to clerk\.\n.*has 0 unread messages\.\nArchived.*\nRemoved the subscription filing/,
  );

  const text = (await Promise.all(space.apis.map((api) => api.metrics()))).join('\n');
  const counted = (name: string, labels: Record<string, string>) =>
    metric(text, `muster_${name}_total`, { muster_namespace: space.name, ...labels });
  expect([
    counted('mail_messages', { to: 'clerk' }),
    counted('mail_requests_closed', { outcome: 'answered' }),
    counted('topic_messages', { matched: 'true' }),
    counted('subscription_messages', { outcome: 'rejected' }),
    counted('thread_changes', { agent: 'clerk' }),
  ]).toEqual([2, 1, 1, 1, 3]);
});

test('each message starts one run, in order, through a ceiling and the death of every coordinator', async () => {
  const { client, serve, callsTo, emptied } = await namespace(`
- { kind: Agent, name: packer }
- { kind: Workflow, name: pack, maxOpenRuns: 2, steps: { one: { agent: packer } } }
- { kind: Subscription, name: orders, topic: order, workflow: pack }`);
  const publish = (body: number) =>
    client.topics.publish({ topic: 'order', body }, { idempotencyKey: `order-${body}` });
  for (let body = 0; body < 5; body++) await publish(body);
  await eventually(async () =>
    expect((await client.topics.subscriptions()).items).toMatchObject([{ unread: 3 }]),
  );
  await Promise.all(fleet.coordinators.map(async (coordinator) => (await coordinator.restart()).ready()));
  await times(5, publish);
  await serve({ packer: (input) => input }, { concurrency: 1 });
  await eventually(() => expect(callsTo('packer')).toHaveLength(5));
  await emptied();
  const newestFirst = await Promise.all((await client.runs()).items.map(({ id }) => client.run(id)));
  expect(newestFirst.map(({ output }) => output)).toEqual([4, 3, 2, 1, 0].map((one) => ({ one })));
});
