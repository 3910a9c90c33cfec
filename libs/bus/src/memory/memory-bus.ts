import { type Health, unavailable } from '#contracts';
import type { Bus, Consumer, Delivery, Login, Message } from '../bus.js';
import { HealthSignal } from '../health-signal.js';
import { CLOSED, MAX_MESSAGE_BYTES, oversized, unroutable } from '../refusals.js';
import { DEFAULT_EXCHANGE, DIRECT_REPLY_TO, taskRoute, type TaskTarget } from '../routes.js';
import { agentQueue, EXCHANGES, instanceQueue, partitionRoute } from '../topology.js';
import { MemoryConsumer } from './consumer.js';
import type { MemoryExchanges } from './exchanges.js';
import { OwnQueue } from './own-queue.js';
import type { Letter } from './queue.js';

export type MessageKind = 'task' | 'replies' | 'commands' | 'verdicts';

/** What a broker shares with its connections. */
export interface BrokerState {
  readonly exchanges: MemoryExchanges;
  readonly connections: Set<MemoryBus>;
  /** By direct reply-to address. */
  readonly verdictHandlers: Map<string, (message: Message) => void>;
  addressesGiven: number;
  isRunning: boolean;
  hasAlarm: boolean;
  /** Calls `arrive` for each copy of the message, when it is due. */
  carry(kind: MessageKind, message: Message, arrive: () => void): void;
  /** Lets every connection catch up with the broker. */
  changed(): void;
}

const DISCONNECTED = 'Not connected to the broker.';
const BLOCKED = 'The broker has an alarm and takes no messages: low on memory.';

/** One connection to a `MemoryBroker`. */
export class MemoryBus implements Bus {
  private readonly signal = new HealthSignal(DISCONNECTED);
  private readonly consumers = new Set<MemoryConsumer>();
  private readonly ownQueues = new Set<OwnQueue>();
  private readonly agents = new Map<string, TaskTarget>();
  /** Agents' queues that were found missing, until `declareAgent` has said so. */
  private readonly foundMissing = new Set<string>();
  private partitions = 0;
  private verdictHandler: ((message: Message) => void) | undefined;
  /** Its direct reply-to address, for as long as it is connected. */
  private address: string | undefined;
  /** Finishes the publish that met an alarm. */
  private stalled: (() => void) | undefined;
  private isSevered = false;
  private isClosed = false;

  constructor(
    private readonly broker: BrokerState,
    private readonly user: string,
  ) {
    broker.connections.add(this);
    this.refresh();
  }

  get logins(): Login[] {
    return [{ user: this.user }];
  }

  declareFleet(partitions: number): Promise<void> {
    return this.ask(() => {
      this.partitions = partitions;
      this.broker.exchanges.declareFleet(partitions);
      this.broker.changed();
    });
  }

  declareAgent(namespace: string, agent: string): Promise<{ wasMissing: boolean }> {
    return this.ask(() => {
      const queue = agentQueue(namespace, agent);
      this.agents.set(queue, { namespace, agent });
      this.ensureAgent(queue, { namespace, agent });
      const wasMissing = this.foundMissing.delete(queue);
      if (wasMissing) this.broker.changed();
      return { wasMissing };
    });
  }

  inspect(name: string): Promise<{ ready: number; consumers: number } | undefined> {
    return this.ask(() => {
      const queue = this.broker.exchanges.queue(name);
      return queue && { ready: queue.ready, consumers: queue.consumers };
    });
  }

  publishTask(to: TaskTarget, message: Message): Promise<void> {
    const address =
      to.instance === undefined
        ? { exchange: EXCHANGES.tasks, routingKey: taskRoute(to) }
        : { exchange: DEFAULT_EXCHANGE, routingKey: instanceQueue(to.namespace, to.agent, to.instance) };
    return this.publish('task', Object.assign(copy(message), address));
  }

  publishReplies(route: string, message: Message): Promise<void> {
    return this.publish('replies', {
      exchange: EXCHANGES.replies,
      routingKey: route,
      userId: this.user,
      ...copy(message),
      replyTo: this.address,
    });
  }

  publishCommands(partition: number, message: Message): Promise<void> {
    const routingKey = partitionRoute(partition);
    return this.publish('commands', { exchange: EXCHANGES.commands, routingKey, ...copy(message) });
  }

  publishVerdicts(address: string, message: Message): void {
    if (this.trouble() !== undefined || oversized(address, message, MAX_MESSAGE_BYTES)) return;
    const sent = copy(message);
    const send = (): void =>
      this.broker.carry('verdicts', sent, () => this.broker.verdictHandlers.get(address)?.(sent));
    if (this.broker.hasAlarm) this.stall(send);
    else send();
  }

