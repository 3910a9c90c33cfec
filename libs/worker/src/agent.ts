import type {
  Answer,
  Authority,
  Brief,
  Briefing,
  Colleague,
  CrewBriefing,
  Declaration,
  Delegation,
  Feedback,
  Json,
  JsonObject,
  MailDraft,
  MailMessage,
  Retrospective,
  ThreadTurn,
  TopicMessage,
  Usage,
  WorldModel,
} from '#contracts';
import type { TaskBlobs } from './task-blobs.js';
import type { TaskRecords } from './records.js';

/** Takes any value in these fields, as long as it can be written as JSON. An interface is not assignable to `Json`. */
type Loosened<Shape, Field extends keyof Shape> = Omit<Shape, Field> & Partial<Record<Field, unknown>>;

export type Subtask = Loosened<Delegation, 'input'>;
export type Letter = Loosened<Omit<MailDraft, 'awaited'>, 'body'>;

export interface WaitOptions {
  /** How long to wait, such as `2h`. After that the answer is an error with the code `ttl-expired`. */
  ttl?: string;
}

/** What a task is told besides its input. */
export interface TaskBriefing {
  /** The exact version that the task is held to, such as `ticket.triage@1.2.0`. */
  readonly contract: string | undefined;
  /** Another agent does this task in earnest. The result is only measured, so the work must change nothing. */
  readonly shadow: boolean;
  /** The `output` schema and the `declaration` of that contract, if the agent's definition names a `model`. */
  readonly promised: Briefing['promised'];
  /** Who the task acts for, and what it may do. */
  readonly authority: Authority | undefined;
  /** For a subtask: what it is for, and its bounds. */
  readonly brief: Brief | undefined;
  /** The agents that this one may delegate to. */
  readonly roster: readonly Colleague[];
  /** Whether there is an advisor to `consult`. */
  readonly hasAdvisor: boolean;
  /** In a crew: its members, its goal, and who has had control so far. */
  readonly crew: CrewBriefing | undefined;
  /** In a cycle: the outputs of the tasks that this one needs, by key. */
  readonly needs: Readonly<JsonObject>;
  /** Why this agent's last answer did not count, when it is asked to do the work again. */
  readonly feedback: Feedback | undefined;
  /** What people have told this task by interrupting it, oldest first. */
  readonly instructions: readonly Json[];
  /** In a thread: its earlier tasks, oldest first. */
  readonly history: readonly ThreadTurn[];
  /** For an agent that is defined with `retrospective: true`: how its latest turn that called tools went. */
  readonly retrospective: Retrospective | undefined;
}

/**
 * What a task can wait for without holding a slot.
 *
 * A request whose key has no answer yet suspends the task: its promise never settles, and the handler is later called
 * again from the top, when the same key gives the answer at once. The key alone counts, whatever is asked under it the
 * second time. Wrap what must not be repeated in `step`, but make requests outside of steps.
 *
 * Requests that are made together wait together, until all have ended. One that is refused rejects with a `TaskError`.
 * The type of an answer's `output` is your word for it.
 */
export interface TaskRequests {
  /** Has an agent of the roster do a subtask. If that fails, the answer says so: it does not throw. */
  readonly delegate: <Output = Json>(key: string, subtask: Subtask) => Promise<Answer<Output>>;
  /** Puts a question to the agent's advisor. */
  readonly consult: <Output = Json>(key: string, question: unknown) => Promise<Answer<Output>>;
  /** Puts a question to a person, as a review. */
  readonly ask: <Output = Json>(
    key: string,
    question: unknown,
    options?: WaitOptions,
  ) => Promise<Answer<Output>>;
  /**
   * Makes sure of a grant. If the task's authority allows it, the answer is `completed` at once. Else a person is
   * asked, and the run is `auth-required` meanwhile. Check the answer's `state`: a "no" does not throw.
   */
  readonly authorize: (
    key: string,
    grant: string,
    options?: WaitOptions & { reason?: string },
  ) => Promise<Answer>;
  /** Waits for a duration, such as `10m`. */
  readonly sleep: (key: string, duration: string) => Promise<void>;
  /** Waits for a signal to the run. The answer's `output` is its body. */
  readonly waitFor: <Output = Json>(
    key: string,
    signal: string,
    options?: WaitOptions,
  ) => Promise<Answer<Output>>;
}

