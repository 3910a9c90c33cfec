import type { Consumer, Delivery } from '../bus.js';
import type { MemoryQueue } from './queue.js';

export class MemoryConsumer implements Consumer {
  private readonly held = new Set<Delivery>();
  private queue: MemoryQueue | undefined;
  private unsubscribe: (() => void) | undefined;
  private isCanceled = false;

  constructor(
    readonly queueName: string,
    private prefetch: number,
    private readonly handler: (delivery: Delivery) => void,
  ) {}

  get isActive(): boolean {
    return this.queue !== undefined && !this.isCanceled;
  }

  /** Whether it will never take or settle a delivery again. */
  get isSpent(): boolean {
    return this.isCanceled && this.held.size === 0;
  }

  resize(prefetch: number): Promise<void> {
    this.prefetch = prefetch;
    this.subscribe();
    return Promise.resolve();
  }

  cancel(): Promise<void> {
    this.isCanceled = true;
    this.subscribe();
    return Promise.resolve();
  }

  /** Moves to this queue, or to none. What it held goes back, as when a channel closes. */
  attach(queue: MemoryQueue | undefined): void {
    if (queue === this.queue) return;
    this.queue = queue;
    this.subscribe();
    for (const delivery of this.held) delivery.requeue();
  }

  private subscribe(): void {
    this.unsubscribe?.();
    const { queue } = this;
    if (!queue || this.isCanceled || this.prefetch <= 0) return;

    // As on RabbitMQ, each subscription counts its own deliveries, and is a consumer until they are settled.
    const { prefetch } = this;
    let holding = 0;
    let isOver = false;
    const leaveIfDone = (): void => {
      if (isOver && holding === 0) leave();
    };
    const leave = queue.subscribe({
      hasRoom: () => !isOver && holding < prefetch,
      take: (entry) => {
        const settle = (then: () => void) => (): void => {
          if (!this.held.delete(delivery)) return;
          holding -= 1;
          leaveIfDone();
          then();
        };
        const delivery: Delivery = {
          ack: settle(() => queue.wake()),
          requeue: settle(() => queue.putBack(entry)),
          ...entry.letter,
          headers: { ...entry.letter.headers },
        };
        holding += 1;
        this.held.add(delivery);
        this.handler(delivery);
      },
    });
    this.unsubscribe = () => {
      isOver = true;
      leaveIfDone();
    };
  }
}
