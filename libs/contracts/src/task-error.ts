export interface TaskErrorOptions {
  /**
   * A stable kebab-case word of at most 64 characters, such as `card-declined`.
   * @default 'agent-error'
   */
  code?: string;
  /**
   * False ends the task now, whatever attempts it has left.
   * @default true
   */
  retryable?: boolean;
  /** "Later": the task comes back after this long, and this attempt is not counted. */
  retryAfterMs?: number;
  /** With `retryAfterMs`: holds all of the agent's tasks for that long, as a provider's 429 calls for. */
  holdGate?: boolean;
  cause?: unknown;
}

const BRAND = Symbol.for('muster-bus.TaskError');

/** Throw it from a handler to say how the task failed. Any error with the same properties works as well. */
export class TaskError extends Error {
  override readonly name = 'TaskError';
  readonly code: string;
  readonly retryable: boolean;
  readonly retryAfterMs?: number;
  readonly holdGate?: boolean;

  /** An agent can have its own copy of this class, and must still recognise the errors that its gateway throws. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (this !== TaskError) return Function.prototype[Symbol.hasInstance].call(this, value);
    return typeof value === 'object' && value !== null && BRAND in value;
  }

  get [BRAND](): true {
    return true;
  }

  constructor(message: string, options: TaskErrorOptions = {}) {
    super(message, options);
    this.code = options.code ?? 'agent-error';
    this.retryable = options.retryable ?? true;
    this.retryAfterMs = options.retryAfterMs;
    this.holdGate = options.holdGate;
  }
}
