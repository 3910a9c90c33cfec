import type { Cancel, Clock } from './clock.js';

interface Timer {
  atMs: number;
  callback: (() => void) | undefined;
}

const promisesSettled = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/** A clock that moves only when told to. Timers fire in order of time, then of creation. */
export class FakeClock implements Clock {
  /** Latest first, so that the next to fire is popped from the end. */
  private readonly timers: Timer[] = [];

  constructor(private nowMs = Date.UTC(2030, 0, 1)) {}

  now(): number {
    return this.nowMs;
  }

  after(delayMs: number, callback: () => void): Cancel {
    const timer: Timer = { atMs: this.nowMs + Math.max(0, Math.ceil(delayMs)), callback };
    this.timers.splice(this.timers.findLastIndex(({ atMs }) => atMs > timer.atMs) + 1, 0, timer);
    return () => (timer.callback = undefined);
  }

  defer(callback: () => void): void {
    this.after(0, callback);
  }

  /** Moves time forward, and lets promises settle after each timer. `advance(0)` runs what is due now. */
  async advance(durationMs: number): Promise<void> {
    const endMs = this.nowMs + durationMs;
    await promisesSettled();
    while (this.fireNext(endMs)) await promisesSettled();
    // Another caller may have moved it further meanwhile.
    this.nowMs = Math.max(this.nowMs, endMs);
  }

  /** Moves time forward at once, as when a machine wakes: what has fallen due fires late, and a loop only once. */
  jump(durationMs: number): Promise<void> {
    this.nowMs += durationMs;
    return this.advance(0);
  }

  /** Moves time forward until the promise settles, and throws if that takes more than `limitMs`. */
  async until<T>(work: Promise<T>, limitMs = 3_600_000): Promise<T> {
    const endMs = this.nowMs + limitMs;
    const progress = { settled: false };
    const settle = (): boolean => (progress.settled = true);
    work.then(settle, settle);
    await promisesSettled();
    while (!progress.settled) {
      if (!this.fireNext(endMs)) throw new Error(`Still waiting after ${limitMs} ms on the fake clock.`);
      await promisesSettled();
    }
    return work;
  }

  private fireNext(endMs: number): boolean {
    for (let next = this.timers.at(-1); next && next.atMs <= endMs; next = this.timers.at(-1)) {
      this.timers.pop();
      if (!next.callback) continue;
      this.nowMs = Math.max(this.nowMs, next.atMs);
      next.callback();
      return true;
    }
    return false;
  }
}
