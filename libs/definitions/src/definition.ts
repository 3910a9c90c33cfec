import type { Budget, ContractView, Json } from '#contracts';
import type { RouteDefinition } from './route.js';
import type { Step, Template } from './step.js';

/** Checked and compiled definitions. They are plain JSON, and are stored as they stand here. */
export type Definition =
  | AgentDefinition
  | WorkflowDefinition
  | ContractDefinition
  | RouteDefinition
  | ScheduleDefinition
  | BoundaryDefinition
  | RateLimitDefinition
  | WebhookDefinition
  | SubscriptionDefinition
  | NamespaceDefinition;

export interface Rate {
  tasksPerMinute?: number;
  tokensPerMinute?: number;
}

/** How a task is tried. A step's own options come first, then its agent's, then the limits. */
export interface AttemptOptions {
  timeoutMs?: number;
  leaseMs?: number;
  attempts?: number;
  backoffMs?: number;
  maxBackoffMs?: number;
}

export interface AgentDefinition extends AttemptOptions {
  kind: 'Agent';
  name: string;
  description?: string;
  ceiling?: number;
  ceilingPerKey?: number;
  /** Its own rate, or the name of a `RateLimit` that it shares. */
  rate?: Rate | string;
  retriesPerMinute?: number;
  /** `false` turns the breaker off. */
  breaker?: false | { failures?: number; window?: number; cooldownMs?: number; probes?: number };
  /** `false` for an agent that never acks. */
  handshake?: boolean;
  /** Those that it may delegate to. */
  roster?: string[];
  /** How many levels of subtasks may stand below one of its tasks. */
  delegationDepth?: number;
  /** A stronger agent that it may consult. */
  advisor?: string;
  /** Whether it can be sent mail, with which its tasks then arrive. */
  mailbox?: boolean;
  /** Whether its tasks arrive with the retrospective of its latest turn that called tools. */
  retrospective?: boolean;
  maxThreads?: number;
  /** Absent means `alert`. */
  onDrift?: DriftAction;
  rolloutGraceMs?: number;
  /** References such as `ticket.triage@1`, one for each major at most. */
  serves?: string[];
  /** The model behind it. Its tasks then come with their contract's output schema. */
  model?: string;
  /** Its own word for it, which a namespace can demand. */
  transport?: 'grpc';
  /** Its replies count only from this broker user. `true` stands for the one that Muster creates for it. */
  identity?: true | string;
  /** The most authority that it acts with. */
  grants?: string[];
  /** For each of the two, absent means anyone and empty means no one. */
  mayHandOffTo?: string[];
  mayWriteTo?: string[];
}

/** One version of a contract. It is never removed, and only `description` and `deprecated` can change. */
export interface ContractDefinition extends Omit<ContractView, 'servedBy' | 'usedBy'> {
  kind: 'Contract';
}

/** From the day of its `sunset`, in UTC, nothing new may use the version or the field. */
export type Deprecation = NonNullable<ContractView['deprecated']>[number];

/** Follows topics with a cursor of its own. */
export interface SubscriptionDefinition {
  kind: 'Subscription';
  name: string;
  /** Words with dots between. `*` stands for one word, and `#` for any number. */
  topic: string;
  /** Exactly one of the two: an agent that reads between turns, or a workflow that each message starts. */
  agent?: string;
  workflow?: string;
}

export const DRIFT_ACTIONS = ['alert', 'reload'] as const;
export type DriftAction = (typeof DRIFT_ACTIONS)[number];

export const TIERS = ['low', 'medium', 'high'] as const;
export type Tier = (typeof TIERS)[number];

export interface WorkflowDefinition {
  kind: 'Workflow';
  name: string;
  description?: string;
  ttlMs?: number;
  /** The most time that its timer waits can take, those of loops and child workflows aside. It extends the default TTL. */
  waitsMs?: number;
  maxOpenRuns?: number;
  maxOpenRunsPerKey?: number;
  budget?: Budget;
  priority?: number;
  /** A JSON Schema. */
  input?: Json;
  /** Absent means low. */
  tier?: Tier;
  /** In place of its agents' own. */
  onDrift?: DriftAction;
  /** Each agent's tasks in a run go to the build that took its first. */
  pinBuilds?: boolean;
  /** Paths in its input, for `parseSensitivePath`, or every payload of its runs. */
  sensitive?: string[] | 'all';
  /** Sees only `input`, and gives the id of the person that the data is about. */
  subject?: Template;
  /** Who may start it: names of principals, or `role:NAME`. Absent means any submitter. */
  submitters?: string[];
  /** The most authority that its tasks act with. */
  grants?: string[];
  watches?: Watch[];
  /** A graph, or the one task of a run of one agent. */
  root: Step;
}

/** Bounds on how far a field of a result moves from an earlier result's. */
export interface Watch {
  name: string;
  /** The id of the later of two steps, or of the crew, cycle or loop whose rounds are compared with its first. */
  step: number;
  /** The name of the earlier step. */
  from?: string;
  /** Absent means the whole output. */
  field?: string[];
  atLeast?: number;
  atMost?: number;
}

export interface ScheduleDefinition {
  kind: 'Schedule';
  name: string;
  cron: string;
  /** An IANA name. */
  timezone: string;
  /** What a firing does while an earlier run is open. */
  overlap: 'skip' | 'queue' | 'replace' | 'allow';
  paused?: boolean;
  /** Exactly one of the two. */
  workflow?: string;
  agent?: string;
  input: Json;
}

export interface BoundaryDefinition {
  kind: 'Boundary';
  name: string;
  /** An agent belongs to one boundary at most. */
  agents: string[];
  /** How many of their breakers must be open together for the policy to apply. */
  trips: number;
  policy: 'hold' | 'shed' | 'escalate';
}

export interface RateLimitDefinition extends Rate {
  kind: 'RateLimit';
  name: string;
}

export const WEBHOOK_EVENTS = [
  'run-closed',
  'review-opened',
  'review-reminder',
  'drift-detected',
  'watch-tripped',
  'freeze-reminder',
  'incident-opened',
  'incident-closed',
] as const;
export type WebhookEvent = (typeof WEBHOOK_EVENTS)[number];

export interface WebhookDefinition {
  kind: 'Webhook';
  name: string;
  url: string;
  events: WebhookEvent[];
  /** Only these workflows' runs and reviews. */
  workflows?: string[];
}

/** Overrides limits for the namespace that it is applied to, whose name it bears. */
export interface NamespaceDefinition {
  kind: 'Namespace';
  name: string;
  maxOpenRuns?: number;
  maxOpenRunsPerKey?: number;
  maxBytes?: number;
  retentionMs?: number;
  /** Turns the advice of a higher tier into a refusal. */
  enforceTiers?: boolean;
  /** At the high tier, every agent must have `transport: grpc`. */
  requireGrpc?: boolean;
  /** A workflow starts only while it has a pass of at least this strength. */
  requireValidation?: { minCases: number; minSuccess: number };
}

export type DefinitionKind = Definition['kind'];
