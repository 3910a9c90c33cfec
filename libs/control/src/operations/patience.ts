import type { Cancel, Clock } from '#clock';

/** How long a caller waits, for any number of runs. They share one timer and one listener. */
export class Patience {
  private readonly waiting = new Set<() => void>();
  private readonly cancelTimer: Cancel;
  private hasEnded = false;

  constructor(
    clock: Clock,
    waitMs: number,
    private readonly signal?: AbortSignal,
  ) {
    this.cancelTimer = clock.after(waitMs, this.end);
    signal?.addEventListener('abort', this.end);
    if (signal?.aborted) this.end();
  }

  get isOver(): boolean {
    return this.hasEnded;
  }

  /** Calls back when it ends, unless canceled first. */
  onEnd(callback: () => void): Cancel {
    this.waiting.add(callback);
    return () => void this.waiting.delete(callback);
  }

  /** Its owner calls this once the waits are done, to free the timer. */
  readonly end = (): void => {
    this.hasEnded = true;
    this.cancelTimer();
    this.signal?.removeEventListener('abort', this.end);
    for (const callback of this.waiting) callback();
  };
}
