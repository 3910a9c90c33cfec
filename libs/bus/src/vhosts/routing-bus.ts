import type { Clock } from '#clock';
import type { Health } from '#contracts';
import type { Bus, Consumer, Delivery, Message } from '../bus.js';
import type { TaskTarget } from '../routes.js';
import { namespaceOfQueue } from '../topology.js';
import { OwnVhost } from './own-vhost.js';

/**
 * The bus of a coordinator or a watchdog, where some namespaces have a vhost of their own.
 *
 * What names a namespace goes to that one's vhost. The fleet's queues are declared and consumed on every vhost.
 * All else, its health included, is the shared vhost's: for another's, ask `busOf`.
 */
export class RoutingBus implements Bus {
  readonly ownVhosts = new Map<string, OwnVhost>();
  private readonly listeners = new Set<(health: Health) => void>();

  /** @param own By namespace. It closes them all, and `shared` too. */
  constructor(
    private readonly shared: Bus,
    own: ReadonlyMap<string, Bus>,
    clock: Clock,
  ) {
    const tell = (): void => [...this.listeners].forEach((listener) => listener(this.health()));
    shared.onHealth(tell);
    for (const [namespace, bus] of own) this.ownVhosts.set(namespace, new OwnVhost(bus, clock, tell));
  }

  get brokerVersion(): string | undefined {
    return this.shared.brokerVersion;
  }

  get logins(): Bus['logins'] {
    return this.shared.logins;
  }

  async declareFleet(partitions: number): Promise<void> {
    await Promise.all(this.all.map((vhost) => vhost.declareFleet(partitions)));
  }

  declareAgent(namespace: string, agent: string): Promise<{ wasMissing: boolean }> {
    return this.of(namespace).declareAgent(namespace, agent);
  }

  inspect(queue: string): Promise<{ ready: number; consumers: number } | undefined> {
    return this.of(namespaceOfQueue(queue)).inspect(queue);
  }

  publishTask(to: TaskTarget, message: Message): Promise<void> {
    return this.of(to.namespace).publishTask(to, message);
  }

  publishReplies(route: string, message: Message): Promise<void> {
    return this.shared.publishReplies(route, message);
  }

  publishCommands(partition: number, message: Message): Promise<void> {
    return this.shared.publishCommands(partition, message);
  }

  publishVerdicts(address: string, message: Message): void {
    this.shared.publishVerdicts(address, message);
  }

  onVerdicts(handler: (message: Message) => void): void {
    this.shared.onVerdicts(handler);
  }

  /** The prefetch holds for each vhost. One that is down doesn't count against `isActive`: its health tells. */
  consume(queue: string, prefetch: number, handler: (delivery: Delivery) => void): Consumer {
    const shared = this.shared.consume(queue, prefetch, handler);
    const own = [...this.ownVhosts].map(([vhostOf, vhost]) => ({
      vhost,
      consumer: vhost.bus.consume(queue, prefetch, (delivery) => handler({ vhostOf, ...delivery })),
    }));
    const consumers = [shared, ...own.map(({ consumer }) => consumer)];
    const forAll = async (act: (consumer: Consumer) => Promise<void>): Promise<void> => {
      await Promise.all(consumers.map(act));
    };
    return {
      get isActive() {
        return shared.isActive && own.every(({ vhost, consumer }) => consumer.isActive || !vhost.health().ok);
      },
      resize: (next) => forAll((consumer) => consumer.resize(next)),
      cancel: () => forAll((consumer) => consumer.cancel()),
    };
  }

  consumeOwn(queue: string, handler: (delivery: Delivery) => void, onOpen: () => void): Consumer {
    return this.of(namespaceOfQueue(queue)).consumeOwn(queue, handler, onOpen);
  }

  health(): Health {
    return this.shared.health();
  }

  /** Also called when any other vhost's health changes, since that has held heartbeats back too. */
  onHealth(listener: (health: Health) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((vhost) => vhost.close()));
  }

  private get all(): Pick<Bus, 'declareFleet' | 'close'>[] {
    return [this.shared, ...this.ownVhosts.values()];
  }

  private of(namespace: string | undefined): Bus {
    return this.ownVhosts.get(namespace ?? '')?.bus ?? this.shared;
  }
}
