import type { Delivery } from '../bus.js';
import { MemoryConsumer } from './consumer.js';
import type { MemoryExchanges } from './exchanges.js';
import type { MemoryQueue } from './queue.js';

/** An exclusive queue, with its one consumer. */
export class OwnQueue extends MemoryConsumer {
  private declared: MemoryQueue | undefined;
  private isWanted = true;

  constructor(
    private readonly exchanges: MemoryExchanges,
    name: string,
    handler: (delivery: Delivery) => void,
    private readonly onOpen: () => void,
  ) {
    super(name, 1, handler);
  }

  override cancel(): Promise<void> {
    this.isWanted = false;
    this.refresh(false);
    return super.cancel();
  }

  refresh(isConnected: boolean): void {
    const { exchanges, queueName } = this;
    const existing = exchanges.queue(queueName);
    if (!isConnected || !this.isWanted) {
      if (existing === this.declared) exchanges.deleteQueue(queueName);
      this.attach((this.declared = undefined));
    } else if (!existing) {
      this.attach((this.declared = exchanges.declareOwn(queueName)));
      // As on RabbitMQ, never before `consumeOwn` has returned.
      queueMicrotask(this.onOpen);
    }
  }
}
