import { failure, isWritten, type Payload, PAYLOADS_PER_JOIN, Refusal } from '#contracts';
import { UNPLANNED } from '#definitions';
import type { CommandOf } from '../commands.js';
import { deny, isUnderApproval, refusalOfSubmitter } from '../kernel/authority.js';
import { DRIFT } from '../kernel/drift.js';
import { EXPIRED } from '../kernel/expiry.js';
import { asksForGrant, type Node, type Outcome } from '../kernel/node.js';
import { childPath, isWithin, parentPath, ROOT } from '../kernel/path.js';
import type { Recorder } from '../kernel/recorder.js';
import { currentAttempt, openNodes, pathOfStep, refusalIfClosed, type Run } from '../kernel/run.js';
import { newestFirst } from '../kernel/table.js';
import type { Tree } from '../kernel/tree.js';
import type { Closed } from '../patterns/pattern.js';
import { isHeldOut } from '../patterns/verify.js';
import { grantAskedIn } from './review-rights.js';
import { beginTurn, type TaskNode } from './task.js';

/** One of a task's requests has ended, or its wait for instructions. The task goes on once none is left. */
export function hearAnswer(recorder: Recorder, node: TaskNode, child: Closed): Outcome | undefined {
  const { request } = child.opening;
  const outcome = child.outcome as Outcome;
  if (asksForGrant(child) && outcome.output)
    recorder.record('task-authorized', node.path, {
      grant: grantAskedIn(child),
      by: recorder.context.actor ?? '',
    });
  if (request !== undefined) recordAnswer(recorder, node, request, outcome);
  else if (outcome.error || child.key === DRIFT) return outcome;
  else if (child.decision?.verdict === 'correct')
    recorder.record('task-instructed', node.path, { instructions: outcome.output });
  return node.opened === node.closed ? beginTurn(recorder, node) : undefined;
}

/** All answers travel in each later message, so together they are bounded like a join. */
function recordAnswer(
  recorder: Recorder,
  node: TaskNode,
  key: string,
  { state, output, error }: Outcome,
): void {
  const limit = PAYLOADS_PER_JOIN * recorder.context.limits.maxPayloadBytes;
  const earlier = [...newestFirst(node.task?.carried.answers)];
  const bytes = earlier.reduce((sum, answer) => sum + (answer.output?.bytes ?? 0), output?.bytes ?? 0);
  const tooLarge = `With this one, the task's answers would be ${bytes} bytes, over the limit of ${limit} bytes.`;
  const outcome =
    bytes > limit
      ? { state: 'failed', error: failure('payload-too-large', tooLarge) }
      : { state, output, error };
  recorder.record('request-answered', node.path, { key, ...(outcome as Outcome) });
}

const instructionsKey = (node: Node): string => `interrupt-${node.task?.interrupts ?? 0}`;

/** It has not been let start, or has given its result, and only the person who is asked can move it on. */
const awaitsPerson = (run: Run, node: Node): boolean =>
  [EXPIRED, DRIFT].some((key) => run.open.get(childPath(node.path, key)) !== undefined);

/** Reaches the outermost tasks at or within a path that are running, suspended, or interrupted already. */
export function interrupt(
  tree: Tree,
  { step = ROOT, reason, instructions }: CommandOf<'interrupt'>,
): Refusal | undefined {
  const { recorder } = tree;
  const { run } = recorder;
  if (run.closed) return refusalIfClosed(run);
  if (!isWritten(reason)) return new Refusal('reason-required', 'A reason is required to interrupt.');
  const path = pathOfStep(run, step);
  const isBusy = (node: Node): node is TaskNode =>
    node.step.kind === 'task' &&
    !isHeldOut(node.path) &&
    !awaitsPerson(run, node) &&
    (node.opened > node.closed || currentAttempt(run, node)?.beganAt !== undefined);
  const tasks = openNodes(run)
    .filter(isBusy)
    .filter((node) => isWithin(node.path, path));
  if (tasks.length === 0)
    return new Refusal(
      'not-running',
      `No task is running ${path === ROOT ? 'in this run' : 'at that step'}.`,
    );
  const approved = instructions && tasks.find((task) => isUnderApproval(run, task));
  const refusal = approved && refusalOfSubmitter(run, recorder.context.actor);
  if (refusal)
    return deny(
      recorder,
      approved,
      { action: 'review', by: recorder.context.actor ?? '', target: approved.step.name },
      refusal,
    );
  if (instructions) recorder.admit(instructions);
  // Parents come first, and close their subtasks.
  for (const task of tasks) if (tree.isOpen(task)) interruptTask(tree, task, reason, instructions);
  return undefined;
}

function interruptTask(tree: Tree, node: TaskNode, reason: string, instructions: Payload | undefined): void {
  const { recorder } = tree;
  const waiting = recorder.run.nodes.get(childPath(node.path, instructionsKey(node)));
  const isWaiting = waiting !== undefined && !waiting.outcome;
  if (isWaiting && !instructions) return;
  recorder.cause = node.lastSeq;
  const error = failure('interrupted', reason);
  if (!isWaiting) recorder.record('task-interrupted', node.path, { error });
  const pending =
    node.opened === node.closed
      ? []
      : openNodes(recorder.run).filter(({ path }) => path !== node.path && parentPath(path) === node.path);
  tree.cancelChildren(node, reason);
  for (const { opening } of pending)
    if (opening.request !== undefined)
      recordAnswer(recorder, node, opening.request, { state: 'canceled', error });
  if (instructions) {
    recorder.record('task-instructed', node.path, { instructions });
    tree.act(node, () => beginTurn(recorder, node));
    return;
  }
  const step = { kind: 'review', id: UNPLANNED, name: node.step.name } as const;
  tree.openChildren(node, [{ key: instructionsKey(node), step, input: node.input, asking: error }]);
}
