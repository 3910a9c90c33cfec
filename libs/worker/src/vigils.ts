import { type Clock, sleep } from '#clock';
import { type Logger, messageOf, TASK_STATE_OP, type TaskMessage, type Verdict } from '#contracts';
import type { PendingReplies, ReplyPath } from './pending-replies.js';

export type CleanUp = () => unknown;

const PAUSE = { firstMs: 250, longestMs: 30_000 };
const MAX_VIGILS = 10_000;
const NO_ARGS = { text: '{}', bytes: 2 };

type Watched = Pick<TaskMessage, 'id' | 'token' | 'run' | 'step' | 'idempotencyKey'>;

/** One step can have many tasks, and a child run that is tried again repeats its idempotency keys. */
const keyOf = ({ run, idempotencyKey }: Watched): string => `${run} ${idempotencyKey}`;

/** A run that has been pruned has closed, and nobody can say how. */
const stateIn = ({ error, result }: Verdict): unknown =>
  error?.code === 'unknown-attempt' ? 'gone' : (result ?? 'open');

/**
 * Watches tasks that have left something running elsewhere. Between attempts there is no heartbeat to answer with
 * `stop`, so it asks after each of them until it has closed.
 */
export class Vigils {
  /** By task, oldest first. */
  private readonly kept = new Map<string, AbortController>();
  private isStopped = false;

  constructor(
    private readonly pending: PendingReplies,
    private readonly clock: Clock,
    private readonly logger: Logger,
  ) {}

  /** For an attempt that has ended. */
  begin(task: Watched, path: ReplyPath, cleanUp: CleanUp): void {
    if (this.isStopped) return;
    const { run, step } = task;
    this.end(task);
    if (this.kept.size >= MAX_VIGILS) {
      this.logger.warn(
        { run, step },
        `Over ${MAX_VIGILS} tasks have set onAbandoned. This one is not watched`,
      );
      return;
    }
    const vigil = new AbortController();
    this.kept.set(keyOf(task), vigil);
    this.watch(task, path, cleanUp, vigil.signal).catch((error: unknown) =>
      this.logger.warn({ run, step, reason: messageOf(error) }, 'An abandoned task was not cleaned up'),
    );
  }

  end(task: Watched): void {
    this.kept.get(keyOf(task))?.abort();
    this.kept.delete(keyOf(task));
  }

  stop(): void {
    this.isStopped = true;
    for (const vigil of this.kept.values()) vigil.abort();
    this.kept.clear();
  }

  private async watch(task: Watched, path: ReplyPath, cleanUp: CleanUp, signal: AbortSignal): Promise<void> {
    const { id, token } = task;
    const question = { type: 'call', id, token, key: TASK_STATE_OP, op: TASK_STATE_OP } as const;
    signal.addEventListener('abort', () => this.pending.withdraw(question));
    let state: unknown = 'open';
    for (let pauseMs = PAUSE.firstMs; state === 'open'; pauseMs = Math.min(pauseMs * 2, PAUSE.longestMs)) {
      await sleep(this.clock, pauseMs, signal);
      const verdict = signal.aborted ? undefined : await this.pending.ask(path, question, NO_ARGS);
      if (!verdict || signal.aborted) return;
      state = stateIn(verdict);
    }
    this.end(task);
    if (state !== 'completed') await cleanUp();
  }
}
