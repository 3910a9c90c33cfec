import { hash } from 'node:crypto';
import { type Belief, type Budget, Payload, Refusal, type RunState, type Usage } from '#contracts';
import type { Correspondence } from '../a2a/correspondence.js';
import type { RunDeviations } from '../deviations/run-deviations.js';
import type { Veil } from '../privacy/veil.js';
import type { RunRouting } from '../routes/run-routing.js';
import type { Change, DataOf, EventOf, FailureRecord, Seed, Submission } from './events.js';
import type { Attempt, Node } from './node.js';
import { isWithin, parentPath, ROOT } from './path.js';
import type { Plan } from './plan.js';
import { present } from './present.js';
import { ScratchTable, type Stack, type Table } from './table.js';

/**
 * Stands in a path for a key that an agent chose. No key of Muster's own looks like it. Paths are never sealed, and
 * a key may be made from anything, so a private run's are all hashed.
 */
export const segmentFor = ({ terms: { salt } }: Run, key: string): string =>
  !salt && /^[\w.-]{1,64}$/.test(key)
    ? `@${key}`
    : `@@${hash('sha256', (salt?.text ?? '') + JSON.stringify(key)).slice(0, 24)}`;

/** A run that has been submitted. */
export interface Run {
  readonly id: string;
  readonly submitted: EventOf<'run-submitted'>;
  readonly terms: Submission;
  readonly plan: Plan;
  /** Its workflow's name in the plan. */
  readonly name: string;
  seq: number;
  state: RunState;
  /** What the state was before the latest event. */
  previousState: RunState | undefined;
  /** The event that brought it into its state. */
  stateSeq: number;
  stateAt: number;
  correspondence: Correspondence | undefined;
  hasBegun: boolean;
  closed: EventOf<'run-closed'> | undefined;
  /** Masks a private run. It hears only events that have been decided, and none of a scratch copy. */
  readonly veil: Veil | undefined;
  deviations: RunDeviations | undefined;
  routing: RunRouting | undefined;
  /** The names of those that its payloads refer to. */
  blobs: Set<string> | undefined;
  erasedAt: number | undefined;
  expiresAt: number;
  /** Nodes that need a person. */
  personWaits: number;
  /** Those of them that are for a grant. */
  grantWaits: number;
  /** The TTL stands still while there is any: a wait on a person, or a freeze. */
  pauses: number;
  pausedAt: number;
  /** `own` is the one that names this very run. */
  freeze: { ids: number[]; own: number | undefined; expiresAtMs: number } | undefined;
  frozenTasks: number;
  wasFrozen: boolean;
  /** The latest that has held the run or a task of it. */
  lastFreeze: number | undefined;
  takeover: { changes: Change[]; isCompared: boolean } | undefined;
  /** By `beliefKey`: what the latest result that named it believed. */
  beliefs: Table<string, { agent: string; path: string; version: string; wasBehind: boolean }>;
  /** The events that messages in the outbox are made from, by their `seq`. */
  notices: Table<number, EventOf<'drift-detected' | 'watch-tripped' | 'reload-wanted'>>;
  awaitedReloads: readonly string[];
  /** By agent, in a workflow that pins builds. */
  pinnedBuilds: ReadonlyMap<string, string> | undefined;
  hasSkew: boolean;
  hasSeeds: boolean;
  seeds: Table<string, Seed>;
  usage: Required<Usage>;
  budget: Budget | undefined;
  isStarved: boolean;
  nodeCount: number;
  taskCount: number;
  /** Tasks that count against the run's concurrency. */
  tasksInFlight: number;
  /** Completed nodes that have a compensation, the latest on top. */
  undoable: Stack<string>;
  /** The threads of its subtasks, which end with it. */
  ownThreads: Stack<{ agent: string; thread: string }>;
  /** Signals that no wait has taken yet, oldest first. */
  signals: readonly DataOf<'signal-received'>[];
  signalIds: Table<string, true>;
  nodes: Table<string, Node>;
  open: Table<string, true>;
  /** Tasks that wait for the run's concurrency, oldest first. */
  queued: Table<string, true>;
  attempts: Table<number, Attempt>;
  /** The paths of reviews, child runs and tasks that read boards, by the `seq` that opened them. */
  addressed: Table<number, string>;
  failures: Table<number, FailureRecord>;
  hasExpiringResults: boolean;
  /** Until when each completed step's output may be used. A step that passes an output on whole passes this on too. */
  validity: Table<Payload, number>;
  /** By path: how often a step has been set aside, and when last. */
  redone: Table<string, { times: number; seq: number }>;
  /** By path: the last review there that a person let pass. */
  passedReviews: Table<string, number>;
}

