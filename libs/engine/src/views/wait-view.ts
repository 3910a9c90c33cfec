import { formatTime, type StaleRun, type WaitReason } from '#contracts';
import type { Node } from '../kernel/node.js';
import { ROOT } from '../kernel/path.js';
import { currentAttempt, openNodes, type Run } from '../kernel/run.js';
import { reviewId } from '../logs.js';

/** A run can't tell whether an attempt is at its gate or in the broker's queue, so it says where to look. */
export type Wait = StaleRun['waits'][number] & { unbegun?: { agent: string; key: string } };

/** What a run waits for, oldest first. */
export function waitsOf(run: Run): Wait[] {
  if (run.closed) return [];
  if (run.freeze)
    return [{ node: ROOT, reason: 'freeze', detail: 'The run is frozen.', since: formatTime(run.pausedAt) }];
  if (run.nodeCount > 0) return openNodes(run).flatMap((node) => waitOf(run, node) ?? []);
  const detail = `It starts at ${formatTime(run.terms.startAtMs ?? 0)}.`;
  return [{ node: ROOT, reason: 'start', detail, since: formatTime(run.submitted.at) }];
}

function waitOf(run: Run, node: Node): Wait | undefined {
  const { step, path } = node;
  const wait = (reason: WaitReason, detail: string, since = node.openedAt): Wait => ({
    node: path,
    reason,
    detail,
    since: formatTime(since),
  });
  const due = formatTime(node.dueAt ?? 0);
  switch (step.kind) {
    case 'timer':
      return wait('timer', `The timer is due at ${due}.`);
    case 'signal':
      return wait('signal', `The signal ${step.signal} has not come.`);
    case 'review':
      return wait(
        'review',
        `Nobody has decided the review ${reviewId(run.id, node.openedSeq, node.revision)}.`,
      );
    case 'child':
      if (!node.child) return undefined;
      return wait('child-run', `The run ${node.child.run} of ${step.workflow} is open.`);
    case 'task': {
      if (node.freeze) return wait('freeze', `${step.agent} is frozen.`, node.pausedAt);
      const attempt = currentAttempt(run, node);
      if (node.held) return wait('gate', `${step.agent} must reload first.`);
      // What a suspended task waits for are steps of their own.
      if (node.opened > node.closed) return undefined;
      if (node.boards?.request !== undefined)
        return wait('thread', `${step.agent}'s mail is being read, or its thread is busy.`);
      if (run.queued.get(path))
        return wait('run-concurrency', 'The run has as many tasks in flight as it may.');
      if (!attempt) return wait('backoff', `${step.agent} is tried again at ${due}.`);
      if (attempt.beganAt !== undefined) {
        const instance = attempt.ack?.instance ? ` on ${attempt.ack.instance}` : '';
        return wait(
          'agent',
          `${step.agent} is working${instance}, and times out at ${due}.`,
          attempt.beganAt,
        );
      }
      const queued = wait('queue', `No instance of ${step.agent} has taken the task.`, attempt.scheduledAt);
      return { ...queued, unbegun: { agent: step.agent, key: String(attempt.seq) } };
    }
    default:
      return undefined;
  }
}
