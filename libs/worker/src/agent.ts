import type { Declaration, Usage } from '#contracts';

/** One attempt at a task, as its handler sees it. Its functions need no `this`, so it can be destructured. */
export interface Task {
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
   * Aborts once the work is no longer wanted: on a cancel, at the timeout, at the end of a shutdown's grace
   * period, or when the handler has thrown. Its `reason` is a `TaskError`. What is returned after that is ignored.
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
  /**
   * Runs `work` and saves its value, or gives the value that an earlier attempt saved under this key.
   * Either way the value has been through JSON, so a Date comes back as a string. A crash between the
   * work and its saving runs the work again. Each key can be used once in an attempt.
   */
  readonly step: <Value>(key: string, work: () => Value | Promise<Value>) => Promise<Value>;
}

export interface AgentHandler {
  readonly name: string;
  /** How many tasks this instance runs at once. */
  readonly concurrency: number;
  /** Overrides the worker's. */
  readonly build?: string;
  /** @default 'continue' */
  readonly onDisconnect?: 'continue' | 'abort';
  run(input: unknown, task: Task): unknown;
}