/** A run's log. Until its first event there is no run. */
export interface RunLog {
  readonly id: string;
  run: Run | undefined;
}

/** When the run expires. Never, while its TTL stands still for a person or a freeze, each of which has a TTL of its own. */
export const runDeadline = (run: Run): number => (run.pauses > 0 ? Infinity : run.expiresAt);

export function pauseTtl(run: Run, isPausing: boolean, at: number): void {
  if (isPausing && run.pauses === 0) run.pausedAt = at;
  run.pauses += isPausing ? 1 : -1;
  if (run.pauses === 0) run.expiresAt += at - run.pausedAt;
}

export const nodeAt = (run: Run, path: string): Node => present(run.nodes.get(path), `node "${path}"`);

export const parentOf = (run: Run, node: Node): Node | undefined =>
  node.path === ROOT ? undefined : nodeAt(run, parentPath(node.path));

/** The node, its parent, and so on up to the root. */
export function* lineageOf(run: Run, node: Node): Generator<Node> {
  for (let next: Node | undefined = node; next; next = parentOf(run, next)) yield next;
}

export const nodesOf = (run: Run): Node[] => Array.from(run.nodes.keys(), (path) => nodeAt(run, path));

export const openNodes = (run: Run): Node[] => Array.from(run.open.keys(), (path) => nodeAt(run, path));

export function addressedNode(run: Run, seq: number): Node | undefined {
  const path = run.addressed.get(seq);
  return path === undefined ? undefined : nodeAt(run, path);
}

export const latestAttempt = (run: Run, node: Node): Attempt | undefined =>
  node.task && run.attempts.get(node.task.latest);

/** The task's attempt that has not ended, if it has one. */
export function currentAttempt(run: Run, node: Node): Attempt | undefined {
  const attempt = latestAttempt(run, node);
  return attempt?.end ? undefined : attempt;
}

/** A step's own `concurrency` takes the place of the run's for all within it. */
export function countsAgainstRun(run: Run, node: Node): boolean {
  for (const { step } of lineageOf(run, node)) if (step.kind === 'forEach' && step.concurrency) return false;
  return true;
}

/** Whether the node is part of a step that can be undone, or of its undoing, in its own run or in one above. */
export const isCompensated = (run: Run, node: Node): boolean =>
  run.terms.isCompensated === true ||
  [...lineageOf(run, node)].some(({ step }) => step.compensate !== undefined || step.kind === 'compensation');

export const beliefKey = ({ of, name }: Pick<Belief, 'of' | 'name'>): string => `${of}:${name}`;

/** Those who will verify the work that this node is part of, in its own run and in those above it. */
export const verifiersOver = (run: Run, node: Node): string[] =>
  [...lineageOf(run, node)]
    .flatMap(({ step }) => (step.kind === 'verify' ? step.verifiers.map(({ agent }) => agent) : []))
    .concat(run.terms.verifiers ?? []);

export const willVerify = (run: Run, node: Node, agent: string): boolean =>
  verifiersOver(run, node).includes(agent);

/** A copy that can be evolved while the original stays as it is. Its cost doesn't grow with the run. */
export function scratchCopy(run: Run): Run {
  return {
    ...run,
    signalIds: new ScratchTable(run.signalIds),
    nodes: new ScratchTable(run.nodes),
    open: new ScratchTable(run.open),
    queued: new ScratchTable(run.queued),
    attempts: new ScratchTable(run.attempts),
    addressed: new ScratchTable(run.addressed),
    failures: new ScratchTable(run.failures),
    validity: new ScratchTable(run.validity),
    beliefs: new ScratchTable(run.beliefs),
    notices: new ScratchTable(run.notices),
    seeds: new ScratchTable(run.seeds),
    redone: new ScratchTable(run.redone),
    passedReviews: new ScratchTable(run.passedReviews),
  };
}

/** The path that a person means. The one step of a run of one agent is shown under the agent's name. */
export const pathOfStep = (run: Run, step: string): string => (step === run.terms.agent ? ROOT : step);

export const refusalIfClosed = ({ id, closed, state }: Run): Refusal | undefined =>
  closed && new Refusal('run-closed', `The run ${id} is ${state}.`);

/** Oldest first. */
export const attemptsOf = (run: Run): Attempt[] =>
  [...run.attempts.keys()].flatMap((seq) => run.attempts.get(seq) ?? []);

export const nodesWithin = (run: Run, outer: string): Node[] =>
  [...run.nodes.keys()].filter((path) => isWithin(path, outer)).map((path) => nodeAt(run, path));
