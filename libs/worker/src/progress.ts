import type { Cancel } from '#clock';
import { type Payload, Refusal, type TaskMessage } from '#contracts';
import type { WorkerContext } from './context.js';
import { encodeReply } from './reply-batcher.js';
import { toPayload } from './to-payload.js';

export const MAX_REPORTS_PER_SECOND = 50;

/** `task.progress` for one attempt. Past the rate it keeps the latest report, so that the last word is heard. */
export class Progress {
  private secondEndsAtMs = 0;
  private reportsLeft = 0;
  private latest: Payload | undefined;
  private cancelFlush: Cancel | undefined;
  private hasWarned = false;

  constructor(
    private readonly context: WorkerContext,
    private readonly task: TaskMessage,
    private readonly route: string,
  ) {}

  report(data: unknown): void {
    const { clock, limits, logger } = this.context;
    const payload = toPayload(data, 'progress', { ...limits, maxPayloadBytes: limits.maxProgressBytes });
    if (payload instanceof Refusal) {
      if (!this.hasWarned)
        logger.warn(
          { id: this.task.id, reason: this.task.sensitive ? payload.code : payload.message },
          'Dropped a progress report',
        );
      this.hasWarned = true;
      return;
    }

    const nowMs = clock.now();
    if (nowMs >= this.secondEndsAtMs) {
      this.secondEndsAtMs = nowMs + 1000;
      this.reportsLeft = MAX_REPORTS_PER_SECOND;
    }
    this.latest = payload;
    this.reportsLeft -= 1;
    if (this.reportsLeft >= 0) this.flush();
    else this.cancelFlush ??= clock.after(this.secondEndsAtMs - nowMs, () => this.flush());
  }

  flush(): void {
    this.cancelFlush?.();
    this.cancelFlush = undefined;
    if (!this.latest) return;
    const { id, token } = this.task;
    void this.context.batcher.send(this.route, encodeReply({ type: 'progress', id, token }, this.latest));
    this.latest = undefined;
  }
}
