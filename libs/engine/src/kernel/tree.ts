import { type Failure, failure, type Json, MAX_MESSAGE_LENGTH, orRefusal, Refusal } from '#contracts';
import type { Step } from '#definitions';
import { leafOf } from '../leaves/index.js';
import { schedule, type TaskNode } from '../leaves/task.js';
import { patternOf } from '../patterns/index.js';
import type { Child, Closed, Move, Pattern, Scope } from '../patterns/pattern.js';
import { webhooksFor } from '../policy/policy.js';
import { afterExpiry, EXPIRED, holdIfExpired } from './expiry.js';
import { type FailedTask, recordFailure } from './failure-record.js';
import { freezeTaskIfDue, isFrozen } from './freeze.js';
import type { Ending, Node, Outcome } from './node.js';
import { recordOpening } from './opening.js';
import { childPath, isWithin, keyOf, ROOT } from './path.js';
import { present } from './present.js';
import type { Recorder } from './recorder.js';
import { nodeAt, parentOf } from './run.js';
import { scopeOf } from './scope.js';
import { sprout } from './seeds.js';
import { checkWatches } from './watches.js';

/** Wrappers, scripts and waits are nodes too. A run may have this many for each task that it may have. */
const NODES_PER_TASK = 5;

/**
 * Opens and closes a run's nodes. A node's closing reaches its parent at once, while a new node begins
 * only after the work before it: so the stack is never deeper than the tree, however long the cascade.
 */
export class Tree {
  private readonly work: (() => void)[] = [];
  private done = 0;
  private readonly failedTasks: FailedTask[] = [];
  /** The run's outcome. It is recorded last, as nothing may follow it in the trace. */
  private ending: { outcome: Outcome; cause: number; reads: string[] | undefined } | undefined;

  constructor(readonly recorder: Recorder) {}

  get isEnding(): boolean {
    return this.ending !== undefined;
  }

  /** Whether anything can still happen to this node. */
  isOpen(node: Node): boolean {
    return !node.outcome && !node.held?.state && !this.ending;
  }

  /** False once it has been set aside. */
  private isCurrent(node: Node): boolean {
    return this.recorder.run.nodes.get(node.path) === node;
  }

  start(): void {
    const { run } = this.recorder;
    const { thread, affinity } = run.terms;
    this.open(ROOT, { key: ROOT, step: run.plan.workflow(run.name).root, thread, affinity });
  }

  /** Does something for a leaf, and closes it if that gives an outcome or is refused. Under a freeze the outcome is held. */
  act(node: Node, action: () => Ending | undefined): void {
    const { recorder } = this;
    if (!this.ending) freezeTaskIfDue(recorder, node);
    const answer = orRefusal(action);
    const outcome = answer instanceof Refusal ? failed(answer.failure) : answer;
    if (!outcome) return;
    if (isFrozen(recorder.run, node)) recorder.record('step-held', node.path, outcome);
    else this.close(node, outcome);
  }

  /** Lifts a freeze, and goes on with what it held of these nodes: first the outcomes, in the order in which they came. */
  release(nodes: Node[], lift: () => void): void {
    const waiting = nodes
      .flatMap((node) => (node.held ? [{ node, held: node.held }] : []))
      .sort(
        (one, other) =>
          Number(!one.held.state) - Number(!other.held.state) || one.node.lastSeq - other.node.lastSeq,
      );
    lift();
    const { cause } = this.recorder;
    for (const { node, held } of waiting) {
      this.work.push(() => {
        if (!this.isCurrent(node) || !this.isOpen(node)) return;
        this.recorder.cause = cause;
        if (held.state) this.act(node, () => held as Ending);
        else this.begin(node);
      });
    }
  }

  /** Closes a node from outside. */
  interrupt(node: Node, outcome: Outcome & { error: Failure }): void {
    leafOf(node.step)?.abandon?.(this.recorder, node, outcome.error.message);
    this.close(node, outcome);
  }

  /** Holds a leaf that has not begun until a person has answered. An approval lets it begin. */
  pause(node: Node, question: Child): void {
    leafOf(node.step)?.abandon?.(this.recorder, node, question.asking?.message ?? '');
    this.openChildren(node, [question]);
  }

