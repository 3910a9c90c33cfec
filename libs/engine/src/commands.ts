import type {
  Authority,
  Budget,
  Failure,
  FreezeScope,
  InterruptRequest,
  InvalidReply,
  JsonObject,
  Payload,
  Principal,
  ReviewDecision,
  TaskReply,
  TraceContext,
  Usage,
} from '#contracts';
import type { Parsed, Tier } from '#definitions';
import type { A2aCommand } from './a2a/correspondence.js';
import type { AccessCommand } from './access/commands.js';
import type { BlobCommand } from './blobs/commands.js';
import type { BoardCommand } from './boards/commands.js';
import type { DeviationCommand } from './deviations/commands.js';
import type { FreezeCommand } from './freezes/commands.js';
import type { Seed, Submission } from './kernel/events.js';
import type { Outcome } from './kernel/node.js';
import type { RecordCommand } from './notes/events.js';
import type { RecordValidation } from './playbooks/validations.js';
import type { WorldCommand } from './policy/worlds.js';
import type { Privacy } from './privacy/privacy.js';
import type { NoteSample, TrialCommand } from './routes/commands.js';

/** Every command is safe to repeat. */
export type Command =
  /** Something may be due. A hint, which any log takes. */
  | { type: 'tick' }
  | RunReport
  | StartRun
  | CancelRun
  | AgentReply
  /** The gate has let out an attempt of an agent that never acks. */
  | { type: 'dispatch'; attempt: number }
  /** `calmMs` is how long the bus has been without trouble. */
  | { type: 'lapse'; attempt: number; calmMs: number }
  /** The broker gave up on the attempt's message. */
  | { type: 'undeliverable'; attempt: number }
  | Gathered
  | Called
  | RecordCommand
  | ({ type: 'interrupt'; instructions?: Payload | undefined } & Omit<InterruptRequest, 'instructions'>)
  | { type: 'signal'; id: string; name: string; body: Payload }
  | ({
      type: 'decide-review';
      review: number;
      /** How many corrections the decider has seen. */
      revision?: number | undefined;
      /** The decider's own. */
      grants?: string[] | undefined;
      roles?: Principal['roles'] | undefined;
    } & ReviewDecision)
  /** An ancestor's budget is spent. Like a cancel, it may overtake the start. */
  | { type: 'starve'; start: StartRun }
  | { type: 'reveal'; reason: string }
  | { type: 'erase' }
  /** Deciding an earlier command threw. */
  | { type: 'quarantine'; message: string }
  | { type: 'apply'; parsed: Parsed }
  | { type: 'remove'; kind: 'Schedule' | 'Webhook' | 'Boundary' | 'Subscription' | 'Route'; name: string }
  | JudgeBreaker
  | {
      type: 'freeze';
      scope: FreezeScope;
      target: string;
      reason: string;
      ttlMs?: number | undefined;
      interrupts?: boolean | undefined;
    }
  | { type: 'resume'; scope: FreezeScope; target: string; reason: string; id?: number }
  | FreezeCommand
  | ({ type: 'take-over'; step: string } & TakeoverAction)
  | { type: 'compare-takeover' }
  | { type: 'close-takeover'; reason: string }
  | { type: 'reset-breaker'; agent: string }
  /** The schedule's definition may have changed. */
  | { type: 'sync-schedule' }
  | BlobCommand
  | BoardCommand
  | AccessCommand
  | A2aCommand
  | DeviationCommand
  | WorldCommand
  | TrialCommand
  | NoteSample
  | RecordValidation
  /** The policy has taken a run's request to reload this agent. */
  | { type: 'reload-begun'; agent: string }
  | FailureReport;

export type CommandOf<Type extends Command['type']> = Extract<Command, { type: Type }>;

export type DecideReview = CommandOf<'decide-review'>;

export type TakeoverAction =
  | { action: 'supply'; output: Payload }
  | { action: 'edit'; input: Payload }
  | { action: 'reassign'; agent: string }
  | { action: 'skip' | 'retry' };

export type Target = { workflow: string; agent?: undefined } | { agent: string; workflow?: undefined };

/** The log that started a run, and hears how it goes. */
export interface Origin {
  log: string;
  /** Which of its parts: a step's path, or a boundary's name. */
  node: string;
}

