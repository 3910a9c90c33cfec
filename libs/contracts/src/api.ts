import type { Authority } from './authority.js';
import type { Failure, Mistake } from './errors.js';
import type { Retrospective } from './notes.js';
import type { Json } from './json.js';
import type { Labels } from './search.js';
import type { RunState, StepState } from './states.js';
import type { Declaration, Usage, WorldModel } from './wire.js';

/** What the HTTP API takes and gives. Times are RFC 3339 strings, and durations read like `30s`. */

export interface Page<Item> {
  items: Item[];
  /** Pass it back as `after` for the next page. Null on the last. */
  next: string | null;
}

export interface PageQuery {
  after?: string;
  /** @default 100, at most 1,000 */
  limit?: number;
}

/** An RFC 9457 problem document. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  code: string;
  detail: string;
  errors?: Mistake[];
  stalest?: string[];
  limit?: number;
}

export interface Applied {
  kind: string;
  name: string;
  change: 'created' | 'updated' | 'unchanged';
}

/** The answer to applying definitions. A warning is placed like a mistake. */
export interface ApplyResult {
  items: Applied[];
  warnings: Mistake[];
}

/** One version of a contract, and who relies on it. */
export interface ContractView {
  /** Such as `ticket.triage@1.0.0`. */
  name: string;
  contract: string;
  version: string;
  description?: string;
  financial?: true;
  input?: Json;
  output?: Json;
  declaration?: { required?: boolean; minConfidence?: number };
  sensitive?: string[];
  /** One with no `field` is for the whole version. */
  deprecated?: { field?: string; sunset: string; note?: string }[];
  servedBy: string[];
  usedBy: { workflow: string; step: string }[];
}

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

/** A workflow or an agent, as something to start. */
export interface Skill {
  id: string;
  target: { workflow: string; agent?: undefined } | { agent: string; workflow?: undefined };
  description: string | undefined;
  /** A JSON Schema. */
  input: Json | undefined;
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

export type * from './review.js';

export interface ReviewDecision {
  verdict: 'approve' | 'reject' | 'correct';
  output?: Json;
  reason?: string;
  /** With an approval of an escalation. By default, as much again as there was at first. */
  grant?: Grant;
}

/** How much more a cycle or a run may use. */
export interface Grant extends Budget {
  rounds?: number;
}

export interface InterruptRequest {
  /** A task's path, or that of a step around it. By default, the whole run. */
  step?: string;
  reason: string;
  /** Without these, each task waits for a person to give them. */
  instructions?: Json;
}

export type BreakerState = 'closed' | 'open' | 'half-open';

/** What keeps a gate's next task in. */
export type GateBlock = 'ceiling' | 'key-ceiling' | 'capacity' | 'rate' | 'retry-budget' | 'breaker' | 'held';

export interface InstanceView {
  instance: string;
  build?: string;
  slots?: number;
  /** Whether it can take tasks that have an affinity. Absent if it never does. */
  affinity?: boolean;
  worldModel?: WorldModel;
  seenAt: string;
  /** Set when its clock is too far from the fleet's: above 0 if it is ahead. */
  skewMs?: number;
}

export interface AgentView {
  name: string;
  description?: string;
  ceiling: number;
  inFlight: number;
  waiting: number;
  blockedBy?: GateBlock;
  breaker: BreakerState;
  retiredBuilds?: string[];
  /** By itself, or with its namespace. */
  frozen?: true;
  boundary?: string;
  /** The broker user from which alone its replies count. */
  identity?: string;
  /** Its queue's name, the user that Muster would make for it, and its vhost's URLs. Not in lists, nor in memory. */
  broker?: { queue: string; user: string; urls: string[] };
  /** Absent while the broker can't be asked, or the queue is missing. */
  queue?: { ready: number; consumers: number };
  instances: InstanceView[];
}

export interface BoundaryView {
  name: string;
  agents: string[];
  policy: 'hold' | 'shed' | 'escalate';
  state: 'clear' | 'holding' | 'shedding' | 'escalated';
  /** Its agents whose breakers are not closed. */
  tripped: string[];
}

export interface IncidentView {
  id: string;
  state: 'open' | 'closed';
  openedAt: string;
  closedAt?: string;
  firstCause: { agent: string; code: string; run?: string };
  /** Agents that failed, in the order in which they joined. */
  agents: string[];
  /** Agents downstream of them that lost work. */
  affectedAgents: string[];
  boundary?: string;
  boundaryBreach: boolean;
  failures: number;
}

export interface ScheduleView {
  name: string;
  cron: string;
  timezone: string;
  overlap: string;
  paused: boolean;
  nextAt?: string;
  openRuns: string[];
  /** The latest firings, newest first. */
  recent: { at: string; run?: string; skipped?: string }[];
}

export interface ParkedView {
  /** Its body is masked, unless it is revealed. */
  sensitive?: true;
  id: string;
  kind: 'reply' | 'task' | 'command' | 'webhook';
  parkedAt: string;
  error: Failure;
  bytes: number;
  /** Only when one is inspected. Tokens are masked. */
  body?: string;
}

export interface FleetStatus {
  openRuns: number;
  maxOpenRuns: number;
  bytes: number;
  maxBytes: number;
  slots: number;
  waiting: number;
  timers: number;
  leases: number;
  outbox: number;
  reviews: number;
  /** Those that stand. */
  freezes: number;
  /** Whether one of them is the namespace's. */
  frozen: boolean;
  /** Of the whole fleet, so only for a caller that reaches all namespaces. */
  parked?: number | undefined;
}

/** One thing that the doctor checked. */
export interface DoctorFinding {
  check: string;
  /** `fail` means that a promise doesn't hold, and `warn` that it may not, or that work stands still. */
  status: 'ok' | 'warn' | 'fail';
  found: string;
  /** How to mend it. */
  remedy?: string;
}
