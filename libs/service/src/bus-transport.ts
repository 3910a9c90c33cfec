import { type CustomTransportStrategy, type MessageHandler, Server } from '@nestjs/microservices';
import { isObservable } from 'rxjs';
import type { Bus, Consumer, Delivery } from '#bus';
import { didYouMean, type Health, quoted } from '#contracts';

type BusEvents = { health: (health: Health) => void };

/**
 * Nest's transport on a `Bus`. A controller's `@EventPattern(name)` method is given each `Delivery` of the queues
 * that are subscribed to that name. The delivery is acked when the method has succeeded, and requeued as soon
 * as it has failed, so a method that expects to fail again should wait before it throws.
 */
export class BusTransport extends Server<BusEvents> implements CustomTransportStrategy {
  override transportId = Symbol.for('muster.bus');
  private readonly consumers = new Set<Consumer>();
  private readonly listenerStops: (() => void)[] = [];

  /** The bus stays its owner's to close. */
  constructor(private readonly bus: Bus) {
    super();
  }

  /** Queues come and go at run time, so nothing is consumed until `subscribe`. */
  listen(ready: () => void): void {
    ready();
  }

  subscribe(pattern: string, queue: string, prefetch: number): Consumer {
    const handler = this.getHandlerByPattern(pattern);
    if (!handler) {
      const hint = didYouMean(pattern, this.getHandlers().keys());
      throw new Error(`No controller has an @EventPattern(${quoted(pattern)}) method.${hint}`);
    }
    const consumer = this.bus.consume(queue, prefetch, (delivery) => this.dispatch(handler, delivery));
    this.consumers.add(consumer);
    return {
      get isActive() {
        return consumer.isActive;
      },
      resize: (next) => consumer.resize(next),
      cancel: () => {
        this.consumers.delete(consumer);
        return consumer.cancel();
      },
    };
  }

  async close(): Promise<void> {
    for (const stop of this.listenerStops.splice(0)) stop();
    const consumers = [...this.consumers];
    this.consumers.clear();
    await Promise.all(consumers.map((consumer) => consumer.cancel()));
  }

  on(_event: keyof BusEvents, listener: BusEvents['health']): void {
    this.listenerStops.push(this.bus.onHealth(listener));
  }

  // oxlint-disable-next-line typescript/no-unnecessary-type-parameters -- Nest's signature.
  unwrap<T = Bus>(): T {
    return this.bus as T;
  }

  private dispatch(handler: MessageHandler, delivery: Delivery): void {
    handler(delivery).then(
      (result: unknown) => {
        // A method that threw doesn't reject: Nest logs its error, and hands it back as a failing Observable.
        if (!isObservable(result)) delivery.ack();
        else result.subscribe({ complete: () => delivery.ack(), error: () => delivery.requeue() });
      },
      (error: unknown) => {
        this.logger.error(error);
        delivery.requeue();
      },
    );
  }
}
