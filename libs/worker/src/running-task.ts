import {
  checkRequest,
  type Declaration,
  DeclarationShape,
  MAX_USAGE,
  Refusal,
  type Shape,
  type Usage,
  UsageShape,
  TaskError,
} from '#contracts';
import type { Task } from './agent.js';
import { Checkpoints } from './checkpoints.js';
import type { ReceivedTask, WorkerContext } from './context.js';
import type { ReplyPath } from './pending-replies.js';
import { Progress } from './progress.js';

const MEASURES = ['inputTokens', 'outputTokens', 'costUsd'] as const;

/**
 * The `task` that a handler is given, and what the handler has said through it.
 * Most handlers use few of its parts, so each is made on first use. Its state is out of reach of a log line.
 */
export class RunningTask implements Task {
  readonly id: string;
  readonly run: string;
  readonly stepName: string;
  readonly attempt: number;
  readonly idempotencyKey: string;
  readonly timeoutMs: number;
  readonly traceparent: string | undefined;
  readonly hlc: string | undefined;
  usage: Usage | undefined;
  declaration: Declaration | undefined;

  readonly #context: WorkerContext;
  readonly #onSpend: () => void;
  readonly #message: ReceivedTask;
  readonly #path: ReplyPath;
  #controller: AbortController | undefined;
  #checkpoints: Checkpoints | undefined;
  #progress: Progress | undefined;
  #isOver = false;
  #abortReason: TaskError | undefined;

  constructor(context: WorkerContext, message: ReceivedTask, path: ReplyPath, onSpend: () => void) {
    this.#onSpend = onSpend;
    this.id = message.id;
    this.run = message.run;
    this.stepName = message.step;
    this.attempt = message.attempt;
    this.idempotencyKey = message.idempotencyKey;
    this.timeoutMs = message.timeoutMs;
    this.traceparent = message.traceparent;
    this.hlc = message.hlc;
    this.#context = context;
    this.#message = message;
    this.#path = path;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  readonly progress = (data: unknown): void => {
    if (this.#isOver) return;
    this.#progress ??= new Progress(this.#context, this.#message, this.#path.route);
    this.#progress.report(data);
  };

  readonly spend = (usage: Usage): void => {
    // A provider's record may hold more than we count. One with nothing that we count is a mistake.
    const counted = MEASURES.filter((measure) => usage[measure] !== undefined);
    const known = counted.length > 0 ? Object.fromEntries(counted.map((name) => [name, usage[name]])) : usage;
    const spent = checked(UsageShape, known, 'The usage');
    const total = { ...this.usage };
    for (const measure of counted) {
      total[measure] = Math.min(MAX_USAGE, (total[measure] ?? 0) + (spent[measure] ?? 0));
    }
    this.usage = total;
    this.#onSpend();
  };

  readonly declare = (declaration: Declaration): void => {
    this.declaration = Object.assign(
      {},
      this.declaration,
      checked(DeclarationShape, declaration, 'The declaration'),
    );
  };

  readonly step = <Value>(key: string, work: () => Value | Promise<Value>): Promise<Value> => {
    this.#checkpoints ??= new Checkpoints(this.#context, this.#message, this.#path, () =>
      this.#throwIfOver(),
    );
    return this.#checkpoints.step(key, work) as Promise<Value>;
  };

  /** With a reason, also aborts the signal. Its listeners run now, and can still `spend`. */
  close(abortReason?: TaskError): void {
    this.#isOver = true;
    this.#abortReason = abortReason;
    this.#progress?.flush();
    this.#checkpoints?.withdraw();
    if (abortReason) this.#controller?.abort(abortReason);
  }

  #throwIfOver(): void {
    if (this.#isOver) throw this.#abortReason ?? new TaskError('The handler has returned: await each step.');
  }
}

function checked<T extends object>(shape: Shape<T>, value: unknown, what: string): T {
  const valid = checkRequest(shape, value, what);
  if (valid instanceof Refusal) throw new TaskError(valid.message, { retryable: false });
  return valid;
}
