import {
  type Authority,
  BLOB_ADDRESS_OP,
  type CallReply,
  isObject,
  type Payload,
  Refusal,
  type TraceContext,
} from '#contracts';
import type { Catalog } from '#definitions';
import type { Called, Gathered } from '../commands.js';
import { authorityIn, passedOn } from '../kernel/authority.js';
import type { Node, Outcome } from '../kernel/node.js';
import { present } from '../kernel/present.js';
import type { Recorder } from '../kernel/recorder.js';
import { addressedNode, nodeAt, parentOf, type Run } from '../kernel/run.js';
import { newestFirst } from '../kernel/table.js';
import { contextBelow } from '../kernel/trace-context.js';
import type { Tree } from '../kernel/tree.js';
import type { Outgoing, Reader } from '../machine.js';
import { isHeldOut } from '../patterns/verify.js';
import { isShadow, shadowWorksAlone } from '../routes/shadows.js';
import { denialToReach } from './colleagues.js';
import { beyondCallBudget } from './requests.js';
import { idempotencyKeyOf } from './task-message.js';
import { admit, type TaskNode } from './task.js';

const readersByCatalog = new WeakMap<Catalog, Set<string>>();

function readersIn(catalog: Catalog): Set<string> {
  let readers = readersByCatalog.get(catalog);
  if (readers) return readers;
  readers = new Set([...catalog.Subscription.values()].flatMap(({ agent }) => agent ?? []));
  for (const { name, mailbox, retrospective } of catalog.Agent.values())
    if (mailbox || retrospective) readers.add(name);
  readersByCatalog.set(catalog, readers);
  return readers;
}

/** Whether each of the task's turns comes with mail, topics, a thread or a retrospective. A verifier starts afresh. */
export const readsBoards = ({ run, context }: Recorder, node: TaskNode): boolean =>
  node.opening.thread !== undefined ||
  (readersIn(context.policy.catalog).has(node.step.agent) && !isHeldOut(node.path) && !isShadow(run));

const readerAt = (run: Run, node: Node): Reader => ({
  run: run.id,
  node: node.openedSeq,
  agent: (node as TaskNode).step.agent,
  thread: node.opening.thread,
});

/** A gathering may have taken a thread's turn before its step closed, so it then stands for a hand-in. */
export function gatheringOf(run: Run, seq: number): Outgoing | undefined {
  const node = addressedNode(run, seq);
  const request = node?.boards?.request;
  if (!node || node.outcome || request === undefined) return handInOf(run, seq);
  return { type: 'gather', reader: readerAt(run, node), request };
}

/** Undefined while the step that this `seq` opened is open. */
export function handInOf(run: Run, seq: number): Extract<Outgoing, { type: 'hand-in' }> | undefined {
  const node = addressedNode(run, seq);
  if (!node?.boards || !node.outcome) return undefined;
  const { state, output, error } = node.outcome;
  const outcome = { state, output, error } as Outcome;
  return {
    type: 'hand-in',
    reader: readerAt(run, node),
    input: node.input,
    outcome,
    sensitive: run.terms.privacy && true,
    cursors: isUnverified(run, node) ? undefined : node.boards.cursors,
  };
}

/** The mail that an author was given stays unread until its work has passed, so that its rework has it too. */
function isUnverified(run: Run, node: Node): boolean {
  const parent = parentOf(run, node);
  return parent?.step.kind === 'verify' && parent.outcome?.output !== node.outcome?.output;
}

export function ownThreadsOf(run: Run): Outgoing {
  const threads = new Map([...newestFirst(run.ownThreads)].map((one) => [`${one.agent} ${one.thread}`, one]));
  return { type: 'archive-threads', threads: [...threads.values()] };
}

export function hearGathered(tree: Tree, { node: seq, request, result }: Gathered): void {
  const { recorder } = tree;
  const node = addressedNode(recorder.run, seq);
  if (!node || !tree.isOpen(node) || node.boards?.request !== request) return;
  recorder.cause = request;
  tree.act(node, () => {
    if ('error' in result) return { state: 'failed', error: result.error };
    recorder.record('task-gathered', node.path, {
      briefing: recorder.admit(result.briefing),
      cursors: result.cursors,
    });
    return admit(recorder, node as TaskNode);
  });
}

const recordedAt = (node: Node, key: string): Payload | undefined =>
  [...newestFirst(node.task?.calls)].find((call) => call.key === key)?.result;

/** The engine only says whether a call may be made. It reaches another log, so the coordinator makes it. */
export function refusalOfCall(
  recorder: Recorder,
  node: TaskNode,
  { key, op, args }: CallReply,
): Refusal | undefined {
  const { maxTaskCalls } = recorder.context.limits;
  if (op === BLOB_ADDRESS_OP || recordedAt(node, key)) return undefined;
  if (isHeldOut(node.path))
    return new Refusal('not-allowed', 'A verifier works alone, and can send nothing.');
  if (isShadow(recorder.run) && (op === 'mail.send' || op === 'topic.publish')) return shadowWorksAlone();
  if ((node.task?.calls?.size ?? 0) >= maxTaskCalls)
    return new Refusal('limit-exceeded', `A task may make at most ${maxTaskCalls} calls.`);
  // A reply goes back to its sender, who chose to ask.
  const to = op === 'mail.send' && isObject(args) && (args.inReplyTo ?? null) === null ? args.to : undefined;
  return (
    (typeof to === 'string' ? denialToReach(recorder, node, 'write', to) : undefined) ??
    beyondCallBudget(node, 0)
  );
}

export interface Caller {
  agent: string;
  idempotencyKey: string;
  /** How many topics lie behind its run. */
  hops: number;
  authority: Authority;
  sensitive: true | undefined;
  trace: TraceContext;
  /** What the call gave when it was first made. */
  recorded: Payload | undefined;
}

export function callerOf(run: Run, attempt: number, key: string): Caller {
  const { path, terms } = present(run.attempts.get(attempt), `attempt ${attempt}`);
  const node = nodeAt(run, path);
  return {
    agent: terms.agent,
    idempotencyKey: idempotencyKeyOf(run, node),
    hops: run.terms.hops ?? 0,
    authority: passedOn(authorityIn(run, terms.agent, terms.authority)),
    sensitive: run.terms.privacy && true,
    trace: contextBelow(run, node),
    recorded: recordedAt(node, key),
  };
}

export function hearCalled(recorder: Recorder, { attempt, key, op, result }: Called): void {
  const path = recorder.run.attempts.get(attempt)?.path;
  const node = path === undefined ? undefined : nodeAt(recorder.run, path);
  // After a takeover the task is new work, whose calls under the same keys are new too.
  if (!node || recorder.run.closed || attempt < node.generation || recordedAt(node, key)) return;
  recorder.cause = node.lastSeq;
  recorder.record('task-called', node.path, { key, op, result: recorder.admit(result) });
}
