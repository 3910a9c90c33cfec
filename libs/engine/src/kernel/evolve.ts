import { Payload, type RunState } from '#contracts';
import { evolveCorrespondence } from '../a2a/correspondence.js';
import type { Opening, RunEvent } from './events.js';
import { evolveBeliefs } from './evolve-beliefs.js';
import { evolveFreeze, thawTask } from './evolve-freeze.js';
import { evolveTask } from './evolve-task.js';
import { evolveWait, setNeedsPerson } from './evolve-wait.js';
import { inputValidity, settleValidity, supersede } from './generations.js';
import { type Node, SKIPPED } from './node.js';
import { parentPath, ROOT } from './path.js';
import { nodeAt, parentOf, type Run } from './run.js';
import { pushed } from './table.js';
import { descentFrom, noteClosing } from './trace-context.js';

const NO_INPUT = Payload.of(null);

/** Applies an event in place, at a cost that doesn't grow with the run. It decides nothing. */
export function evolveRun(run: Run, event: RunEvent): void {
  evolveTree(run, event);
  const node = run.nodes.get(event.node);
  if (node) {
    evolveTask(run, node, event);
    evolveWait(run, node, event);
    evolveBeliefs(run, node, event);
    node.lastSeq = event.seq;
  }
  run.seq = event.seq;
  run.previousState = run.state;
  run.state = stateOf(run);
  if (run.state === run.previousState) return;
  run.stateSeq = event.seq;
  run.stateAt = event.at;
}

function stateOf(run: Run): RunState {
  if (run.closed) return run.closed.data.state;
  if (run.freeze) return 'input-required';
  if (run.personWaits > 0) return run.grantWaits > 0 ? 'auth-required' : 'input-required';
  return run.hasBegun ? 'working' : 'submitted';
}

function evolveTree(run: Run, event: RunEvent): void {
  switch (event.type) {
    case 'run-started':
    case 'step-opened':
      addNode(run, event, event.data);
      break;
    case 'step-skipped':
      closeNode(run, addNode(run, event, { step: event.data.step, input: NO_INPUT }), SKIPPED, event.at);
      break;
    case 'step-advanced':
      nodeAt(run, event.node).state = event.data.state;
      break;
    case 'step-closed':
      closeNode(run, nodeAt(run, event.node), event.data, event.at);
      noteClosing(run, nodeAt(run, event.node));
      break;
    case 'run-closed': {
      const root = run.nodes.get(ROOT);
      if (root) closeNode(run, root, event.data, event.at);
      run.closed = event;
      run.takeover = undefined;
      break;
    }
    case 'step-superseded':
      supersede(run, event);
      break;
    case 'expiry-waived':
      nodeAt(run, event.node).inputValidUntil = Infinity;
      break;
    case 'run-erased':
      run.erasedAt = event.at;
      break;
    case 'push-registered':
    case 'push-removed':
    case 'answer-addressed':
      evolveCorrespondence(run, event);
      break;
    case 'run-starved':
      run.isStarved = true;
      break;
    case 'budget-raised':
      run.budget = event.data.budget;
      break;
    case 'signal-received':
      run.signals = [...run.signals, event.data];
      run.signalIds.set(event.data.id, true);
      break;
    case 'failure-recorded':
      run.failures.set(event.seq, event.data);
      break;
    case 'step-reused': {
      const { handedOffTo, decision, skewMs, validUntilMs = Infinity } = event.data;
      Object.assign(nodeAt(run, event.node), {
        reuse: event.data,
        handedOffTo,
        decision,
        skewMs,
        validUntil: validUntilMs,
      });
      run.hasExpiringResults ||= validUntilMs !== Infinity;
      run.hasSkew ||= skewMs !== undefined;
      break;
    }
    default:
      evolveFreeze(run, event);
  }
}

function addNode(run: Run, event: RunEvent, opening: Opening): Node {
  const parent = event.node === ROOT ? undefined : nodeAt(run, parentPath(event.node));
  const { ledBy, depth } = descentFrom(parent);
  const node: Node = {
    path: event.node,
    step: typeof opening.step === 'number' ? run.plan.step(run.name, opening.step) : opening.step,
    input: opening.input,
    opening,
    openedSeq: event.seq,
    openedAt: event.at,
    ledBy,
    depth,
    expiresAt: opening.expiresAtMs,
    pausedAt: run.freeze ? event.at : undefined,
    freeze: undefined,
    held: undefined,
    generation: Math.max(parent?.generation ?? 0, run.redone.get(event.node)?.seq ?? 0),
    inputValidUntil: inputValidity(run, opening, parent),
    validUntil: Infinity,
    lastSeq: event.seq,
    outcome: undefined,
    state: undefined,
    opened: 0,
    closed: 0,
    completed: 0,
    lastClosed: undefined,
    tokens: 0,
    dueAt: undefined,
    needsPerson: false,
    task: undefined,
  };
  run.nodes.set(node.path, node);
  run.open.set(node.path, true);
  run.nodeCount += 1;
  if (node.step.kind === 'task' && event.type !== 'step-skipped') run.taskCount += 1;
  if (parent) parent.opened += 1;
  return node;
}

function closeNode(run: Run, node: Node, outcome: NonNullable<Node['outcome']>, at: number): void {
  node.outcome = outcome;
  node.dueAt = undefined;
  node.held = undefined;
  setNeedsPerson(run, node, false, at);
  thawTask(run, node, at);
  run.open.delete(node.path);
  run.queued.delete(node.path);
  if (node.task?.isCounted) run.tasksInFlight -= 1;
  const isCompleted = outcome.state === 'completed';
  if (isCompleted && node.step.compensate) run.undoable = pushed(run.undoable, node.path);
  if (isCompleted && node.decision) run.passedReviews.set(node.path, node.openedSeq);
  const parent = parentOf(run, node);
  settleValidity(run, node, parent);
  if (!parent) return;
  parent.closed += 1;
  if (isCompleted) parent.completed += 1;
}