export interface StartRun {
  type: 'start';
  target: Target;
  input: Payload;
  /** Definitions that are pinned already. Such a run passes no door: it counts against its origin. */
  plan?: Payload;
  origin?: Origin;
  /** Root first. */
  ancestors?: string[];
  /** With an idempotency key: what tells a repeat from a conflict. */
  requestHash?: string | undefined;
  ttlMs?: number | undefined;
  delayMs?: number | undefined;
  startAtMs?: number | undefined;
  priority?: number | undefined;
  fairnessKey?: string | undefined;
  budget?: Budget | undefined;
  trace?: TraceContext | undefined;
  /** Begins its tasks' idempotency keys in place of its id, so that a child run that is tried again repeats them. */
  keyStem?: string;
  /** For a run that comes by A2A. */
  contextId?: string | undefined;
  labels?: Record<string, string> | undefined;
  /** For a run of one agent. */
  thread?: string | undefined;
  affinity?: string | undefined;
  /** For a run that a topic started: how many topics lie behind it. */
  hops?: number | undefined;
  /** Absent for a run that a schedule or a topic starts. */
  principal?: Principal | undefined;
  /** For a child run: its parent's. */
  authority?: Authority | undefined;
  tier?: Tier | undefined;
  /** It does the work of a critical step. */
  isCritical?: true | undefined;
  /** It does the work of a step that can be undone, or the undoing. */
  isCompensated?: true | undefined;
  /** For a shadow: the real run, and the trial that its task counts in. */
  shadowOf?: string | undefined;
  trial?: number | undefined;
  /** It is a case of a validation, so it needs no pass. */
  isValidation?: true;
  /** For its tasks, such as the feedback of a verification. */
  briefing?: Payload | undefined;
  /** Those who will verify its work, and so can have no part in it. */
  verifiers?: string[] | undefined;
  /** Results that it takes over from an earlier run. */
  seeds?: Seed[] | undefined;
  fault?: Submission['fault'];
  salt?: Payload | undefined;
  rewindOf?: Submission['rewindOf'];
  /** From a private run. `quotes` lists the sensitive values that the input quotes. */
  privacy?: Privacy | undefined;
  subjects?: string[] | undefined;
  quotes?: Payload | undefined;
}

export interface CancelRun {
  type: 'cancel';
  reason: string;
  /** From an origin, whose cancel may overtake its start: the run is then created closed. */
  start?: StartRun;
}

export interface AgentReply {
  type: 'reply';
  attempt: number;
  reply: TaskReply | InvalidReply;
  /** Set when the reply's stamp came from too far ahead. */
  skewMs?: number | undefined;
  /** The broker user that sent it, if the broker vouches for one, and whether that user may answer for any agent. */
  user?: string | undefined;
  isTrusted?: boolean | undefined;
  /** With an ack: when the gate let the attempt out, if it had to wait there. */
  releasedAtMs?: number | undefined;
}

/** Answers a `gather`. One that comes too late is ignored. */
export interface Gathered {
  type: 'gathered';
  /** As the `gather` gave them. */
  node: number;
  request: number;
  /** `briefing` is an object with any of `mail`, `topics` and `history`. `cursors` come back in the `hand-in`. */
  result: { briefing: Payload; cursors: JsonObject } | { error: Failure };
}

/** Records a call that has changed something, so that its key gives the same result from now on. */
export interface Called {
  type: 'called';
  attempt: number;
  key: string;
  op: string;
  result: Payload;
}

/** From a run to its origin. It tells the whole state, so of several only the latest matters. */
export interface RunReport {
  type: 'run-report';
  run: string;
  node: string;
  seq: number;
  usage: Usage;
  needsPerson: boolean;
  outcome?: Outcome | undefined;
  /** When its output expires. */
  validUntilMs?: number | undefined;
  /** The sensitive values that the outcome quotes. */
  quotes?: Payload | undefined;
}

export interface JudgeBreaker {
  type: 'judge-breaker';
  agent: string;
  /** Oldest call first, `1` for a failure. */
  window: string;
  /** Which window it is. One from before the breaker last changed is ignored. */
  windowFromMs: number;
  lastFailure?: { code: string; run: string } | undefined;
}

export interface FailureReport {
  type: 'failure-report';
  id: string;
  agent: string;
  code: Failure['code'];
  run?: string | undefined;
  affectedAgents: string[];
  boundaryBreach: boolean;
}
