import { agentQueue, type Bus, type Consumer, type Delivery, instanceQueue } from '#bus';
import type { Cancel } from '#clock';
import {
  decodeAttemptId,
  decodeTask,
  failure,
  type Failure,
  HEADERS,
  Refusal,
  sha256,
  TaskError,
} from '#contracts';
import type { AgentHandler } from './agent.js';
import { Attempt, type Job, Rejection } from './attempt.js';
import type { WorkerContext } from './context.js';
import { Intake, SHORT_TASK_MS, type Ticket } from './intake.js';

/** How long a delivery waits for a slot here, before it is left to other instances. */
export const MAX_WAIT_MS = 2 * SHORT_TASK_MS;

interface Entry {
  job: Job;
  ticket: Ticket;
  /** Of a sound task's bytes, by which a second delivery of it is known. */
  hash?: string;
  cancelTimer?: Cancel;
  /** From the instance's own queue. It is held until it has a slot, which keeps the next one in that queue. */
  ownDelivery?: Delivery;
}

export interface HostListener {
  delivered(delivery: Delivery): void;
  /** The instance's own queue is being consumed anew. */
  opened(host: AgentHost): void;
}

/** `own` is the instance's queue, for tasks that have an affinity. */
type Source = 'shared' | 'own';

/** One agent's queues and slots: decides what starts, and when each delivery is settled. */
export class AgentHost {
  readonly queue: string;
  private readonly intake: Intake;
  private readonly ownConsumer: Consumer;
  /** Oldest first. */
  private readonly waiting = new Set<Entry>();
  private readonly inSlots = new Set<Entry>();
  private readonly byHash = new Map<string, Entry>();
  private lastUnreadableHash = '';
  /** Set once it drains. */
  private onEmpty: (() => void) | undefined;

  constructor(
    private readonly context: WorkerContext,
    private readonly bus: Bus,
    readonly agent: AgentHandler,
    namespace: string,
    listener: HostListener,
  ) {
    const from = (source: Source) => (delivery: Delivery) => {
      listener.delivered(delivery);
      this.receive(delivery, source);
    };
    this.queue = agentQueue(namespace, agent.name);
    const consume = (prefetch: number) => bus.consume(this.queue, prefetch, from('shared'));
    this.intake = new Intake(agent.concurrency, consume, context.clock, context.logger);
    const ownQueue = instanceQueue(namespace, agent.name, context.instance);
    this.ownConsumer = bus.consumeOwn(ownQueue, from('own'), () => listener.opened(this));
  }

  get isDraining(): boolean {
    return this.onEmpty !== undefined;
  }

  get offersAffinity(): boolean {
    return this.ownConsumer.isActive;
  }

  get isConsuming(): boolean {
    return this.intake.isActive;
  }

  /** Takes nothing new, requeues what it has not acked, and resolves once every slot is free. */
  async drain(): Promise<void> {
    const emptied = new Promise<void>((resolve) => (this.onEmpty = resolve));
    const closed = Promise.all([this.intake.close(), this.ownConsumer.cancel()]);
    for (const entry of this.waiting) this.giveBack(entry);
    if (this.inSlots.size > 0) await emptied;
    await closed;
  }

  handBackAll(): void {
    const reason = handedBack('The instance shut down before the task was done.');
    for (const { job } of this.inSlots) job.handBack(reason);
  }

  disconnected(): void {
    if (this.agent.onDisconnect !== 'abort') return;
    const reason = handedBack('The instance lost the broker.');
    for (const { job } of this.inSlots) if (job.isCleared) job.handBack(reason);
  }

