import { type Clock, type Random, randomHex } from '#clock';

const GROUP_LASTS_MS = 5000;

/** Makes idempotency keys. Those of one moment are of one group, whose runs a coordinator handles together. */
export class KeyMaker {
  private group = '';
  private groupEndsAtMs = -Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  next(): string {
    const now = this.clock.now();
    if (now >= this.groupEndsAtMs)
      [this.group, this.groupEndsAtMs] = [randomHex(this.random, 4), now + GROUP_LASTS_MS];
    return `~${this.group}-${randomHex(this.random, 32)}`;
  }
}
