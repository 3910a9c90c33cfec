import { type FakeClock, sleep, systemClock } from '#clock';
import { DEFAULT_NAMESPACE } from '#contracts';
import { PATROL_NAMES } from '#control';
import type { MemoryFleet } from '#local';
import type { Cast } from './cast.js';

/** Nothing crashes here, and nothing should be pruned. A jump would also outrun every heartbeat. */
const IDLE_PATROLS = ['leases', 'retention', 'audit'];
const PATROLS = PATROL_NAMES.filter((name) => !IDLE_PATROLS.includes(name));

/** A message on its way waits for short timers only. They get this long, in steps, before time jumps anyway. */
const TRANSIT = { stepMs: 5, limitMs: 2000 };

interface Errand {
  /** No jump goes past it. */
  horizonMs: number;
  fail: (error: unknown) => void;
}

/**
 * Moves the fleet's clock, and only while the test awaits something. While a handler works, time passes as it really
 * does. Otherwise it jumps to whatever is due next, and the watchdog's patrols make their passes there.
 */
export class Timekeeper {
  private readonly errands = new Set<Errand>();
  /** How often an errand has come or gone. */
  private changes = 0;
  private isMoving = false;
  private transitMs = 0;

  constructor(
    private readonly clock: FakeClock,
    private readonly fleet: MemoryFleet,
    private readonly cast: Cast,
  ) {}

  /** Settles as `work` does. Time may jump for it by up to `skipMs`. */
  run<Value>(work: Promise<Value>, skipMs = 0): Promise<Value> {
    return new Promise((resolve, reject) => {
      const errand = { horizonMs: this.clock.now() + skipMs, fail: reject };
      this.errands.add(errand);
      this.changes += 1;
      const leave = (): void => {
        this.errands.delete(errand);
        this.changes += 1;
      };
      work.finally(leave).then(resolve, reject);
      if (!this.isMoving) void this.keepMoving();
    });
  }

  /** Lets the time pass, and all happen that falls due in it. */
  async skip(durationMs: number): Promise<void> {
    await this.run(sleep(this.clock, durationMs), durationMs);
    while ((await this.patrol()) > 0 || this.cast.isWorking) await this.passRealTime();
  }

  private async keepMoving(): Promise<void> {
    this.isMoving = true;
    try {
      await this.clock.advance(0);
      while (this.errands.size > 0) await this.move();
    } catch (error) {
      for (const { fail } of this.errands) fail(error);
      this.errands.clear();
    } finally {
      this.isMoving = false;
    }
  }

  private async move(): Promise<void> {
    const { clock, cast, fleet } = this;
    const { changes } = this;
    const isQuiet = (await this.patrol()) === 0;
    const isInTransit = await this.isInTransit();
    // An errand that has just come must have its look at the present first.
    if (!isQuiet || this.changes !== changes) return;
    if (cast.isWorking) return this.passRealTime();
    if (!isInTransit) this.transitMs = 0;
    if (isInTransit && this.transitMs < TRANSIT.limitMs) {
      this.transitMs += TRANSIT.stepMs;
      return clock.advance(TRANSIT.stepMs);
    }
    let dueMs = Math.min(fleet.store.nextDueMs, cast.nextWakeMs);
    for (const { horizonMs } of this.errands) dueMs = Math.min(dueMs, horizonMs);
    await clock.jump(Math.max(1, dueMs - clock.now()));
  }

  private async passRealTime(): Promise<void> {
    const startedMs = systemClock.now();
    await sleep(systemClock, 1);
    await this.clock.advance(Math.max(0, systemClock.now() - startedMs));
  }

  /** Answers how many things the patrols acted on. */
  private async patrol(): Promise<number> {
    const { watchdog } = this.fleet;
    const passes = watchdog.survey().then(() => Promise.all(PATROLS.map((name) => watchdog.pass(name))));
    const counts = await this.clock.until(passes);
    await this.clock.advance(0);
    return counts.reduce((sum, count) => sum + count, 0);
  }

  private async isInTransit(): Promise<boolean> {
    const { slots } = await this.clock.until(this.fleet.coordinator.in(DEFAULT_NAMESPACE).fleet.status());
    return slots > this.cast.runningCount;
  }
}
