import type { Authority } from './authority.js';
import type { Answer, Brief, Colleague, CrewBriefing, Feedback } from './cooperation.js';
import type { Failure } from './errors.js';
import type { Json, JsonObject } from './json.js';
import type { MailMessage, ThreadTurn, TopicMessage } from './mail.js';
import type { Retrospective } from './notes.js';

export const HEADERS = { hash: 'muster-hash', hlc: 'muster-hlc', traceparent: 'traceparent' } as const;

/** The routing key of `hello`, which answers no task and so has no `reply_to` to use. */
export const HELLO_ROUTE = 'hello';

/** An instance that has not said hello for three of these is taken to be gone. */
export const HELLO_INTERVAL_MS = 5000;

/** The most replies in one message. A message is also bounded in bytes, by the payload limit plus an envelope. */
export const MAX_REPLIES_PER_MESSAGE = 1000;
export const ENVELOPE_BYTES = 64 * 1024;

/** What a task may be told besides its input. Each is absent where there is nothing to tell. */
export interface Briefing {
  /** For a subtask. */
  brief?: Brief;
  /** Those that the agent may delegate to. */
  roster?: Colleague[];
  /** Whether it has an advisor to consult. */
  hasAdvisor?: boolean;
  /** What its contract demands of a result. Only an agent that names its `model` is told. */
  promised?: { output?: Json; declaration?: { required?: boolean; minConfidence?: number } };
  crew?: CrewBriefing;
  /** In a cycle: the outputs of the tasks that this one needs, by key. */
  needs?: JsonObject;
  feedback?: Feedback;
  /** What people have told this task, oldest first. */
  instructions?: Json[];
  /** Unread, oldest first. Both count as read once the task completes. */
  mail?: MailMessage[];
  topics?: TopicMessage[];
  /** The thread's earlier turns, oldest first. */
  history?: ThreadTurn[];
  /** Of the agent's latest turn that called tools, if its definition asks for that. */
  retrospective?: Retrospective;
}

export interface TaskMessage extends Briefing {
  /** Names this attempt. */
  id: string;
  /** This attempt's secret. */
  token: string;
  run: string;
  step: string;
  attempt: number;
  /** The same for every attempt at this task. */
  idempotencyKey: string;
  input: Json;
  leaseMs: number;
  timeoutMs: number;
  /** The exact version that it is held to, such as `ticket.triage@1.2.0`. */
  contract?: string;
  authority?: Authority;
  /** It belongs to a private run, so nothing of it may be logged. */
  sensitive?: boolean;
  /** Another agent does this task in earnest. The result is only measured, so the work must change nothing. */
  shadow?: boolean;
  /** What earlier attempts checkpointed, by key. */
  saved?: JsonObject;
  /** How the requests of earlier turns ended, by key. */
  answers?: Record<string, Answer>;
}

/** What one attempt has used so far. */
export interface Usage {
  inputTokens?: number;
  outputTokens?: number;
  costUsd?: number;
}

export interface Declaration {
  confidenceScore?: number;
  sourceVersion?: string;
  expirationTimestamp?: string;
}

export interface WorldModel {
  rules?: string;
  sources?: Record<string, string>;
}

interface About {
  id: string;
  token: string;
}

interface Later {
  /** "Later": the task returns after this long, and the attempt is not counted. */
  retryAfterMs?: number;
  /** With `retryAfterMs`: lets none of the agent's tasks out for that long, nor those that share its rate limit. */
  holdGate?: boolean;
}

export interface AckReply extends About {
  type: 'ack';
  nonce: string;
  hash: string;
  instance?: string;
  build?: string;
}

export interface NackReply extends About, Later {
  type: 'nack';
  error: Failure;
  /** Needed only to take back one's own ack: a nack never ends an attempt that another delivery was cleared for. */
  nonce?: string;
}

export interface HeartbeatReply extends About {
  type: 'heartbeat';
  usage?: Usage;
}

export interface ProgressReply extends About {
  type: 'progress';
  data: Json;
  usage?: Usage;
}

export interface CheckpointReply extends About {
  type: 'checkpoint';
  key: string;
  value: Json;
}

export interface ResultReply extends About {
  type: 'result';
  output: Json;
  declaration?: Declaration;
  usage?: Usage;
  worldModel?: WorldModel;
}

export interface FailureReply extends About, Later {
  type: 'failure';
  error: Failure;
  /** @default true */
  retryable?: boolean;
  usage?: Usage;
}

export interface HandoffReply extends About {
  type: 'handoff';
  to: string;
  input: Json;
  /** Its verdict echoes it, which tells that from a late copy of the verdict on an earlier handoff. */
  nonce?: string;
  usage?: Usage;
  worldModel?: WorldModel;
}

export interface SuspendReply extends About {
  type: 'suspend';
  /** Each is a `TaskRequest`. They are taken or refused together, and a refusal names the key at fault. */
  requests: JsonObject;
  /** As a handoff's. */
  nonce?: string;
  usage?: Usage;
}

/** The one call that an attempt may make after its end. It is answered `open`, or with the state that its task closed in. */
export const TASK_STATE_OP = 'task.state';

export interface CallReply extends About {
  type: 'call';
  /** A call that changes something is made once for its key, in all attempts at a task. */
  key: string;
  op: string;
  args: Json;
}

export interface Hello {
  type: 'hello';
  /** @default 'default' */
  namespace?: string;
  agent: string;
  instance: string;
  build?: string;
  /** How many tasks the instance can run at once. 0 says goodbye. */
  slots?: number;
  /** Its own clock, in milliseconds since the epoch. A stamp can't show a clock that is behind. */
  clockMs?: number;
  /**
   * Whether it also consumes a queue of its own, and so can take tasks that have an affinity. With `false`, as after
   * a reconnect, it keeps the keys that it has, and what was in its queue is sent again.
   */
  affinity?: boolean;
  /** Why it could not do as the verdict `reload` asked. */
  reloadError?: string;
  worldModel?: WorldModel;
}

export type TaskReply =
  | AckReply
  | NackReply
  | HeartbeatReply
  | ProgressReply
  | CheckpointReply
  | ResultReply
  | FailureReply
  | HandoffReply
  | SuspendReply
  | CallReply;

export type Reply = TaskReply | Hello;

/**
 * The answer to one reply. An ack gets `go` or `stop`. A heartbeat or progress gets `accepted`, or `stop`
 * once the attempt is over. The others get `accepted`, also when repeated, or `refused`.
 */
export interface Verdict {
  /** The reply's `id`, or a hello's `instance`. */
  id: string;
  type: string;
  /** Echoes an ack's, a handoff's or a suspend's. */
  nonce?: string;
  /** Echoes a checkpoint's or a call's. For a refused suspend, the request at fault. */
  key?: string;
  verdict: 'go' | 'stop' | 'accepted' | 'refused' | 'reload' | 'drain';
  /** A call's. With `reload`, the world model that is wanted of the agent named by `key`. */
  result?: Json;
  error?: Failure;
}