  /** Sets these members of one graph aside, and has the graph open a new generation of each. */
  redo(members: Node[], because: Failure): void {
    const { recorder } = this;
    const graph = parentOf(recorder.run, present(members[0], 'step to redo'));
    for (const member of members) {
      if (!member.outcome) {
        this.cancelChildren(member, because.message);
        this.cancel(member, because.message);
      }
      recorder.record('step-superseded', member.path, { because });
    }
    if (graph) this.move(graph, (pattern, scope) => pattern.reopen?.(graph.step, scope) ?? {});
  }

  /** Closes the run from outside, whether or not it has started. */
  end(outcome: Outcome & { error: Failure }): void {
    if (this.ending) return;
    const root = this.recorder.run.nodes.get(ROOT);
    if (root) this.interrupt(root, outcome);
    else this.ending = { outcome, cause: this.recorder.cause, reads: undefined };
  }

  /** Does all that follows from what has happened, and closes the run if it is over. */
  settle(): void {
    const { recorder } = this;
    while (!this.ending) {
      const excess = this.excess();
      const job = this.work[this.done];
      if (excess) this.end(failed(excess));
      else if (job) job();
      else if (!this.admitQueuedTask()) break;
      if (job) this.done += 1;
    }
    for (const failedTask of this.failedTasks.splice(0).filter(({ task }) => this.isCurrent(task)))
      recordFailure(recorder, failedTask, this.ending !== undefined);
    if (!this.ending) return;
    const { outcome, cause, reads } = this.ending;
    const { workflow, shadowOf } = recorder.run.terms;
    const webhooks = shadowOf ? undefined : webhooksFor(recorder.context.policy, 'run-closed', workflow);
    recorder.cause = cause;
    recorder.record('run-closed', ROOT, { reads, webhooks, ...outcome });
  }

  private excess(): Failure | undefined {
    const { run, context, traceBytes } = this.recorder;
    const { maxRunTasks, maxTraceBytes } = context.limits;
    const over = (what: string): Failure =>
      failure('limit-exceeded', `The run is over the limit of ${what}.`);
    if (traceBytes > maxTraceBytes) return over(`${maxTraceBytes} bytes for its trace`);
    if (run.taskCount > maxRunTasks) return over(`${maxRunTasks} tasks`);
    return run.nodeCount > maxRunTasks * NODES_PER_TASK
      ? over(`${maxRunTasks * NODES_PER_TASK} steps`)
      : undefined;
  }

  private admitQueuedTask(): boolean {
    const { recorder } = this;
    if (recorder.run.freeze || recorder.run.tasksInFlight >= recorder.context.limits.runConcurrency)
      return false;
    const [path] = recorder.run.queued.keys();
    if (path === undefined) return false;
    const node = nodeAt(recorder.run, path) as TaskNode;
    recorder.cause = node.lastSeq;
    this.act(node, () => schedule(recorder, node));
    return true;
  }

  openChildren(parent: Node, children: Child[]): void {
    const { recorder } = this;
    const { cause } = recorder;
    for (const child of children) {
      // One move can open thousands of children, each with a large input of its own.
      if (this.excess()) return;
      recorder.cause = cause;
      this.open(childPath(parent.path, child.key), child, parent);
    }
  }

  private open(path: string, child: Child, parent?: Node): void {
    const { recorder } = this;
    const { run } = recorder;
    const refusal = recordOpening(recorder, path, child, parent);
    const node = nodeAt(run, path);
    this.work.push(() => {
      if (!this.isCurrent(node)) return;
      if (node.outcome?.state === 'skipped') this.tellParent(node);
      if (!this.isOpen(node)) return;
      recorder.cause = node.lastSeq;
      if (refusal) this.act(node, () => failed(refusal.failure));
      else this.begin(node);
    });
  }

