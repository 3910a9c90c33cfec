import { type Effect, failure, formatDuration, Refusal } from '#contracts';
import type { CommandOf } from '../commands.js';
import { isTokenOf } from '../leaves/task-message.js';
import { type Answer, answerReply, dispatch } from '../leaves/task-replies.js';
import { failAttempt, type TaskNode } from '../leaves/task.js';
import { deny, refusalOfSender } from './authority.js';
import { expireAbove } from './deadlines.js';
import { redoStale } from './drift.js';
import { holdIfExpired } from './expiry.js';
import { freezeTaskIfDue, isFrozen, takeBack } from './freeze.js';
import type { Attempt } from './node.js';
import { Recorder } from './recorder.js';
import { nodeAt } from './run.js';
import { Tree } from './tree.js';

export const unknownAttempt = (): Refusal =>
  new Refusal('unknown-attempt', 'No attempt has this id and token.');

type AboutAttempt = CommandOf<'reply' | 'dispatch' | 'lapse' | 'undeliverable'>;

export function obeyAboutAttempt(tree: Tree, command: AboutAttempt): Refusal | undefined {
  const { recorder } = tree;
  const attempt = recorder.run.attempts.get(command.attempt);
  if (command.type === 'lapse' && (!attempt?.ack || attempt.end))
    recorder.effects.push(forgetLease(command.attempt));
  if (
    !attempt ||
    (command.type === 'reply' && !isTokenOf(recorder.run, attempt, command.reply.token ?? ''))
  ) {
    return command.type === 'reply' ? unknownAttempt() : undefined;
  }
  const node = nodeAt(recorder.run, attempt.path) as TaskNode;
  const wouldBegin =
    command.type === 'dispatch' || (command.type === 'reply' && command.reply.type === 'ack');
  recorder.cause = node.lastSeq;
  const impersonation =
    command.type === 'reply' ? refusalOfSender(recorder.context, node.step.agent, command) : undefined;
  if (command.type === 'reply' && impersonation) {
    const denial = { action: 'answer', by: command.user ?? '', target: node.step.agent } as const;
    return attempt.end || attempt.wasImpersonated
      ? impersonation
      : deny(recorder, node, denial, impersonation);
  }
  freezeTaskIfDue(recorder, node);
  if (wouldBegin && !attempt.end) expireAbove(tree, node);
  // An ack that is repeated has not had its go yet, and must not get one now.
  const isOwnAck =
    command.type === 'reply' && command.reply.type === 'ack' && command.reply.nonce === attempt.ack?.nonce;
  if (isOwnAck && !attempt.end && isFrozen(recorder.run, node)) takeBack(recorder, node, true);
  if (wouldBegin && !attempt.end && attempt.beganAt === undefined) holdIfExpired(tree, node);
  recorder.cause = node.lastSeq;
  let refusal: Refusal | undefined;
  tree.act(node, () => {
    const answer = answerAbout(recorder, node, attempt, command);
    refusal = answer.refusal;
    if (answer.open) tree.openChildren(node, answer.open);
    const { outcome, stale } = answer;
    return stale && outcome?.state === 'completed' ? redoStale(tree, node, outcome, stale) : outcome;
  });
  return refusal;
}

function answerAbout(recorder: Recorder, node: TaskNode, attempt: Attempt, command: AboutAttempt): Answer {
  switch (command.type) {
    case 'reply':
      return answerReply(recorder, node, attempt, command);
    case 'dispatch':
      return dispatch(recorder, node, attempt);
    case 'lapse': {
      const { leaseMs } = attempt.terms;
      // After trouble on the bus the agent gets a full period, since its heartbeats had no way through.
      if (attempt.end || !attempt.ack || command.calmMs < leaseMs) return {};
      const error = failure(
        'lease-lapsed',
        `No heartbeat came within the lease of ${formatDuration(leaseMs)}.`,
      );
      return { outcome: failAttempt(recorder, node, { error, blame: 'lapse' }) };
    }
    case 'undeliverable': {
      if (attempt.end || attempt.ack) return {};
      const error = failure(
        'undeliverable',
        'The broker delivered the task again and again, and no consumer took it.',
      );
      return { outcome: failAttempt(recorder, node, { error }) };
    }
  }
}

export const forgetLease = (attempt: number): Effect => ({
  type: 'release',
  agent: '',
  key: String(attempt),
});
