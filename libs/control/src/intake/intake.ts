import { type Delivery, EXCHANGES, type Message } from '#bus';
import { isStamp, sleep } from '#clock';
import { decodeTask, failure, HEADERS, pointerTo, Refusal } from '#contracts';
import { parseAttemptId } from '#engine';
import type { Commons } from '../commit/space.js';
import type { Spaces } from '../commit/spaces.js';
import { isKeyUnavailable } from '../privacy/key-ring.js';
import { Worlds } from '../operations/worlds.js';
import { isUnavailable } from '../routines.js';
import { decodeOrders, type Order } from './orders.js';
import { Replies } from './replies.js';
import { refusalOfVhost, type Sender, senderOf } from './senders.js';

const RETRY_MS = 250;

/**
 * Takes what the broker delivers to a coordinator. A delivery is held through an outage of the store rather
 * than requeued, since the broker counts every requeue and would soon give the message up.
 */
export class Intake {
  readonly replies: Replies;
  private readonly pending = new Set<Promise<void>>();
  private isStopping = false;

  constructor(
    private readonly spaces: Spaces,
    private readonly commons: Commons,
  ) {
    this.replies = new Replies(spaces, commons);
  }

  /** Resolves when the delivery can be acked. */
  partition(delivery: Delivery): Promise<void> {
    const isOrder = delivery.exchange === EXCHANGES.commands;
    return this.persist(() => (isOrder ? this.orders(delivery) : this.replies.handle(delivery)));
  }

  /** Resolves when the delivery can be acked. */
  deadLetter(delivery: Delivery): Promise<void> {
    return this.persist(async () => {
      const { exchange, routingKey, headers, replyTo, body } = delivery;
      const sender = senderOf(delivery);
      // A parked task can be sent again, to the namespace that its key names.
      if (exchange === EXCHANGES.tasks && !this.refusalOf(sender, routingKey.split('.', 1).join())) {
        await this.failUndeliverable(body, sender);
        const error = failure(
          'undeliverable',
          'The broker delivered it again and again, and no consumer took it.',
        );
        return this.commons.parking.park({ kind: 'task', error, routingKey, headers, replyTo }, body);
      }
      const error = failure(
        'undeliverable',
        "It reached no coordinator. A reply's routing key must be its task's reply_to.",
      );
      return this.commons.parking.park(
        { kind: exchange === EXCHANGES.commands ? 'command' : 'reply', error, sender },
        body,
      );
    });
  }

  async orders(message: Message & Sender): Promise<void> {
    const { body, headers } = message;
    const { hlc, limits } = this.commons.surroundings;
    const stamp = headers[HEADERS.hlc];
    if (isStamp(stamp)) hlc.observeWithin(stamp, limits.maxSkewMs);
    try {
      await Promise.all(decodeOrders(body).map((order) => this.obey(order, message)));
    } catch (error) {
      if (isUnavailable(error)) throw error;
      // The watchdog asks again for as long as something is due.
      if (isKeyUnavailable(error)) return;
      const cause =
        error instanceof Refusal ? error.failure : failure('internal', 'A command could not be decided.');
      await this.commons.parking.park({ kind: 'command', error: cause, sender: senderOf(message) }, body);
    }
  }

  /** Gives up what an outage holds, and waits for the rest. */
  async stop(): Promise<void> {
    this.isStopping = true;
    await Promise.allSettled(this.pending);
  }

  private async obey(order: Order, sender: Sender): Promise<void> {
    const refusal = this.refusalOf(sender, order.namespace);
    if (refusal) throw refusal;
    const { loop, store } = this.spaces.get(order.namespace);
    if (order.type === 'work-gate') {
      loop.workGate(order.agent);
      return;
    }
    if (order.type === 'judge-drift') return new Worlds(this.spaces.get(order.namespace)).judge(order.agent);
    if (order.type === 'tick') return loop.execute(order.log, { type: 'tick' }, () => undefined);
    const { log, attempt } = order;
    const { calm, releases, surroundings } = this.commons;
    if (order.type === 'released') {
      releases.note(order.namespace, log, attempt, order.atMs);
      return;
    }
    // Heartbeats that came before this order are in the loop already, and are committed once this reading is.
    await loop.execute(log, undefined, () => undefined);
    const endMs = await store.leaseEnd(pointerTo(log, String(attempt)));
    if (endMs === undefined || endMs > surroundings.clock.now()) return;
    await loop.execute(
      log,
      { type: 'lapse', attempt, calmMs: Math.min(order.calmMs, calm.durationMs) },
      () => undefined,
    );
  }

  private async failUndeliverable(body: Buffer, sender: Sender): Promise<void> {
    const task = decodeTask(body);
    const address = task instanceof Refusal ? undefined : parseAttemptId(task.id);
    if (!address || this.refusalOf(sender, address.namespace)) return;
    const { loop } = this.spaces.get(address.namespace);
    await loop.execute(address.run, { type: 'undeliverable', attempt: address.seq }, () => undefined);
  }

  private refusalOf(sender: Sender, namespace: string): Refusal | undefined {
    return refusalOfVhost(sender, namespace, this.commons.surroundings.bus);
  }

  private persist(handle: () => Promise<void>): Promise<void> {
    const handling = this.untilHandled(handle).finally(() => this.pending.delete(handling));
    this.pending.add(handling);
    return handling;
  }

  private async untilHandled(handle: () => Promise<void>): Promise<void> {
    for (;;) {
      try {
        await handle();
        return;
      } catch (error) {
        if (!isUnavailable(error) || this.isStopping) throw error;
        this.commons.calm.disturb();
        await sleep(this.commons.surroundings.clock, RETRY_MS);
      }
    }
  }
}
