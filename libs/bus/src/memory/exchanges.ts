import type { Clock } from '#clock';
import { DEFAULT_EXCHANGE, replyRoutes } from '../routes.js';
import { agentQueue, DEAD_LETTER_QUEUE, EXCHANGES, partitionQueue, partitionRoute } from '../topology.js';
import { type Letter, MemoryQueue } from './queue.js';

/** What a broker has on disk: its exchanges, its queues and the bindings between them. */
export class MemoryExchanges {
  private readonly queues = new Map<string, MemoryQueue>();
  /** By exchange, then by key: the queue's name. A task's key is bound up to its second dot. */
  private readonly bindings = new Map<string, Map<string, string>>();
  /** Dead letters wait here while their queue is missing. */
  private readonly strays: Letter[] = [];

  constructor(private readonly clock: Clock) {}

  has(exchange: string): boolean {
    return exchange === DEFAULT_EXCHANGE || this.bindings.has(exchange);
  }

  queue(name: string): MemoryQueue | undefined {
    return this.queues.get(name);
  }

  route(exchange: string, key: string): MemoryQueue | undefined {
    if (exchange === DEFAULT_EXCHANGE) return this.queues.get(key);
    const name = this.bindings
      .get(exchange)
      ?.get(exchange === EXCHANGES.tasks ? key.split('.', 2).join('.') : key);
    const queue = name === undefined ? undefined : this.queues.get(name);
    return queue ?? (exchange === EXCHANGES.replies ? this.queues.get(DEAD_LETTER_QUEUE) : undefined);
  }

  declareFleet(partitions: number): void {
    this.exchange(EXCHANGES.tasks);
    if (!this.queues.has(DEAD_LETTER_QUEUE)) this.queues.set(DEAD_LETTER_QUEUE, new MemoryQueue(this.clock));
    for (const letter of this.strays.splice(0)) this.deadLetter(letter);
    for (let partition = 0; partition < partitions; partition++) {
      const name = partitionQueue(partition);
      this.declareWorkQueue(name);
      this.exchange(EXCHANGES.commands).set(partitionRoute(partition), name);
      for (const route of replyRoutes(partition)) this.exchange(EXCHANGES.replies).set(route, name);
    }
  }

  declareAgent(namespace: string, agent: string): void {
    const name = agentQueue(namespace, agent);
    this.declareWorkQueue(name);
    this.exchange(EXCHANGES.tasks).set(`${namespace}.${agent}`, name);
  }

  declareOwn(name: string): MemoryQueue {
    const queue = new MemoryQueue(this.clock);
    this.queues.set(name, queue);
    return queue;
  }

  deleteQueue(name: string): void {
    this.queues.get(name)?.delete();
    this.queues.delete(name);
  }

  wipe(): void {
    for (const name of this.queues.keys()) this.deleteQueue(name);
    this.bindings.clear();
    this.strays.length = 0;
  }

  private exchange(name: string): Map<string, string> {
    const bindings = this.bindings.get(name) ?? new Map<string, string>();
    this.bindings.set(name, bindings);
    return bindings;
  }

  private declareWorkQueue(name: string): void {
    if (this.queues.has(name)) return;
    this.queues.set(name, new MemoryQueue(this.clock, (letter) => this.deadLetter(letter)));
  }

  private deadLetter(letter: Letter): void {
    (this.queues.get(DEAD_LETTER_QUEUE) ?? this.strays).push(letter);
  }
}
