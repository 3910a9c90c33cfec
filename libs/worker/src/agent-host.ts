import type { Bus, Delivery } from '#bus';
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
}

/** One agent's queue and slots: decides what starts, and when each delivery is settled. */
export class AgentHost {
  private readonly intake: Intake;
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
    readonly queue: string,
    onDelivery: (delivery: Delivery) => void,
  ) {
    const consume = (prefetch: number) =>
      bus.consume(queue, prefetch, (delivery) => {
        onDelivery(delivery);
        this.receive(delivery);
      });
    this.intake = new Intake(agent.concurrency, consume, context.clock, context.logger);
  }

  get isConsuming(): boolean {
    return this.intake.isActive;
  }

  /** Takes nothing new, requeues what it has not acked, and resolves once every slot is free. */
  async drain(): Promise<void> {
    const emptied = new Promise<void>((resolve) => (this.onEmpty = resolve));
    const closed = this.intake.close();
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

  private receive(delivery: Delivery): void {
    const { body, headers, replyTo } = delivery;
    const hash = sha256(body);
    const known = this.byHash.get(hash);
    if (this.onEmpty) {
      this.intake.giveBack(this.intake.admit(delivery));
    } else if (headers[HEADERS.hash] !== hash) {
      const message = `The task's bytes hash to ${hash}, which is not what its ${HEADERS.hash} header says.`;
      this.reject(delivery, hash, failure('hash-mismatch', message));
    } else if (known) {
      this.receiveAgain(known, delivery);
    } else if (!replyTo) {
      this.reject(delivery, hash, failure('undeliverable', 'The task has no reply_to.'));
    } else {
      const task = decodeTask(body);
      if (task instanceof Refusal) {
        this.reject(delivery, hash, task.failure);
        return;
      }
      const stamps = { traceparent: headers[HEADERS.traceparent], hlc: headers[HEADERS.hlc] };
      const attempt = new Attempt(this.context, this.agent, Object.assign(task, stamps), replyTo, hash);
      this.enqueue(attempt, delivery, hash);
    }
  }

  private receiveAgain({ job, ticket }: Entry, delivery: Delivery): void {
    this.context.observer.skipped?.(this.agent.name, 'duplicate');
    if (job.isCleared) delivery.ack();
    else this.intake.swap(ticket, delivery);
  }

  private reject(delivery: Delivery, hash: string, error: Failure): void {
    const { logger, observer } = this.context;
    const agent = this.agent.name;
    const attempt = decodeAttemptId(delivery.body);
    if (attempt && delivery.replyTo) {
      logger.warn({ agent, id: attempt.id, failure: error }, 'Refused a task');
      observer.skipped?.(agent, 'nacked');
      this.enqueue(new Rejection(this.context, attempt, delivery.replyTo, error), delivery);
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

  private enqueue(job: Job, delivery: Delivery, hash?: string): void {
    const entry: Entry = { job, ticket: this.intake.admit(delivery), hash };
    if (hash) this.byHash.set(hash, entry);
    if (this.inSlots.size < this.agent.concurrency) return void this.occupySlot(entry);
    this.waiting.add(entry);
    entry.cancelTimer = this.context.clock.after(MAX_WAIT_MS, () => this.giveBack(entry));
  }

  private giveBack(entry: Entry): void {
    this.waiting.delete(entry);
    this.forget(entry);
    this.intake.giveBack(entry.ticket);
  }

  private async occupySlot(entry: Entry): Promise<void> {
    this.inSlots.add(entry);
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
