import type { Cancel } from '#clock';
import {
  type Failure,
  formatDuration,
  type Payload,
  Refusal,
  TaskError,
  type Usage,
  type WorldModel,
} from '#contracts';
import type { AgentHandler } from './agent.js';
import { endsAttempt, type Outcome, type ReceivedTask, type WorkerContext } from './context.js';
import { loggable } from './discretion.js';
import type { Question, ReplyPath } from './pending-replies.js';
import { encodeReply } from './reply-batcher.js';
import { RunningTask, type TaskOwner } from './running-task.js';
import { setbackOf } from './setback.js';
import { toPayload } from './to-payload.js';
import type { Departure } from './turn.js';
import { currentWorldModel } from './world.js';

/** How long a handler keeps its slot after its signal has aborted. */
export const WIND_DOWN_MS = 1000;

/**
 * Spending is told this soon, in case the attempt never gets to say its last word. The gap is a little over
 * the one that the coordinator keeps between two records of it.
 */
const SPENDING_REPORT = { delayMs: 100, gapMs: 1200 };

const NO_LONGER_WANTED = { code: 'canceled', message: 'The attempt is no longer wanted.' };
const DEPARTURES: Record<Departure, string> = {
  suspended: 'The task is suspended. Its handler is called again once its requests have their answers.',
  'handed-off': 'The task has been handed off.',
};

/** A cleared attempt: calls the handler, keeps the lease alive, and sends the one outcome that comes first. */
export class Execution implements TaskOwner {
  /** Resolves when the slot is free: the handler has ended, or has ignored its signal for too long. */
  readonly vacated: Promise<void>;
  private vacate!: () => void;
  private readonly task: RunningTask;
  private readonly startedAtMs: number;
  /** As it was when the handler was called: a reload meanwhile must not vouch for work that began before it. */
  private believedAtStart: WorldModel | undefined;
  private isOver = false;
  private cancelHeartbeat: Cancel | undefined;
  private cancelDeadline: Cancel | undefined;
  private cancelSpendingReport: Cancel | undefined;
  private spendingReportedAtMs = -Infinity;

  constructor(
    private readonly context: WorkerContext,
    private readonly agent: AgentHandler,
    private readonly message: ReceivedTask,
    private readonly path: ReplyPath,
  ) {
    this.vacated = new Promise((resolve) => (this.vacate = resolve));
    this.task = new RunningTask(context, message, path, this);
    this.startedAtMs = context.clock.now();
  }

  get usage(): Usage | undefined {
    return this.task.usage;
  }

  get worldModel(): WorldModel | undefined {
    return this.task.worldModel ?? this.believedAtStart;
  }

  /** @param ackedAtMs The earliest that the lease can have begun, however late the `go` came. */
  start(ackedAtMs: number): void {
    const { clock, stoppers, observer } = this.context;
    const { id, timeoutMs } = this.message;
    stoppers.set(id, this);
    this.beatAfter(Math.min(ackedAtMs, this.startedAtMs));
    this.cancelDeadline = clock.after(timeoutMs, () => {
      const message = `The attempt ran past its timeout of ${formatDuration(timeoutMs)}.`;
      this.interrupt('timed-out', new TaskError(message, { code: 'timeout' }));
    });
    observer.started?.(this.agent.name, this.message);
    void this.handle();
  }

  /** Ends the attempt without waiting for its handler. */
  interrupt(outcome: 'timed-out' | 'returned', reason: TaskError): void {
    if (this.isOver) return;
    this.end(outcome, reason);
    this.sendFailure(reason);
    this.windDown();
  }

  stop(cause: Failure | undefined): void {
    if (this.isOver || this.task.putsAside(cause)) return;
    const { code, message } = cause?.code === 'interrupted' ? cause : NO_LONGER_WANTED;
    this.end('stopped', new TaskError(message, { code }));
    this.windDown();
  }

  leave(outcome: Departure): void {
    if (this.isOver) return;
    this.end(outcome, new TaskError(DEPARTURES[outcome], { code: outcome }));
    if (outcome === 'suspended') this.vacate();
    else this.windDown();
  }

