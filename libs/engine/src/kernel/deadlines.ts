import { failure, formatDuration } from '#contracts';
import { leafOf } from '../leaves/index.js';
import { giveUpIfDue, type TaskNode } from '../leaves/task.js';
import { followAgentFreeze } from './freeze.js';
import type { Node } from './node.js';
import { ROOT } from './path.js';
import { currentAttempt, lineageOf, openNodes, type Run, runDeadline } from './run.js';
import type { Tree } from './tree.js';

const isStarted = (run: Run): boolean => run.nodeCount > 0;

/** When the run next has something to do by itself. */
export function nextDeadline(run: Run): number | undefined {
  if (run.closed) return undefined;
  if (run.freeze) return run.freeze.expiresAtMs;
  if (!isStarted(run)) return run.terms.startAtMs;
  const earliest = (soonest: number, { expiresAt, dueAt, freeze }: Node): number =>
    Math.min(soonest, freeze?.expiresAtMs ?? Math.min(expiresAt ?? Infinity, dueAt ?? Infinity));
  const deadline = openNodes(run).reduce(earliest, runDeadline(run));
  return deadline === Infinity ? undefined : deadline;
}

/** Does all that is due. */
export function tick(tree: Tree): void {
  const { recorder } = tree;
  const { run, context } = recorder;
  if (run.freeze) return;
  if (!isStarted(run) && (run.terms.startAtMs ?? 0) <= context.now) {
    recorder.cause = run.submitted.seq;
    tree.start();
    return;
  }
  for (const node of openNodes(run)) if (!node.outcome && !tree.isEnding) followAgentFreeze(tree, node);
  expireRun(tree);
  for (const node of openNodes(run)) {
    expireNode(tree, node);
    if (!tree.isOpen(node) || node.freeze) continue;
    recorder.cause = node.lastSeq;
    const attempt = currentAttempt(run, node);
    if ((node.dueAt ?? Infinity) <= context.now)
      tree.act(node, () => leafOf(node.step)?.due?.(recorder, node));
    else if (attempt && attempt.beganAt === undefined)
      tree.act(node, () => giveUpIfDue(recorder, node as TaskNode));
  }
}

/** A timer can be late. What would let new work start must not slip in ahead of a TTL that has passed. */
export function expireAbove(tree: Tree, node: Node): void {
  expireRun(tree);
  for (const outer of [...lineageOf(tree.recorder.run, node)].reverse()) expireNode(tree, outer);
}

function expireRun(tree: Tree): void {
  const { run, context } = tree.recorder;
  if (run.closed || runDeadline(run) > context.now) return;
  tree.recorder.cause = run.submitted.seq;
  const message = `The run was still open after its TTL of ${formatDuration(run.terms.ttlMs)}.`;
  tree.end({ state: 'failed', error: failure('ttl-expired', message) });
}

function expireNode(tree: Tree, node: Node): void {
  if (node.pausedAt !== undefined) return;
  if (node.expiresAt === undefined || node.expiresAt > tree.recorder.context.now || !tree.isOpen(node))
    return;
  tree.recorder.cause = node.openedSeq;
  const what = node.review ? 'review' : node.path === ROOT ? 'run' : 'step';
  const message = `The ${what} was still open after its TTL of ${formatDuration(node.expiresAt - node.openedAt)}.`;
  tree.interrupt(node, { state: 'failed', error: failure('ttl-expired', message) });
}
