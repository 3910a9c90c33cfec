// Scenes that leave a run open in each way that one can be. Each says how its run must end after the upgrade.
import { hash } from 'node:crypto';
import { connect, type GetMessage } from 'amqplib';
import { agentQueue, EXCHANGES } from '#bus';
import type { BlobRef, RunView, StartRequest, TaskMessage } from '#contracts';
import { eventually } from '../../support/eventually.js';
import type { Stage } from './stage.js';

const RESUMED = { saved: 'before', finished: 'after' };
const APPROVAL = { verdict: 'approve' };
export const PASSPORT = 'X1234567';

/** These need only to be left alone. Each is recorded once its trace has so many events of a type. */
const UNAIDED: [name: string, StartRequest, until: [type: string, count?: number], output: unknown][] = [
  ['a delayed run', { agent: 'echo', delay: '10m' }, ['run-submitted'], 'text'],
  ['a task in its queue', { agent: 'absent', priority: 5 }, ['task-scheduled'], 'text'],
  ['a task with no handshake', { agent: 'unacked' }, ['task-dispatched'], 'text'],
  ['a task with a slot', { agent: 'narrow', fairnessKey: 'a' }, ['task-scheduled'], 'text'],
  ["a task at its key's ceiling", { agent: 'narrow', fairnessKey: 'a' }, ['task-scheduled'], 'text'],
  ['a task with the last slot', { agent: 'narrow', fairnessKey: 'b' }, ['task-scheduled'], 'text'],
  ["a task at its agent's ceiling", { agent: 'narrow', fairnessKey: 'c' }, ['task-scheduled'], 'text'],
  ['a task within a rate', { agent: 'paced' }, ['task-scheduled'], 'text'],
  ['a task held by a rate', { agent: 'paced' }, ['task-scheduled'], 'text'],
  ['an attempt that will time out', { agent: 'stalls', affinity: 'desk' }, ['task-checkpointed'], RESUMED],
  ['an attempt whose lease will lapse', { agent: 'lapses' }, ['task-checkpointed'], RESUMED],
  ['a task that is backing off', { agent: 'flaky' }, ['task-failed'], 'text'],
  ['a retry beyond the budget', { agent: 'rationed' }, ['task-scheduled', 2], 'text'],
  ['a task that has delegated', { agent: 'lead' }, ['task-suspended'], { saved: 'before', output: 'text' }],
  ['a timer', { workflow: 'timer' }, ['timer-set'], { it: null }],
  ['a graph', { workflow: 'pair', fairnessKey: 'a' }, ['task-scheduled', 2], 'text and text'],
  ['a child run', { workflow: 'child', budget: { tokens: 9 } }, ['child-started'], { it: 'text and text' }],
  ['a forEach', { workflow: 'for-each' }, ['task-scheduled', 2], { it: ['a', 'b'] }],
  ['a loop', { workflow: 'loop' }, ['task-scheduled'], { it: { inner: 2 } }],
  ['a fallback', { workflow: 'fallback' }, ['task-scheduled', 2], { it: 'text' }],
  ['a vote', { workflow: 'vote' }, ['vote-cast'], { it: { decision: 'text', achievedMajority: 1 } }],
  ['a verification', { workflow: 'verify' }, ['task-scheduled', 2], { it: 'text' }],
  ['a crew', { workflow: 'crew' }, ['task-handed-off'], { it: 'text' }],
  ['a cycle', { workflow: 'cycle' }, ['task-scheduled', 2], { it: 'before' }],
];

async function unaided(stage: Stage): Promise<void> {
  for (const [name, request, until, output] of UNAIDED)
    stage.completes(name, await stage.start(request, ...until), output);
  const undoing = await stage.start({ workflow: 'compensation' }, 'task-scheduled', 3);
  stage.ends('a compensation', undoing, { state: 'failed', error: { code: 'broke' } });
}

