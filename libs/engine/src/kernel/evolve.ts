import { Payload, type RunState } from '#contracts';
import { evolveCorrespondence } from '../a2a/correspondence.js';
import { Veil } from '../privacy/veil.js';
import { NO_USAGE } from './budget.js';
import { type EventOf, type Opening, RUN_FORMAT, type RunEvent } from './events.js';
import { evolveBeliefs } from './evolve-beliefs.js';
import { evolveFreeze, thawTask } from './evolve-freeze.js';
import { evolveTask, spend } from './evolve-task.js';
import { inputValidity, settleValidity, supersede } from './generations.js';
import { asksForGrant, type Node, SKIPPED } from './node.js';
import { parentPath, ROOT } from './path.js';
import { Plan, present } from './plan.js';
import { addressedNode, nodeAt, parentOf, pauseTtl, type Run } from './run.js';
import { pushed } from './table.js';
import { descentFrom, noteClosing } from './trace-context.js';

const NO_INPUT = Payload.of(null);

export function createRun(id: string, submitted: EventOf<'run-submitted'>): Run {
  const terms = submitted.data;
  if (terms.format > RUN_FORMAT)
    throw new Error(`Run ${id} is in format ${terms.format}, from a later release.`);
  return {
    id,
    submitted,
    terms,
    plan: Plan.in(terms.plan),
    name: present(terms.workflow ?? terms.agent, 'target'),
    seq: submitted.seq,
    state: 'submitted',
    previousState: undefined,
    stateSeq: submitted.seq,
    stateAt: submitted.at,
    correspondence: undefined,
    hasBegun: false,
    closed: undefined,
    veil: Veil.over(terms),
    deviations: undefined,
    routing: undefined,
    blobs: undefined,
    erasedAt: undefined,
    expiresAt: (terms.startAtMs ?? submitted.at) + terms.ttlMs,
    personWaits: 0,
    grantWaits: 0,
    pauses: 0,
    pausedAt: 0,
    freeze: undefined,
    frozenTasks: 0,
    wasFrozen: false,
    lastFreeze: undefined,
    takeover: undefined,
    beliefs: new Map(),
    notices: new Map(),
    awaitedReloads: [],
    pinnedBuilds: undefined,
    hasSkew: false,
    hasSeeds: false,
    seeds: new Map(),
    usage: NO_USAGE,
    budget: terms.budget,
    isStarved: false,
    nodeCount: 0,
    taskCount: 0,
    tasksInFlight: 0,
    undoable: undefined,
    ownThreads: undefined,
    signals: [],
    signalIds: new Map(),
    nodes: new Map(),
    open: new Map(),
    queued: new Map(),
    attempts: new Map(),
    addressed: new Map(),
    failures: new Map(),
    hasExpiringResults: false,
    validity: new Map(),
    redone: new Map(),
    passedReviews: new Map(),
  };
}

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

function setNeedsPerson(run: Run, node: Node, needsPerson: boolean, at: number): void {
  if (node.needsPerson === needsPerson) return;
  node.needsPerson = needsPerson;
  run.personWaits += needsPerson ? 1 : -1;
  if (asksForGrant(node)) run.grantWaits += needsPerson ? 1 : -1;
  pauseTtl(run, needsPerson, at);
}

function evolveWait(run: Run, node: Node, event: RunEvent): void {
  switch (event.type) {
    case 'timer-set':
      node.dueAt = event.data.dueAtMs;
      break;
    case 'signal-awaited':
      break;
    case 'signal-taken': {
      const oldest = run.signals.findIndex(({ name }) => name === event.data.name);
      run.signals = run.signals.toSpliced(oldest, 1);
      break;
    }
    case 'review-opened':
      node.review = event.data;
      node.dueAt = event.data.remindAtMs;
      run.addressed.set(node.openedSeq, node.path);
      setNeedsPerson(run, node, true, event.at);
      break;
    case 'review-reminder':
      node.reminder = event;
      node.dueAt = event.data.remindAtMs;
      break;
    case 'review-approved':
      node.approvals = event.data.output ? [event] : [...(node.approvals ?? []), event];
      if (event.data.output) node.revision = (node.revision ?? 0) + 1;
      break;
    case 'review-reused':
      node.decision = addressedNode(run, event.data.review)?.decision;
      node.review = addressedNode(run, event.data.review)?.review;
      run.addressed.set(node.openedSeq, node.path);
      break;
    case 'review-decided':
      node.decision = event.data;
      break;
    case 'child-started':
      node.child = { childSeq: 0, usage: NO_USAGE, ...event.data };
      run.addressed.set(node.openedSeq, node.path);
      break;
    case 'child-reported':
      node.child = { ...present(node.child, 'child run'), childSeq: event.data.childSeq };
      spend(run, node, node.child, event.data.usage);
      node.validUntil = event.data.validUntilMs ?? Infinity;
      run.hasExpiringResults ||= node.validUntil !== Infinity;
      if (!node.outcome) setNeedsPerson(run, node, event.data.needsPerson, event.at);
      break;
    case 'child-canceled':
      node.child = { ...present(node.child, 'child run'), canceledFor: event.data.reason };
      break;
    default:
      return;
  }
  run.hasBegun = true;
}
