import type {
  Authority,
  Belief,
  Budget,
  Declaration,
  Failure,
  FreezeScope,
  Grant,
  Json,
  JsonObject,
  Payload,
  Principal,
  ReviewDecision,
  Usage,
  WorldModel,
} from '#contracts';
import type { DriftAction, Step, Tier } from '#definitions';
import type { A2aEvents } from '../a2a/correspondence.js';
import type { Origin, TakeoverAction } from '../commands.js';
import type { Fault } from '../deviations/rewinds.js';
import type { Event, FactsOf } from '../machine.js';
import type { RecordEvents } from '../notes/events.js';
import type { Privacy } from '../privacy/privacy.js';
import type { Ending, Outcome } from './node.js';

/** The version of the stored form of a run. */
export const RUN_FORMAT = 1;

type Optional<Fields> = { [Key in keyof Fields]?: Fields[Key] | undefined };

export type Submission = {
  format: number;
  plan: Payload;
  /** Attempt tokens are derived from it. It is never shown. */
  secret: Payload;
  input: Payload;
  ttlMs: number;
} & Optional<{
  workflow: string;
  agent: string;
  startAtMs: number;
  priority: number;
  fairnessKey: string;
  labels: Record<string, string>;
  budget: Budget;
  origin: Origin;
  ancestors: string[];
  /** Passed no door, so no ceiling counts it. */
  isUncounted: true;
  requestHash: string;
  traceId: string;
  parentAction: string;
  depth: number;
  unsampled: true;
  keyStem: string;
  contextId: string;
  thread: string;
  affinity: string;
  hops: number;
  /** Kept only where more than its name matters later. */
  principal: Principal;
  authority: Authority;
  tier: Tier;
  isCritical: true;
  isCompensated: true;
  shadowOf: string;
  trial: number;
  briefing: Payload;
  verifiers: string[];
  /** Of a private run's paths. Its children and rewinds share it, so that kept results find their steps. */
  salt: Payload;
  rewindOf: { run: string; step: string; reason: string };
  fault: Fault;
  privacy: Privacy;
  /** Whose erasure takes it: its workflow's subject, and its ancestors'. */
  subjects: string[];
  quotes: Payload;
}>;

export type Opening = { step: number | Step; input: Payload } & Optional<{
  expiresAtMs: number;
  /** The nodes whose results its expressions read. */
  reads: string[];
  /** The node in whose place its expressions are evaluated, if not its own. */
  within: string;
  /** A `Briefing`, for the tasks within it. */
  briefing: Payload;
  asking: Failure;
  request: string;
  actsFor: string;
  grants: string[];
  thread: string;
  affinity: string;
}>;

export type Scheduling = {
  agent: string;
  attempt: number;
  /** The sender's half of the receipt. */
  hash: string;
  leaseMs: number;
  timeoutMs: number;
} & Optional<{
  priority: number;
  fairnessKey: string;
  isRetry: true;
  handshake: false;
  contract: string;
  authority: Authority;
  /** A `Briefing`. */
  briefing: Payload;
}>;

export interface FailureRecord {
  agent: string;
  errorType: string;
  /** Agents whose steps were skipped, canceled or never reached because of it. */
  affectedAgents: string[];
  /** `agent:NAME`, `value`, `person`, or null if none fired. */
  fallbackTriggered: string | null;
  boundary: string | null;
  /** Whether an affected agent is outside the boundary. */
  boundaryBreach: boolean;
  /** Whether it bears on an incident. */
  isReported: boolean;
}

export interface Denial {
  action: 'start' | 'hand-off' | 'delegate' | 'write' | 'answer' | 'authorize' | 'review';
  /** Who tried, and with which workflow, agent or grant. */
  by: string;
  target: string;
  error: Failure;
}

/** What a step's result came with when it was first given, in the run `from`. */
type Provenance = Optional<{
  from: string;
  /** By a person, and not kept from an earlier run. */
  isSupplied: true;
  handedOffTo: string;
  decision: RunEvents['review-decided'];
  declaration: Declaration;
  worldModel: Payload;
  skewMs: number;
  validUntilMs: number;
  /** What it used then, and has saved now. */
  saving: Usage;
}>;

