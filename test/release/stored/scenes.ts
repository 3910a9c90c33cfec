// Scenes for all that is not an open run: closed ones, the other logs, and what a crash leaves.
import assert from 'node:assert/strict';
import type { BlobRef, MailMessage, NewToken, Page, RunView } from '#contracts';
import { eventually } from '../../support/eventually.js';
import { PASSPORT } from './open-runs.js';
import type { Stage } from './stage.js';

const reason = 'For the record.';
/** Nothing is ever sent there: the recorder holds the outbox back, and no later fleet allows the origin. */
export const NOWHERE = 'https://nowhere.invalid';

export async function closedRuns(stage: Stage, age: string): Promise<void> {
  const keyed = { agent: 'scribe', input: `A text that is ${age}.`, labels: { age } };
  const { id } = await stage.post<RunView>('/v1/runs?wait=20s', keyed, { 'idempotency-key': age });
  stage.completes(`${age}: a run with notes`, id, keyed.input);
  const failed = await stage.start({ agent: 'broken' }, 'run-closed');
  stage.ends(`${age}: a failed run`, failed, { state: 'failed', error: { code: 'broke' } });

  const file = await stage.post<BlobRef>('/v1/blobs', Buffer.from(`A file that is ${age}.`));
  const filed = await stage.start({ agent: 'echo', input: { ...file } }, 'run-closed');
  stage.completes(`${age}: a run with a file`, filed, file);
  stage.asks.push({ path: `/v1/blobs/${file.$blob}` });

  const input = { customer: age, passport: PASSPORT, pause: '1ms' };
  const kept = await stage.start({ workflow: 'private', input }, 'run-closed');
  stage.ends(`${age}: an encrypted run`, kept, { state: 'completed' }, { revealed: { output: input } });
  const erased = await stage.start({ workflow: 'private', input }, 'run-closed');
  await stage.post(`/v1/runs/${erased}/erase`, { reason });
  stage.completes(`${age}: an erased run`, erased, '[erased]');
  stage.asks.push({ path: `/v1/runs/search?labels=age%3D${age}` }, { path: `/v1/passages?text=${age}` });
}

async function tokens(stage: Stage): Promise<void> {
  const create = (name: string) =>
    stage.post<NewToken>('/v1/tokens', {
      name: `${stage.namespace}-${name}`,
      roles: ['viewer'],
      namespaces: [stage.namespace],
    });
  const [kept, revoked] = [await create('kept'), await create('revoked')];
  assert.equal((await stage.http.delete(`/v1/tokens/${revoked.id}`)).status, 200);
  stage.asks.push(...[kept, revoked].map(({ token }) => ({ path: '/v1/whoami', token })));
}

async function boards(stage: Stage): Promise<void> {
  await stage.post('/v1/mail', { to: 'reader', body: 'a letter' });
  await stage.post('/v1/topics', { topic: 'orders.paid', body: 'some news' });
  const reader = await stage.start({ agent: 'reader' }, 'task-scheduled');
  stage.completes('a task with unread mail', reader, ['a letter', 'some news']);

  const writer = await stage.start({ agent: 'writer' }, 'task-suspended');
  const { items } = await stage.get<Page<MailMessage>>('/v1/mailboxes/@client/messages');
  const answer = { post: '/v1/mail', body: { inReplyTo: items[0]?.id, act: 'done', body: 'an answer' } };
  stage.completes('a task that waits for mail', writer, 'an answer', answer);

  const turn = (input: string, until: string) => stage.start({ agent: 'tutor', thread: 'one', input }, until);
  stage.completes('a past turn in a thread', await turn('one', 'run-closed'), []);
  stage.completes('a task that has the turn', await turn('stall', 'task-acked'), [3]);
  stage.completes('a task that awaits the turn', await turn('last', 'task-gathering'), [3, 5]);
  stage.owed += 1;
}