/** Each key sends once, in all attempts at a task. A message that is refused rejects with a `TaskError`. */
export interface TaskMail {
  /** Oldest first. They count as read once the task completes. */
  readonly unread: readonly MailMessage[];
  readonly send: (key: string, letter: Letter) => Promise<MailMessage>;
  /** Answers a message, to its sender and in its conversation. */
  readonly reply: (
    key: string,
    message: Pick<MailMessage, 'id'>,
    letter: Omit<Letter, 'to' | 'inReplyTo'>,
  ) => Promise<MailMessage>;
  /**
   * Sends a message, whose `act` is `request` by default, and suspends the task until it is answered. The answer's
   * `output` is the reply. If the message expires first, the answer is an error.
   */
  readonly request: (key: string, letter: Omit<Letter, 'requiresReply'>) => Promise<Answer<MailMessage>>;
}

export interface TaskTopics {
  /** From the agent's subscriptions, oldest first. They count as read once the task completes. */
  readonly unread: readonly TopicMessage[];
  /** Each key publishes once, in all attempts at a task. */
  readonly publish: (key: string, topic: string, body?: unknown) => Promise<{ id: string }>;
}

/** One attempt at a task, as its handler sees it. Its functions need no `this`, so it can be destructured. */
export interface Task extends TaskBriefing, TaskRequests, TaskRecords {
  /** Names this attempt. */
  readonly id: string;
  /** The id of the run that the task belongs to. */
  readonly run: string;
  /** The workflow step that the task is for. */
  readonly stepName: string;
  /** Counts from 1. Work that came back at no cost keeps its number. */
  readonly attempt: number;
  /** The same for every attempt at this task. Pass it to whatever must not act twice. */
  readonly idempotencyKey: string;
  /** How long this attempt may take, from the start of the handler. */
  readonly timeoutMs: number;
  /** The W3C trace context of this attempt. Pass it on, and what you call joins the run's trace. */
  readonly traceparent: string | undefined;
  /** The hybrid logical clock stamp that the task was sent with. It sorts as a string. */
  readonly hlc: string | undefined;
  /**
   * Aborts once the work is no longer wanted: on a cancel or an interrupt, at the timeout, at the end of a shutdown's
   * grace period, when the task suspends or hands off, or when the handler has thrown. Its `reason` is a `TaskError`,
   * whose `code` tells which. What is returned after that is ignored.
   */
  readonly signal: AbortSignal;
  /**
   * Reports any JSON to those who follow the run. Best effort: a report can be lost, one over 16 KiB is
   * dropped, and past 50 in a second only the latest is sent.
   */
  readonly progress: (data: unknown) => void;
  /** Adds to what this attempt has used. It counts against the run's budget, even if the attempt fails. */
  readonly spend: (usage: Usage) => void;
  /** Says how far the result can be trusted. A later call overrides the fields that it names. */
  readonly declare: (declaration: Declaration) => void;
  /** Gives this result a world model in place of the agent's, for a handler that learns it only as it works. */
  readonly believe: (worldModel: WorldModel) => void;
  /**
   * Runs `work` and saves its value, or gives the value that an earlier attempt saved under this key.
   * Either way the value has been through JSON, so a Date comes back as a string. A crash between the
   * work and its saving runs the work again. Each key can be used once in an attempt.
   */
  readonly step: <Value>(key: string, work: () => Value | Promise<Value>) => Promise<Value>;
  /**
   * For work that goes on elsewhere between attempts, as while the task is suspended. If the task then closes in any
   * state but completed, this process calls `cleanUp`, within 30 seconds. A later call for the task replaces it. Best
   * effort: it is forgotten when the process ends.
   */
  readonly onAbandoned: (cleanUp: () => unknown) => void;
  /**
   * Passes control to another member of the crew. Once it resolves the attempt is over, and what the handler returns
   * is ignored. If it is refused it rejects with a `TaskError`, and the handler can answer in another way.
   */
  readonly handoff: (to: string, input?: unknown) => Promise<void>;
  readonly mail: TaskMail;
  readonly topics: TaskTopics;
  readonly blobs: TaskBlobs;
}

export interface AgentHandler {
  readonly name: string;
  /** How many tasks this instance runs at once. */
  readonly concurrency: number;
  /** Overrides the worker's. */
  readonly build?: string;
  /** @default 'continue' */
  readonly onDisconnect?: 'continue' | 'abort';
  readonly worldModel?: WorldModel | (() => WorldModel) | undefined;
  onReload?(wanted: WorldModel): void | Promise<void>;
  run(input: unknown, task: Task): unknown;
}