  private receive(delivery: Delivery, source: Source): void {
    const { body, headers, replyTo } = delivery;
    const hash = sha256(body);
    const known = this.byHash.get(hash);
    if (this.isDraining) {
      if (source === 'own') delivery.ack();
      else this.intake.giveBack(this.intake.admit(delivery));
    } else if (headers[HEADERS.hash] !== hash) {
      const message = `The task's bytes hash to ${hash}, which is not what its ${HEADERS.hash} header says.`;
      this.reject(delivery, source, hash, failure('hash-mismatch', message));
    } else if (known) {
      this.receiveAgain(known, delivery, source);
    } else if (!replyTo) {
      this.reject(delivery, source, hash, failure('undeliverable', 'The task has no reply_to.'));
    } else {
      const task = decodeTask(body);
      if (task instanceof Refusal) {
        this.reject(delivery, source, hash, task.failure);
        return;
      }
      const stamps = { traceparent: headers[HEADERS.traceparent], hlc: headers[HEADERS.hlc] };
      const attempt = new Attempt(this.context, this.agent, Object.assign(task, stamps), replyTo, hash);
      this.enqueue(attempt, delivery, source, hash);
    }
  }

  private receiveAgain({ job, ticket }: Entry, delivery: Delivery, source: Source): void {
    this.context.observer.skipped?.(this.agent.name, 'duplicate');
    if (job.isCleared || source === 'own') delivery.ack();
    else this.intake.swap(ticket, delivery);
  }

  private reject(delivery: Delivery, source: Source, hash: string, error: Failure): void {
    const { logger, observer } = this.context;
    const agent = this.agent.name;
    const attempt = decodeAttemptId(delivery.body);
    if (attempt && delivery.replyTo) {
      logger.warn({ agent, id: attempt.id, failure: error }, 'Refused a task');
      observer.skipped?.(agent, 'nacked');
      this.enqueue(new Rejection(this.context, attempt, delivery.replyTo, error), delivery, source);
      return;
    }
    if (source === 'own') {
      // That queue has no delivery limit, and the store sends again whatever was a task.
      logger.error(
        { agent, bytes: delivery.body.length, hash, failure: error },
        'Dropped a message that is no task',
      );
      observer.skipped?.(agent, 'unreadable');
      delivery.ack();
      return;
    }
    // Nobody can be told. It comes back until the broker's delivery limit makes it a dead letter, and is parked.
    if (hash !== this.lastUnreadableHash) {
      logger.error(
        { agent, bytes: delivery.body.length, hash, failure: error },
        'Requeued a message that is no task',
      );
      observer.skipped?.(agent, 'unreadable');
    }
    this.lastUnreadableHash = hash;
    delivery.requeue();
  }

  private enqueue(job: Job, delivery: Delivery, source: Source, hash?: string): void {
    const ownDelivery = source === 'own' ? delivery : undefined;
    const entry: Entry = {
      job,
      ticket: this.intake.admit(ownDelivery ? undefined : delivery),
      hash,
      ownDelivery,
    };
    if (hash) this.byHash.set(hash, entry);
    if (this.inSlots.size < this.agent.concurrency) return void this.occupySlot(entry);
    this.waiting.add(entry);
    if (ownDelivery) return; // No other instance could take it.
    entry.cancelTimer = this.context.clock.after(MAX_WAIT_MS, () => this.giveBack(entry));
  }

  private giveBack(entry: Entry): void {
    this.waiting.delete(entry);
    this.forget(entry);
    entry.ownDelivery?.ack();
    this.intake.giveBack(entry.ticket);
  }

  private async occupySlot(entry: Entry): Promise<void> {
    this.inSlots.add(entry);
    entry.ownDelivery?.ack();
    const settlement = await entry.job.run(() => {
      entry.cancelTimer = this.context.clock.after(SHORT_TASK_MS, () => this.intake.ackEarly(entry.ticket));
      if (this.agent.onDisconnect === 'abort' && !this.bus.health().ok) this.disconnected();
    });
    this.inSlots.delete(entry);
    this.forget(entry);
    this.startNext();
    this.intake.finish(entry.ticket, settlement);
    if (this.inSlots.size === 0) this.onEmpty?.();
  }

  private startNext(): void {
    const [next] = this.waiting;
    if (!next) return;
    this.waiting.delete(next);
    next.cancelTimer?.();
    void this.occupySlot(next);
  }

  private forget({ hash, cancelTimer }: Entry): void {
    cancelTimer?.();
    if (hash) this.byHash.delete(hash);
  }
}

const handedBack = (message: string): TaskError =>
  new TaskError(message, { code: 'unavailable', retryAfterMs: 0 });