async function safeguards(stage: Stage): Promise<void> {
  await stage.post('/v1/sources', { name: 'rates', version: '1' });
  stage.completes('a use of tools', await stage.start({ agent: 'scribe' }, 'run-closed'), 'text');
  await stage.post('/v1/validations', { workflow: 'shipping', cases: [{ input: 1, expect: { it: 1 } }] });
  stage.completes('a task behind a breaker', await stage.start({ agent: 'tripped' }, 'task-failed'), 'text');

  const route = (input: string, until: string) => stage.start({ workflow: 'routed', input }, until);
  stage.completes("a trial's sample", await route('quick', 'run-closed'), { it: 'quick' });
  stage.completes('a routed task with a shadow', await route('stall', 'task-acked'), { it: 'stall' });

  const rejected = await stage.start({ workflow: 'review' }, 'review-opened');
  const decision = await stage.decision(rejected, { verdict: 'reject', reason });
  if ('post' in decision) await stage.post(decision.post, decision.body);
  stage.ends('a deviation', rejected, { error: { code: 'review-rejected' } });

  const freeze = () => stage.post('/v1/agents/benched/freeze', { reason });
  const resume = { post: '/v1/agents/benched/resume', body: { reason } };
  await freeze();
  await stage.post(resume.post, resume.body);
  await freeze();
  stage.completes("a frozen agent's task", await stage.start({ agent: 'benched' }), 'text', resume);
}

/** Between them, these write every kind of log that never closes. */
export const OTHER_LOGS = [tokens, boards, safeguards];

/** For a coordinator with no master key. The archive sets such a run aside. */
export async function unprotected(stage: Stage): Promise<void> {
  const run = await stage.start({ workflow: 'marked' }, 'run-closed');
  stage.ends('a private run in the clear', run, { output: '[sensitive]' }, { revealed: { output: 'text' } });
}

export async function frozenNamespace(stage: Stage): Promise<void> {
  await stage.post('/v1/namespace/freeze', { reason });
  const resume = { post: '/v1/namespace/resume', body: { reason } };
  stage.completes('a run in a frozen namespace', await stage.start({ agent: 'echo' }), 'text', resume);
}

/** For a namespace whose outbox is held back, as by a crash between each commit and its sending. */
export async function unsent(stage: Stage): Promise<void> {
  const webhook = { kind: 'Webhook', name: 'closings', url: NOWHERE, events: ['run-closed'] };
  await stage.http.apply(JSON.stringify({ ...webhook, workflows: ['timer'] }));
  stage.completes('an unsent task', await stage.start({ agent: 'echo' }), 'text');
  stage.completes('an unsent child', await stage.start({ workflow: 'child' }), { it: 'text and text' });
  const parent = await stage.start({ workflow: 'child' });
  await stage.post(`/v1/runs/${parent}/cancel`, { reason });
  stage.ends("a child's unsent cancel", parent, { state: 'canceled' });
  const canceled = await stage.start({ workflow: 'timer' });
  await stage.post(`/v1/runs/${canceled}/cancel`, { reason });
  stage.ends('an unsent webhook', canceled, { state: 'canceled' });

  const message = { messageId: 'only', role: 'ROLE_USER', parts: [{ text: 'text' }] };
  const configuration = {
    returnImmediately: true,
    taskPushNotificationConfig: { url: NOWHERE, token: 'for-the-push' },
  };
  const call = { jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message, configuration } };
  const answer = await stage.post<{ result?: { task: RunView } }>('/a2a/echo', call, {
    'a2a-version': '1.0',
  });
  assert.ok(answer.result, JSON.stringify(answer));
  stage.ends('an A2A task with a push config', answer.result.task.id, { state: 'completed' });
}

export const scheduleHasFired = (stage: Stage): Promise<void> =>
  eventually(async () => {
    const { items } = await stage.get<Page<RunView>>('/v1/runs');
    assert.deepEqual(
      items.map(({ agent, state }) => [agent, state]),
      [['echo', 'completed']],
    );
  });