/** An outcome that stands ready for a step that has not begun. Without one, it only brings a task's checkpoints. */
export type Seed = { path: string } & Partial<Ending> &
  Provenance &
  Optional<{ questionHash: string; saved: Payload }>;

/** What a person did to a step. `expected` is what they gave, and `actual` what it took the place of. */
export type Change = { path: string; action: TakeoverAction['action'] } & Optional<{
  expected: Payload;
  actual: Payload;
  agent: string;
}>;

/** `agent` and `path` are those of the stale result, which may be an earlier one. */
export interface Drift extends Pick<Belief, 'of' | 'name'> {
  agent: string;
  path: string;
  believed: string;
  current: string;
  /** The agent that it disagrees with. Absent where it is behind what is published. */
  peer: string | undefined;
  action: DriftAction;
  /** When the deviation began, as far as is known. */
  sinceMs: number;
}

export interface Freezing {
  /** Its id in the policy. */
  freeze: number;
  reason: string;
  sinceMs: number;
  expiresAtMs: number;
}

type Used = Optional<{ usage: Usage }>;
type Read = Optional<{ reads: string[] }>;
type Notifying = Optional<{ webhooks: string[] }>;

interface RunEvents extends A2aEvents, RecordEvents {
  'run-submitted': Submission;
  'run-started': Opening;
  'run-closed': Outcome & Read & Notifying;
  'run-revealed': { reason: string };
  'run-erased': Record<string, never>;
  'run-starved': Record<string, never>;
  /** The run's budget from now on. */
  'budget-raised': { budget: Budget };

  'step-opened': Opening;
  'step-skipped': { step: number; because: 'when' | 'needs' } & Read;
  /** A pattern's own state has changed. */
  'step-advanced': { state: Json };
  'step-closed': Ending & Read;
  /** The step is set aside, to be done again. */
  'step-superseded': { because: Failure };
  /** A person lets the step use a result that has expired. */
  'expiry-waived': Record<string, never>;
  'access-denied': Denial;

  /** The run has as many tasks in flight as it may. */
  'task-queued': Record<string, never>;
  'task-scheduled': Scheduling;
  'task-dispatched': Record<string, never>;
  /** `hash` is the receiver's half of the receipt. */
  'task-acked': { nonce: string; hash: string } & Optional<{
    instance: string;
    build: string;
    user: string;
    /** How long its gate held it, if it did. */
    gateMs: number;
  }>;
  'task-checkpointed': { key: string; value: Payload };
  'task-spent': { usage: Usage };
  'task-completed': Used &
    Optional<{
      declaration: Declaration;
      worldModel: Payload;
      validUntilMs: number;
      /** The `seq` of each earlier drift of this task that the result shares. */
      stillStale: number[];
    }>;
  'task-failed': { error: Failure } & Used &
    Optional<{
      retryAtMs: number;
      isRejected: true;
      blame: 'failure' | 'lapse';
      hash: string;
      /** Of a result that did not count. */
      declaration: Declaration;
      /** A `Feedback`, for the next attempt. */
      feedback: Payload;
    }>;
  /** The work came back at no cost in attempts. */
  'task-returned': { error: Failure } & Used &
    Optional<{
      retryAtMs: number;
      holdUntilMs: number;
      /** Of a result that was stale. */
      worldModel: Payload;
    }>;
  'task-canceled': Record<string, never>;
  'task-handed-off': { from: string; to: string } & Used & Optional<{ worldModel: Payload }>;
  'handoff-refused': { from: string; to: string; error: Failure };
  /** The attempt is over at no cost, and the task waits for the steps that its requests open. */
  'task-suspended': { requests: string[] } & Used;
  'request-answered': { key: string } & Outcome;
  'task-authorized': { grant: string; by: string };
  'task-interrupted': { error: Failure };
  'task-instructed': { instructions: Payload };
  /** The task's next turn waits for its mail, topics and thread. */
  'task-gathering': Record<string, never>;
  'task-gathered': { briefing: Payload; cursors: JsonObject };
  'task-called': { key: string; op: string; result: Payload };
  'clock-skew-detected': { agent: string; aheadMs: number };
  'failure-recorded': FailureRecord;

