import { hash } from 'node:crypto';
import type { Stamp } from '#clock';
import type {
  AttemptView,
  Authority,
  Belief,
  Budget,
  ClosedState,
  Declaration,
  Failure,
  Json,
  JsonObject,
  Payload,
  RunState,
  Usage,
} from '#contracts';
import type { Step } from '#definitions';
import type { Correspondence } from '../a2a/correspondence.js';
import type { RunDeviations } from '../deviations/run-deviations.js';
import type { RecordEvent } from '../notes/records.js';
import type { Veil } from '../privacy/veil.js';
import type { RunRouting } from '../routes/run-routing.js';
import type {
  Change,
  DataOf,
  EventOf,
  Seed,
  FailureRecord,
  Opening,
  Scheduling,
  Submission,
} from './events.js';
import { type Plan, present } from './plan.js';
import { ScratchTable, type Stack, type Table } from './table.js';

export type Outcome =
  | { state: 'completed'; output: Payload; error?: undefined }
  | { state: Exclude<ClosedState, 'completed'>; error: Failure; output?: undefined };

export const SKIPPED = { state: 'skipped', output: undefined, error: undefined } as const;

export type Ending = Outcome | typeof SKIPPED;

/** The path of a run's root node. */
export const ROOT = '';

export const childPath = (parent: string, key: string): string =>
  parent === ROOT ? key : `${parent}/${key}`;
export const parentPath = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));
export const keyOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
export const isWithin = (path: string, outer: string): boolean =>
  outer === ROOT || path === outer || path.startsWith(`${outer}/`);

/** Whether the path is that of an earlier generation of a step, or lies within one. */
export const isSetAside = (path: string): boolean => path.includes('~');

/**
 * Stands in a path for a key that an agent chose. No key of Muster's own looks like it. Paths are never sealed, and
 * a key may be made from anything, so a private run's are all hashed.
 */
export const segmentFor = ({ terms: { salt } }: Run, key: string): string =>
  !salt && /^[\w.-]{1,64}$/.test(key)
    ? `@${key}`
    : `@@${hash('sha256', (salt?.text ?? '') + JSON.stringify(key)).slice(0, 24)}`;

export interface Checkpoint {
  key: string;
  value: Payload;
}

export interface Node<S extends Step = Step> {
  readonly path: string;
  /** Only a takeover changes either. */
  step: S;
  input: Payload;
  readonly opening: Opening;
  readonly openedSeq: number;
  readonly openedAt: number;
  /** The `seq` that began the action which led to this one, and how many lead to it within its run. */
  readonly ledBy: number | undefined;
  readonly depth: number;
  expiresAt: number | undefined;
  /** Since when its deadlines stand still, for a freeze. */
  pausedAt: number | undefined;
  /** Its agent's. */
  freeze: { id: number; expiresAtMs: number } | undefined;
  held: DataOf<'step-held'> | undefined;
  /** 0, or the `seq` at which it or a step around it was last set aside. */
  generation: number;
  /** When the first of the results in its input expires, and when its own output does. */
  inputValidUntil: number;
  validUntil: number;
  /** The latest event about this node. */
  lastSeq: number;
  outcome: Ending | undefined;

  /** For a pattern: its own state, and counts of its children. */
  state: Json | undefined;
  opened: number;
  closed: number;
  completed: number;
  /** Of those that began. */
  lastClosed: Pick<Node, 'path' | 'openedSeq' | 'depth'> | undefined;
  /** Used by all within it. */
  tokens: number;

  /** For a leaf: when it next acts by itself. A timer is due, an attempt times out, or a backoff ends. */
  dueAt: number | undefined;
  needsPerson: boolean;
  task: TaskProgress | undefined;
  handedOffTo?: string | undefined;
  /** Of all its attempts. */
  notes?: Stack<EventOf<'note-added'>>;
  toolCalls?: number;
  reuse?: DataOf<'step-reused'>;
  /** What was found about a task's results, and how far ahead its agent's clock was. */
  drifts?: readonly DataOf<'drift-detected'>[];
  skewMs?: number;
  /** For a task that reads boards. `request` is the gathering that it waits for. */
  boards?: { request: number | undefined; cursors: JsonObject | undefined };
  review?: DataOf<'review-opened'>;
  /** Towards its quorum, since the last correction. `revision` counts the corrections. */
  approvals?: readonly EventOf<'review-approved'>[];
  revision?: number;
  reminder?: EventOf<'review-reminder'>;
  decision?: DataOf<'review-decided'>;
  child?: DataOf<'child-started'> & { childSeq: number; usage: Usage; canceledFor?: string };
}

export interface TaskProgress {
  /** The latest attempt, by its `seq`. */
  readonly latest: number;
  /** Attempts that have ended and count. */
  readonly spent: number;
  readonly returns: number;
  /** Whether the last attempt failed, so that the next draws on the retry budget. */
  readonly hasFailed: boolean;
  /** Whether it counts against the run's concurrency now. */
  readonly isCounted: boolean;
  /** Whether an attempt has stopped part-way, and goes on in a later turn. */
  readonly isBetweenTurns: boolean;
  readonly hasBegun: boolean;
  readonly interrupts: number;
  /** Results that did not count, since their agent had to reload. */
  readonly staleResults: number;
  /** The messages of the breaches so far. */
  readonly breaches: readonly string[];
  readonly calls: Stack<DataOf<'task-called'>>;
  readonly carried: Carried;
}

/** What a task's earlier attempts and turns leave to the next. */
export interface Carried {
  readonly saved?: Stack<Checkpoint>;
  readonly answers?: Stack<DataOf<'request-answered'>>;
  readonly instructions?: Stack<Payload>;
  readonly approvals?: Authority['approvals'];
  readonly gathered?: Payload;
  readonly feedback?: Payload | undefined;
}

export interface Attempt {
  readonly seq: number;
  readonly path: string;
  readonly hlc: Stamp;
  readonly scheduledAt: number;
  readonly terms: Scheduling;
  /** As it was when the attempt's bytes were fixed. */
  readonly carried: Carried;
  /** Whether its task's handler has been called before. */
  readonly isRestart: boolean;
  beganAt: number | undefined;
  ack: DataOf<'task-acked'> | undefined;
  usage: Usage | undefined;
  spentAt: number;
  isSkewed: boolean;
  refusedHandoffs: number;
  /** Whether a reply from the wrong broker user has been recorded. */
  wasImpersonated: boolean;
  records?: Stack<RecordEvent>;
  end: AttemptEnd | undefined;
}

export interface AttemptEnd {
  at: number;
  outcome: NonNullable<AttemptView['outcome']>;
  error?: Failure;
  declaration?: Declaration | undefined;
  worldModel?: Payload | undefined;
  /** A receiver's hash that did not match. */
  hash?: string | undefined;
  /** The keys that it was suspended for. */
  requests?: string[];
}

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

export const asksForGrant = ({ opening }: Pick<Node, 'opening'>): boolean =>
  opening.request !== undefined && opening.asking?.code === 'auth-required';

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
