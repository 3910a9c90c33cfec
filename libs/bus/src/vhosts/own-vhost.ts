import type { Cancel, Clock } from '#clock';
import { type Health, messageOf } from '#contracts';
import type { Bus, Vhost } from '../bus.js';

const RETRY_MS = 1000;

/** A namespace's own vhost. What is wrong with it shows in its health, and holds up no other namespace. */
export class OwnVhost implements Vhost {
  /** Why the fleet's queues could not be declared there. */
  private setback: string | undefined;
  private cancelRetry: Cancel | undefined;
  private isClosed = false;

  constructor(
    readonly bus: Bus,
    private readonly clock: Clock,
    private readonly onChange: () => void,
  ) {
    bus.onHealth(onChange);
  }

  health(): Health {
    const health = this.bus.health();
    return health.ok && this.setback !== undefined ? { ok: false, reason: this.setback } : health;
  }

  /** Never rejects. After a failure it keeps trying by itself. */
  async declareFleet(partitions: number): Promise<void> {
    const setback = await this.bus.declareFleet(partitions).then(() => undefined, messageOf);
    this.cancelRetry?.();
    if (this.isClosed) return;
    if (setback !== undefined)
      this.cancelRetry = this.clock.after(RETRY_MS, () => void this.declareFleet(partitions));
    const isMended = setback === undefined && this.setback !== undefined;
    this.setback = setback;
    if (isMended) this.onChange();
  }

  close(): Promise<void> {
    this.isClosed = true;
    this.cancelRetry?.();
    return this.bus.close();
  }
}
