import type { Cancel, Clock } from '#clock';
import { unavailable } from '#contracts';

export const MAX_UNCONFIRMED_MESSAGES = 20_000;
const MAX_UNCONFIRMED_BYTES = 64 * 1024 * 1024;

const TICK_MS = 500;
/** A caller waits for this many ticks: 4 s. */
const PATIENCE_TICKS = 8;
/** After 20 s the confirm is never coming. */
const STUCK_TICKS = 40;

/** One message, from when it is taken until the broker has answered for it. */
export interface Pending {
  readonly bytes: number;
  readonly tick: number;
  /** Undefined once the caller has its answer. */
  answer: ((error?: Error) => void) | undefined;
}

/**
 * Bounds the messages that await a confirm, in number, size and time.
 *
 * One whose caller was told "too late" still counts until the broker answers, since it may still be in a buffer.
 * Time is counted in ticks of one timer, so a publish costs no timer and a paused process loses no patience.
 */
export class Unconfirmed {
  /** Oldest first. */
  private readonly pending = new Set<Pending>();
  private bytes = 0;
  private tick = 0;
  private cancelTimer: Cancel | undefined;
  private pausedFor: string | undefined;
  private onEmpty: (() => void) | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly onStuck: () => void,
  ) {}

  /** Undefined when it can't take the message, and then `answer` has been told why. */
  add(bytes: number, answer: (error?: Error) => void): Pending | undefined {
    const obstacle = this.pausedFor ?? this.lackOfRoom(bytes);
    if (obstacle !== undefined) {
      answer(unavailable(obstacle));
      return undefined;
    }
    const entry = { bytes, tick: this.tick, answer };
    this.pending.add(entry);
    this.bytes += bytes;
    this.arm();
    return entry;
  }

  settle(entry: Pending, error?: Error): void {
    if (!this.pending.delete(entry)) return;
    this.bytes -= entry.bytes;
    tell(entry, error);
    if (this.pending.size === 0) this.onEmpty?.();
  }

  /** Refuses every caller, those who wait included, and stops counting time, until `resume`. */
  pause(reason: string): void {
    this.pausedFor = reason;
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    const refusal = unavailable(reason);
    for (const entry of this.pending) tell(entry, refusal);
    this.onEmpty?.();
  }

  resume(): void {
    this.pausedFor = undefined;
    this.arm();
  }

  /** Resolves when no confirm is expected any more. */
  drained(): Promise<void> {
    if (!this.expectsConfirms) return Promise.resolve();
    return new Promise((resolve) => (this.onEmpty = resolve));
  }

  private get expectsConfirms(): boolean {
    return this.pausedFor === undefined && this.pending.size > 0;
  }

  private lackOfRoom(bytes: number): string | undefined {
    const { size } = this.pending;
    if (size < MAX_UNCONFIRMED_MESSAGES && this.bytes + bytes <= MAX_UNCONFIRMED_BYTES) return undefined;
    return (
      `The broker has yet to confirm ${size} messages of ${this.bytes} bytes in all. ` +
      `The limits are ${MAX_UNCONFIRMED_MESSAGES} messages and ${MAX_UNCONFIRMED_BYTES} bytes.`
    );
  }

  private arm(): void {
    if (!this.expectsConfirms) return;
    this.cancelTimer ??= this.clock.after(TICK_MS, () => this.sweep());
  }

  private sweep(): void {
    this.cancelTimer = undefined;
    this.tick += 1;
    let late: Error | undefined;
    let isStuck = false;
    for (const entry of this.pending) {
      const age = this.tick - entry.tick;
      if (age < PATIENCE_TICKS) break;
      late ??= unavailable(`The broker did not confirm the message within ${PATIENCE_TICKS * TICK_MS} ms.`);
      tell(entry, late);
      isStuck ||= age >= STUCK_TICKS;
    }
    if (isStuck) this.onStuck();
    this.arm();
  }
}

function tell(entry: Pending, error: Error | undefined): void {
  entry.answer?.(error);
  entry.answer = undefined;
}