  onVerdicts(handler: (message: Message) => void): void {
    this.verdictHandler = handler;
  }

  consume(queue: string, prefetch: number, handler: (delivery: Delivery) => void): Consumer {
    const consumer = new MemoryConsumer(queue, prefetch, handler);
    this.consumers.add(consumer);
    this.refresh();
    return consumer;
  }

  consumeOwn(queue: string, handler: (delivery: Delivery) => void, onOpen: () => void): Consumer {
    const own = new OwnQueue(this.broker.exchanges, queue, handler, onOpen);
    this.ownQueues.add(own);
    this.refresh();
    return own;
  }

  health(): Health {
    return this.signal.current;
  }

  onHealth(listener: (health: Health) => void): () => void {
    return this.signal.listen(listener);
  }

  close(): Promise<void> {
    this.isClosed = true;
    this.broker.connections.delete(this);
    this.refresh();
    return Promise.resolve();
  }

  /** Cuts this connection until `restore`. What it held is requeued, and its reply address dies. */
  sever(): void {
    this.isSevered = true;
    this.refresh();
  }

  restore(): void {
    this.isSevered = false;
    this.refresh();
  }

  /** Catches up with the broker, which calls this whenever it has changed. */
  refresh(): void {
    const isReachable = this.broker.isRunning && !this.isSevered && !this.isClosed;
    if (isReachable && this.address === undefined) {
      this.connect();
      return;
    }
    if (!isReachable) this.disconnect();
    if (!this.broker.hasAlarm) {
      this.stalled?.();
      this.stalled = undefined;
    }
    for (const consumer of this.consumers) {
      if (consumer.isSpent) this.consumers.delete(consumer);
      else consumer.attach(isReachable ? this.broker.exchanges.queue(consumer.queueName) : undefined);
    }
    this.signal.set(this.trouble());
    for (const own of this.ownQueues) own.refresh(isReachable);
  }

  private connect(): void {
    this.address = `${DIRECT_REPLY_TO}.${++this.broker.addressesGiven}`;
    this.broker.verdictHandlers.set(this.address, (message) => this.verdictHandler?.(message));
    if (this.partitions > 0) this.broker.exchanges.declareFleet(this.partitions);
    for (const [queue, target] of this.agents) this.ensureAgent(queue, target);
    this.broker.changed();
  }

  private disconnect(): void {
    if (this.address !== undefined) this.broker.verdictHandlers.delete(this.address);
    this.address = undefined;
    this.stalled = undefined;
  }

  private ensureAgent(queue: string, { namespace, agent }: TaskTarget): void {
    if (this.broker.exchanges.queue(queue)) return;
    this.foundMissing.add(queue);
    this.broker.exchanges.declareAgent(namespace, agent);
  }

  private trouble(): string | undefined {
    if (this.isClosed) return CLOSED;
    if (this.address === undefined) return DISCONNECTED;
    return this.stalled ? BLOCKED : undefined;
  }

  /** An alarm stops only publishes, so this works under one. */
  private ask<T>(answer: () => T): Promise<T> {
    if (this.address === undefined) return Promise.reject(unavailable(this.isClosed ? CLOSED : DISCONNECTED));
    return Promise.resolve(answer());
  }

  private publish(kind: MessageKind, letter: Letter): Promise<void> {
    const trouble = this.trouble();
    const refusal =
      oversized(letter.routingKey, letter, MAX_MESSAGE_BYTES) ??
      (trouble === undefined ? this.send(kind, letter) : unavailable(trouble));
    return refusal ? Promise.reject(refusal) : Promise.resolve();
  }

  private send(kind: MessageKind, letter: Letter): Error | undefined {
    const { exchange, routingKey } = letter;
    if (this.broker.hasAlarm) {
      this.stall(() => this.send(kind, letter));
      return unavailable(BLOCKED);
    }
    if (!this.broker.exchanges.has(exchange)) return unavailable(`The broker has no exchange ${exchange}.`);
    const queue = this.broker.exchanges.route(exchange, routingKey);
    if (!queue) return unroutable(exchange, routingKey);
    this.broker.carry(kind, letter, () => queue.push(letter));
    return undefined;
  }

  private stall(finish: () => void): void {
    this.stalled = finish;
    this.signal.set(BLOCKED);
  }
}

/** Bodies are shared: nobody writes to one. */
const copy = ({ body, headers, replyTo }: Message): Message => ({ body, headers: { ...headers }, replyTo });