  'drift-detected': Drift & Notifying;
  /** `moved` is null in a private run, and where the result at the path `missing` lacks the field. */
  'watch-tripped': {
    watch: string;
    from: string;
    to: string;
    moved: number | null;
    expected: string;
  } & Optional<{ agent: string; missing: string }> &
    Notifying;
  /** The agent's tasks in this run are held until the policy has taken the request. */
  'reload-wanted': { agent: string; wanted: WorldModel };
  'reload-begun': { agent: string };

  'run-frozen': Freezing & { scope: FreezeScope; target: string } & Optional<{ by: string }>;
  /** One of its freezes has ended, and these still hold it. */
  'freeze-narrowed': { freezes: number[]; expiresAtMs: number };
  'run-resumed': Record<string, never>;
  /** Its agent is frozen. */
  'task-frozen': Freezing;
  'task-resumed': Record<string, never>;
  /** Once the freeze is lifted, the step closes with this outcome. With none, it begins. */
  'step-held': Partial<Ending>;
  'step-taken-over': Change;
  'takeover-compared': Record<string, never>;
  'takeover-closed': { reason: string };
  'result-kept': Seed;
  'step-reused': Provenance;

  'timer-set': { dueAtMs: number };
  'signal-awaited': { name: string };
  'signal-received': { id: string; name: string; body: Payload };
  'signal-taken': { name: string };
  'review-opened': { reason: string } & Optional<{
    message: string;
    expected: Payload;
    isSkewed: true;
    remindAtMs: number;
  }> &
    Notifying;
  'review-reminder': { count: number } & Optional<{ remindAtMs: number }> & Notifying;
  /** One approval towards a quorum. With an `output` it is a correction, and those before it no longer count. */
  'review-approved': { count: number; quorum: number } & Optional<{ output: Payload; reason: string }>;
  /** A step that is redone has come to the very question that a person answered before. */
  'review-reused': { review: number };
  'review-decided': { verdict: ReviewDecision['verdict'] } & Optional<{
    reason: string;
    grant: Grant;
    approvers: string[];
    /** Something spoke against an approval, such as a difference from what was expected. */
    wasWarned: true;
    isSkewed: true;
  }>;

  /** `name` is the route's. With `trial`, the task counts in it. */
  'route-chosen': { name: string; agent: string } & Optional<{ trial: number }>;
  'shadow-cast': { agent: string; run: string; grants: string[] } & Optional<{ trial: number }>;

  'vote-cast': { agent: string; value: Payload };
  'vote-missed': { agent: string; code: string };
  'vote-tallied': {
    asked: number;
    requiredMajority: number;
    achievedMajority: number;
    votes: Payload;
  } & Optional<{ decision: Payload }>;
  'verdict-given': { agent: string; round: number; score: number; pass: boolean };
  'control-returned': { from: string; to: string; because: 'exit-unmet' | 'return-when' } & Optional<{
    detail: string;
  }>;
  /** Agents' work, as a script was given it. */
  'seam-crossed': { from: string; snapshot: Payload };

  'child-started': { run: string } & Optional<{ budget: Budget }>;
  'child-reported': { childSeq: number; usage: Usage; needsPerson: boolean } & Optional<{
    validUntilMs: number;
    quotes: Payload;
  }>;
  'child-canceled': { run: string; reason: string };
}

export type RunFact = FactsOf<RunEvents>;
export type RunEvent = Event<RunFact>;
export type DataOf<Type extends keyof RunEvents> = RunEvents[Type];
export type EventOf<Type extends keyof RunEvents> = Extract<RunEvent, { type: Type }>;