  private begin(node: Node): void {
    const { recorder } = this;
    if (recorder.run.freeze) {
      recorder.record('step-held', node.path, {});
      return;
    }
    const kept = sprout(recorder, node);
    if (kept) {
      this.close(node, kept);
      return;
    }
    if (holdIfExpired(this, node)) return;
    const leaf = leafOf(node.step);
    if (leaf) this.act(node, () => leaf.begin(this.recorder, node));
    else this.move(node, (pattern, scope) => pattern.start(node.step, scope));
  }

  private close(node: Node, closing: Ending, reads?: string[]): void {
    const { recorder } = this;
    const outcome = closing.error ? { ...closing, error: shortened(closing.error) } : closing;
    const { cause } = recorder;
    this.cancelChildren(node, outcome.error?.message ?? 'It was no longer needed.');
    if (node.step.kind === 'task' && outcome.error && outcome.state !== 'canceled') {
      this.failedTasks.push({ task: node as TaskNode, errorType: outcome.error.code });
    }
    recorder.cause = cause;
    if (node.path === ROOT && outcome.state !== 'skipped') {
      this.ending = { outcome, cause, reads };
      return;
    }
    recorder.record('step-closed', node.path, reads ? { reads, ...outcome } : outcome);
    checkWatches(recorder, node);
    this.tellParent(node);
  }

  /** The innermost close first. No pattern is asked, so nothing new can open. */
  cancelChildren(parent: Node, reason: string): void {
    if (parent.opened === parent.closed) return;
    const { recorder } = this;
    const { cause } = recorder;
    const paths = [...recorder.run.open.keys()].filter(
      (path) => path !== parent.path && isWithin(path, parent.path),
    );
    for (const path of paths.reverse()) {
      recorder.cause = cause;
      this.cancel(nodeAt(recorder.run, path), reason);
    }
  }

  private cancel(node: Node, reason: string): void {
    leafOf(node.step)?.abandon?.(this.recorder, node, reason);
    this.recorder.record('step-closed', node.path, { state: 'canceled', error: failure('canceled', reason) });
  }

  private tellParent(node: Node): void {
    const parent = parentOf(this.recorder.run, node);
    if (!parent || !this.isOpen(parent)) return;
    const { path, step, input, opening, decision, handedOffTo } = node;
    const outcome = present(node.outcome, 'outcome');
    const closed: Closed = { key: keyOf(path), step, input, opening, outcome, decision, handedOffTo };
    this.recorder.cause = node.lastSeq;
    const leaf = leafOf(parent.step);
    if (leaf && closed.key === EXPIRED)
      this.act(parent, () => afterExpiry(this.recorder, parent, closed) ?? leaf.begin(this.recorder, parent));
    else if (leaf) this.act(parent, () => leaf.childClosed?.(this.recorder, parent, closed));
    else this.move(parent, (pattern, scope) => pattern.childClosed(parent.step, closed, scope));
  }

  private move(node: Node, ask: (pattern: Pattern<Step, Json>, scope: Scope<Json>) => Move<Json>): void {
    const { recorder } = this;
    const pattern = patternOf(node.step);
    if (!pattern) throw new Error(`The ${node.step.kind} step at "${node.path}" is no pattern.`);
    const reads: string[] = [];
    const asked = orRefusal(() => ask(pattern, scopeOf(recorder, node, reads)));
    const move: Move<Json> = asked instanceof Refusal ? { close: failed(asked.failure) } : asked;
    if (move.state !== undefined) recorder.record('step-advanced', node.path, { state: move.state });
    for (const { type, data } of move.notes ?? []) recorder.record(type, node.path, data);
    const { cause } = recorder;
    if (move.cancel !== undefined) this.cancelChildren(node, move.cancel);
    if (move.open) {
      recorder.cause = cause;
      this.openChildren(node, move.open);
    }
    if (move.close) this.close(node, move.close, reads.length > 0 ? reads : undefined);
  }
}

const failed = (error: Failure): Outcome & { error: Failure } => ({ state: 'failed', error });

/** Each pattern on the way up adds to a message, so it is cut to keep the trace in proportion. */
const shortened = (error: Failure): Failure =>
  error.message.length > MAX_MESSAGE_LENGTH
    ? { ...error, message: `${error.message.slice(0, MAX_MESSAGE_LENGTH)}…` }
    : error;
