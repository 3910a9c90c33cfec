import type { Authority } from './authority.js';
import type { Failure } from './errors.js';
import type { Retrospective } from './notes.js';
import type { Json } from './json.js';
import type { Labels } from './search.js';
import type { RunState, StepState } from './states.js';
import type { Declaration, Usage, WorldModel } from './wire.js';

export interface StartRequest {
  /** Exactly one of `workflow` and `agent`. */
  workflow?: string;
  agent?: string;
  /** @default null */
  input?: Json;
  ttl?: string;
  /** At most one of `delay` and `startAt`. The TTL counts from the start. */
  delay?: string;
  startAt?: string;
  priority?: number;
  /** Whose run this is, such as a tenant. Gates take turns across keys, and ceilings can be set per key. */
  fairnessKey?: string;
  /** To find the run by. They are never masked or encrypted. */
  labels?: Labels;
  /** Can only lower the workflow's own. */
  budget?: Budget;
  /** With `agent`: the task is a follow-up in this thread of the agent's, and comes with its history. */
  thread?: string;
  /** With `agent`: tasks with one key go to the same instance while it lives. */
  affinity?: string;
}

export interface Budget {
  tokens?: number;
  costUsd?: number;
}

export interface RunSummary {
  id: string;
  workflow?: string;
  agent?: string;
  state: RunState;
  createdAt: string;
  closedAt?: string;
  fairnessKey?: string;
  labels?: Labels;
  parent?: string;
  schedule?: string;
  /** Its state is then `input-required`. */
  frozen?: true;
  /** The run that this one is a rewind of. */
  rewindOf?: string;
  /** The run that this one is a shadow of. */
  shadowOf?: string;
  /** Present if it came by A2A. */
  a2a?: { contextId: string; submitter?: string };
  /** Parts of it are masked. */
  sensitive?: true;
  erasedAt?: string;
  errorCode?: string;
}

export interface RunView extends Omit<RunSummary, 'errorCode'> {
  input: Json;
  output?: Json;
  error?: Failure;
  startAt?: string;
  /** Absent once closed, and while the TTL stands still for a person. */
  expiresAt?: string;
  /** Of all attempts and all descendants. */
  usage: Required<Usage>;
  budget?: Budget;
  /** The workflow's own steps. A run of one agent has one, named for the agent. */
  steps: Record<string, StepView>;
}

export interface StepView {
  state: StepState;
  /** Counted attempts, of all tasks within the step. */
  attempts: number;
  output?: Json;
  error?: Failure;
  /** For a `workflow` step: the child run. */
  run?: string;
}

export interface TaskView {
  /** Such as `notify/3`. */
  path: string;
  step: string;
  agent: string;
  state: StepState;
  attempts: AttemptView[];
}

export interface AttemptView {
  id: string;
  attempt: number;
  contract?: string;
  authority: Authority;
  scheduledAt: string;
  ackedAt?: string;
  dueAt?: string;
  closedAt?: string;
  instance?: string;
  build?: string;
  /** The broker user that acked it. */
  user?: string;
  receipt: { sent: string; received?: string };
  /** `returned` is work that came back at no cost. */
  outcome?:
    | 'completed'
    | 'failed'
    | 'rejected'
    | 'returned'
    | 'canceled'
    | 'handed-off'
    | 'suspended'
    | 'interrupted';
  error?: Failure;
  usage?: Usage;
  retrospective?: Retrospective;
  declaration?: Declaration;
  worldModel?: WorldModel;
}

export interface EventView {
  /** From 1. */
  seq: number;
  type: string;
  hlc: string;
  at: string;
  /** The path of the step that it is about. Empty for the run itself. */
  node: string;
  /** The `seq` of the event that led to it, or 0. */
  cause: number;
  actor?: string;
  data: Record<string, Json>;
}

export interface TraceReading {
  /** Shows what verifiers were given and what they said. Never pass that on to the author. */
  heldOut?: boolean;
}

export interface ProgressView {
  /** Rises within a run. */
  seq: number;
  at: string;
  node: string;
  attempt: number;
  data: Json;
}

export interface RunFilter {
  state?: RunState;
  workflow?: string;
  agent?: string;
  fairnessKey?: string;
  /** Only runs created at least this long ago. */
  olderThan?: string;
}

export interface BulkCancelRequest extends RunFilter {
  reason: string;
  dryRun?: boolean;
  after?: string;
}

export interface StaleRun extends RunSummary {
  ageMs: number;
  /** Up to ten of the things that the run waits for. */
  waits: { node: string; reason: WaitReason; detail: string; since: string }[];
}

export type WaitReason =
  | 'start'
  | 'run-concurrency'
  | 'gate'
  | 'queue'
  | 'agent'
  | 'backoff'
  | 'timer'
  | 'signal'
  | 'review'
  | 'child-run'
  | 'thread'
  | 'freeze';

export interface InterruptRequest {
  /** A task's path, or that of a step around it. By default, the whole run. */
  step?: string;
  reason: string;
  /** Without these, each task waits for a person to give them. */
  instructions?: Json;
}
