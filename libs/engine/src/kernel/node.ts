import type { Stamp } from '#clock';
import type {
  AttemptView,
  Authority,
  ClosedState,
  Declaration,
  Failure,
  Json,
  JsonObject,
  Payload,
  Usage,
} from '#contracts';
import type { Step } from '#definitions';
import type { RecordEvent } from '../notes/records.js';
import type { DataOf, EventOf, Opening, Scheduling } from './events.js';
import type { Stack } from './table.js';

export type Outcome =
  | { state: 'completed'; output: Payload; error?: undefined }
  | { state: Exclude<ClosedState, 'completed'>; error: Failure; output?: undefined };

export const SKIPPED = { state: 'skipped', output: undefined, error: undefined } as const;

export type Ending = Outcome | typeof SKIPPED;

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

export const asksForGrant = ({ opening }: Pick<Node, 'opening'>): boolean =>
  opening.request !== undefined && opening.asking?.code === 'auth-required';