async function waitsOnOthers(stage: Stage): Promise<void> {
  const signal = (run: string, name: string) => ({ post: `/v1/runs/${run}/signals/${name}`, body: 2 });
  const signals = await stage.start({ workflow: 'signals' }, 'signal-awaited');
  await stage.post(`/v1/runs/${signals}/signals/early`, 1);
  stage.completes('signals', signals, { early: 1, awaited: 2 }, signal(signals, 'awaited'));

  const correction = { verdict: 'correct', output: 'mended', reason: 'It was wrong.' };
  for (const [workflow, verdict, it] of [
    ['review', APPROVAL, 'text'],
    ['critical', APPROVAL, 'text'],
    ['escalation', correction, 'mended'],
  ] as const) {
    const run = await stage.start({ workflow }, 'review-opened');
    stage.completes(`a person's say: ${workflow}`, run, { it }, await stage.decision(run, verdict));
  }

  const asker = await stage.start({ agent: 'asker' }, 'review-opened');
  const answer = await stage.decision(asker, correction);
  stage.completes('a task that waits for three things', asker, ['mended', 2], answer, signal(asker, 'go'));

  const halted = await stage.start({ agent: 'stalls' }, 'task-checkpointed');
  await stage.post(`/v1/runs/${halted}/interrupt`, { reason: 'Wait.' });
  stage.completes('an interrupted task', halted, RESUMED, await stage.decision(halted, APPROVAL));
}

async function corrected(stage: Stage): Promise<void> {
  const reason = 'It looks wrong.';
  const resume = (run: string) => ({ post: `/v1/runs/${run}/resume`, body: { reason } });
  const frozen = await stage.start({ workflow: 'child' }, 'child-started');
  await stage.post(`/v1/runs/${frozen}/freeze`, { reason });
  stage.completes('a frozen run with a child', frozen, { it: 'text and text' }, resume(frozen));

  const taken = await stage.start({ workflow: 'pair' }, 'task-scheduled', 2);
  await stage.post(`/v1/runs/${taken}/freeze`, { reason });
  await stage.post(`/v1/runs/${taken}/takeover`, { step: 'second', action: 'supply', output: 'more' });
  const compare = { post: `/v1/runs/${taken}/takeover/compare`, body: {} };
  stage.completes('a run that is taken over', taken, 'text and more', compare, resume(taken));

  const old = await stage.start({ workflow: 'pair' }, 'task-scheduled', 2);
  const rewind = { step: 'first', output: 'other', reason };
  const { id } = await stage.post<RunView>(`/v1/runs/${old}/rewind`, rewind);
  await stage.reach(id, 'task-scheduled');
  stage.ends('a run that was rewound', old, { state: 'canceled' });
  stage.completes('a rewind', id, 'other and other');
}

async function withSecretsAndFiles(stage: Stage): Promise<void> {
  const input = { customer: 'open', passport: PASSPORT, pause: '10m' };
  const outcome = { state: 'completed', output: { passport: '[sensitive]' } };
  const run = await stage.start({ workflow: 'private', input }, 'timer-set');
  stage.ends('an encrypted run', run, outcome, { revealed: { output: input } });

  const file = await stage.post<BlobRef>('/v1/blobs', Buffer.from('The file of an open run.'));
  const filer = await stage.start({ agent: 'filer', input: { ...file } }, 'task-scheduled');
  stage.completes('a run with a file', filer, 'The file of an open run.');
}

/** An agent that works on through the upgrade, and then answers with the token that it was given before. */
async function outlastsTheUpgrade(stage: Stage): Promise<void> {
  const run = await stage.start({ agent: 'by-hand' }, 'task-scheduled');
  const connection = await connect(stage.fleet.places.amqpUrl);
  const channel = await connection.createConfirmChannel();
  const { content, properties } = await eventually(async (): Promise<GetMessage> => {
    const delivery = await channel.get(agentQueue(stage.namespace, 'by-hand'), { noAck: true });
    return delivery || Promise.reject(new Error('The task is not in its queue.'));
  });
  const { id, token } = JSON.parse(String(content)) as TaskMessage;
  const route = String(properties.replyTo);
  const ack = { type: 'ack', id, token, nonce: 'only', hash: `sha256:${hash('sha256', content)}` };
  for (const body of [JSON.stringify(ack), 'Junk, to be parked.'])
    channel.publish(EXCHANGES.replies, route, Buffer.from(body));
  await channel.waitForConfirms();
  await connection.close();
  await stage.reach(run, 'task-acked');
  const reply = { type: 'result', id, token, output: 'by hand' };
  stage.completes('an attempt that outlasts the upgrade', run, 'by hand', { route, reply });
}

export const OPEN_RUNS = [unaided, waitsOnOthers, corrected, withSecretsAndFiles, outlastsTheUpgrade];
