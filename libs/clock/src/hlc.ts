import type { Clock } from './clock.js';

/** A hybrid logical clock stamp, `MILLISECONDS-COUNTER-NODE`. Its parts have fixed widths, so it sorts as a string. */
export type Stamp = string;

const STAMP = /^\d{13}-\d{5}-[\w-]{1,32}$/;
const COUNTS_PER_MS = 100_000;
const ZERO = '0'.charCodeAt(0);

export const isStamp = (text: unknown): text is Stamp => typeof text === 'string' && STAMP.test(text);
export const stampMs = (stamp: Stamp): number => numberIn(stamp, 0, 13);
export const stampCounter = (stamp: Stamp): number => numberIn(stamp, 14, 19);
export const stampNode = (stamp: Stamp): string => stamp.slice(20);

/** Several times quicker than `Number` of a slice, and stamps are read for every event. */
function numberIn(stamp: Stamp, from: number, to: number): number {
  let number = 0;
  for (let at = from; at < to; at++) number = number * 10 + stamp.charCodeAt(at) - ZERO;
  return number;
}

export function formatStamp(ms: number, counter: number, node: string): Stamp {
  const carried = ms + Math.floor(counter / COUNTS_PER_MS);
  return `${String(carried).padStart(13, '0')}-${String(counter % COUNTS_PER_MS).padStart(5, '0')}-${node}`;
}

/** The stamp that comes `steps` ticks after this one, from the same node. */
export function stampAfter(stamp: Stamp, steps: number): Stamp {
  return steps === 0 ? stamp : formatStamp(stampMs(stamp), stampCounter(stamp) + steps, stampNode(stamp));
}

/** Gives stamps that stay near the time, and sort after every stamp given or observed before. */
export class HybridClock {
  private ms = 0;
  private counter = 0;

  /** @param node Tells this clock's stamps from others': up to 32 letters, digits, hyphens and underscores. */
  constructor(
    private readonly clock: Pick<Clock, 'now'>,
    private readonly node: string,
  ) {}

  tick(): Stamp {
    const nowMs = Math.floor(this.clock.now());
    if (nowMs > this.ms) this.moveTo(nowMs, 0);
    else if (this.counter + 1 < COUNTS_PER_MS) this.counter += 1;
    else this.moveTo(this.ms + 1, 0);
    return formatStamp(this.ms, this.counter, this.node);
  }

  /** Adopts a stamp whatever its time. For stamps from the store and from coordinators. */
  observe(stamp: Stamp): void {
    const ms = stampMs(stamp);
    if (ms > this.ms) this.moveTo(ms, stampCounter(stamp));
    else if (ms === this.ms) this.counter = Math.max(this.counter, stampCounter(stamp));
  }

  /** Adopts a stamp unless it is more than `maxSkewMs` ahead; then it answers by how much. */
  observeWithin(stamp: Stamp, maxSkewMs: number): number | undefined {
    const aheadMs = stampMs(stamp) - this.clock.now();
    if (aheadMs > maxSkewMs) return aheadMs;
    this.observe(stamp);
    return undefined;
  }

  private moveTo(ms: number, counter: number): void {
    this.ms = ms;
    this.counter = counter;
  }
}