  reportSpending(): void {
    if (this.isOver || this.cancelSpendingReport) return;
    const { clock } = this.context;
    const { delayMs, gapMs } = SPENDING_REPORT;
    this.cancelSpendingReport = clock.after(
      Math.max(delayMs, this.spendingReportedAtMs + gapMs - clock.now()),
      () => {
        this.cancelSpendingReport = undefined;
        this.spendingReportedAtMs = clock.now();
        this.beat();
      },
    );
  }

  private windDown(): void {
    this.cancelDeadline = this.context.clock.after(WIND_DOWN_MS, () => {
      this.context.logger.warn(this.logFields, 'A handler ignored its signal, and lost its slot');
      this.vacate();
    });
  }

  private get logFields(): object {
    return { agent: this.agent.name, run: this.message.run, step: this.message.step, id: this.message.id };
  }

  private async handle(): Promise<void> {
    try {
      this.believedAtStart = currentWorldModel(this.agent);
      const output: unknown = await this.agent.run(this.message.input, this.task);
      if (this.task.hasCooperated) await this.task.settled('returned');
      if (!this.isOver) this.complete(output);
    } catch (thrown) {
      if (this.task.hasCooperated) await this.task.settled('threw');
      if (!this.isOver) this.fail(thrown);
    } finally {
      this.cancelDeadline?.();
      this.vacate();
    }
  }

  private complete(output: unknown): void {
    const payload = toPayload(output, 'output', this.context.limits);
    if (payload instanceof Refusal) {
      this.fail(new TaskError(payload.message, { code: payload.code, retryable: false }));
      return;
    }
    this.end('completed');
    const { id, token } = this.message;
    const { usage, declaration } = this.task;
    const { worldModel } = this;
    void this.sendOutcome({ type: 'result', id, token, usage, declaration, worldModel }, payload);
  }

  private fail(thrown: unknown): void {
    const { error, retryAfterMs } = setbackOf(thrown);
    this.end(retryAfterMs === undefined ? 'failed' : 'returned', new TaskError(error.message, error));
    this.sendFailure(thrown);
    if (retryAfterMs !== undefined) return;
    // Not the whole error: those of HTTP clients carry their requests, credentials and all.
    const stack = thrown instanceof Error ? thrown.stack : undefined;
    this.context.logger.warn(
      Object.assign(this.logFields, loggable(this.message, error, stack)),
      'An attempt failed',
    );
  }

  private end(outcome: Outcome, abortReason?: TaskError): void {
    const { clock, stoppers, observer } = this.context;
    this.isOver = true;
    this.cancelHeartbeat?.();
    this.cancelSpendingReport?.();
    this.cancelDeadline?.();
    stoppers.delete(this.message.id);
    this.task.close(outcome, abortReason);
    observer.ended?.(this.agent.name, this.message, outcome, clock.now() - this.startedAtMs);
  }

  private sendFailure(thrown: unknown): void {
    const { id, token } = this.message;
    void this.sendOutcome({ type: 'failure', id, token, usage: this.task.usage, ...setbackOf(thrown) });
  }

  private async sendOutcome(outcome: Question, payload?: Payload): Promise<void> {
    const verdict = await this.context.pending.ask(this.path, outcome, payload);
    if (!verdict || verdict.verdict === 'accepted') return;
    const level = endsAttempt(verdict) ? 'debug' : 'warn';
    this.context.logger[level](
      Object.assign(this.logFields, loggable(this.message, verdict.error)),
      `A ${outcome.type} was refused`,
    );
  }

  /** Beats fall on a grid, a little early, so that those of many tasks share a message. */
  private beatAfter(lastHeardAtMs: number): void {
    const { clock } = this.context;
    const { heartbeatMs } = this.path;
    const dueAtMs = lastHeardAtMs + heartbeatMs;
    const gridMs = Math.ceil(heartbeatMs / 10);
    this.cancelHeartbeat = clock.after(dueAtMs - (dueAtMs % gridMs) - clock.now(), () => {
      this.beat();
      this.beatAfter(clock.now());
    });
  }

  private beat(): void {
    const { id, token } = this.message;
    void this.context.batcher.send(
      this.path.route,
      encodeReply({ type: 'heartbeat', id, token, usage: this.task.usage }),
    );
  }
}
