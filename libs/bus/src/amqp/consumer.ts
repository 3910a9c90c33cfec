import type { Channel, ConsumeMessage, Options } from 'amqplib';
import { type Cancel, type Clock, type Random, waitAtMost } from '#clock';
import { type Logger, messageOf } from '#contracts';
import type { Consumer, Delivery } from '../bus.js';
import { type Connection, ignore } from './connection.js';
import { type Link, retryDelayMs } from './link.js';
import { toDelivery } from './messages.js';
import { Settlements } from './settlements.js';

/** AMQP holds a prefetch in 16 bits. */
const MAX_PREFETCH = 65_535;
/** How long `resize` and `cancel` wait for the broker. The change stands whether or not it answers. */
const PATIENCE_MS = 4000;

/** It costs the broker little: no replicas and no disk, and nothing to clear up after a crash. */
const OWN_QUEUE: Options.AssertQueue = {
  exclusive: true,
  durable: false,
  arguments: { 'x-queue-type': 'classic' },
};

export interface ConsumerOptions {
  queue: string;
  handler: (delivery: Delivery) => void;
  /** For a queue that the consumer itself declares, and deletes when it is canceled. */
  own?: { onOpen: () => void };
  link: Link;
  clock: Clock;
  random: Random;
  logger: Logger;
  /** Called once it will never take or settle a delivery again. */
  onSpent: () => void;
}

/** A channel, and what lives and dies with it. */
interface Intake {
  channel: Channel;
  settlements: Settlements;
  consumerTag?: string;
  /** The `version` that the broker has agreed to. */
  version?: number;
}

/**
 * Consumes one queue on a channel of its own.
 *
 * Calls and faults only change what is wanted or what is there. `reconcile` then makes the two agree, one run
 * at a time, which is why no mix of cuts and resizes can leave two consumers on the broker.
 */
export class AmqpConsumer implements Consumer {
  private intake: Intake | undefined;
  /** Counts the changes to what is wanted. */
  private version = 0;
  private isCanceled = false;
  private running: Promise<void> = Promise.resolve();
  private queued: Promise<void> | undefined;
  private failures = 0;
  private cancelRetry: Cancel = ignore;
  /** Deliveries that were already on their way when it was canceled. */
  private readonly unwanted: Delivery[] = [];

  constructor(
    private prefetch: number,
    private readonly options: ConsumerOptions,
  ) {
    void this.sync();
  }

  get isActive(): boolean {
    return !this.isCanceled && this.intake?.version !== undefined;
  }

  resize(prefetch: number): Promise<void> {
    this.prefetch = prefetch;
    return this.change();
  }

  cancel(): Promise<void> {
    this.isCanceled = true;
    return this.change();
  }

  /** Brings the broker in line with what is wanted. Never rejects. */
  sync(): Promise<void> {
    this.queued ??= this.running = this.running.then(() => {
      this.queued = undefined;
      return this.reconcile();
    });
    return this.queued;
  }

  /** Sends the acks that it has, and falls silent: its connection is about to close. */
  shutDown(): void {
    this.isCanceled = true;
    this.cancelRetry();
    this.intake?.settlements.flush();
    if (this.intake) this.discard(this.intake);
  }

  private change(): Promise<void> {
    this.version += 1;
    return waitAtMost(this.options.clock, PATIENCE_MS, this.sync());
  }

  private async reconcile(): Promise<void> {
    this.cancelRetry();
    if (this.isCanceled && !this.intake) {
      this.options.onSpent();
      return;
    }
    const { link, queue, logger, own } = this.options;
    // The link calls `sync` when it is back.
    if (!link.connection || this.intake?.version === this.version) return;
    try {
      await this.apply((this.intake ??= await this.openIntake(link.connection)));
      if (this.failures > 0 && this.isActive) logger.info({ queue }, 'Consuming again.');
      this.failures = 0;
      if (this.isActive) own?.onOpen();
    } catch (error) {
      if (this.intake) this.discard(this.intake);
      this.retry(messageOf(error));
    }
  }

  private async openIntake(connection: Connection): Promise<Intake> {
    const channel = await connection.openChannel();
    const intake = { channel, settlements: new Settlements(channel, this.options.clock) };
    let cause = 'its connection was lost';
    channel.on('error', (error) => (cause = error.message));
    channel.on('close', () => this.lose(intake, cause));
    return intake;
  }

  /** A live consumer keeps the prefetch it began with, so a change is a cancel and a new consume. */
  private async apply(intake: Intake): Promise<void> {
    const { channel, consumerTag, settlements } = intake;
    if (consumerTag !== undefined) await channel.cancel(consumerTag);
    intake.consumerTag = undefined;

    const { version, prefetch } = this;
    const { queue, own } = this.options;
    if (own) await (this.isCanceled ? channel.deleteQueue(queue) : channel.assertQueue(queue, OWN_QUEUE));
    if (this.isCanceled) {
      // Only now, or the broker would send them straight back.
      for (const delivery of this.unwanted.splice(0)) delivery.requeue();
      settlements.whenEmpty(() => this.lose(intake, 'canceled'));
    } else if (prefetch >= 1) {
      await channel.prefetch(Math.min(Math.floor(prefetch), MAX_PREFETCH));
      intake.consumerTag = (await channel.consume(queue, (each) => this.receive(intake, each))).consumerTag;
    } else if (intake.version === undefined) {
      await channel.checkQueue(queue);
    }
    intake.version = version;
  }

  private receive(intake: Intake, message: ConsumeMessage | null): void {
    if (!message) {
      this.lose(intake, 'the broker canceled the consumer, as when its queue is deleted');
      return;
    }
    const { settlements } = intake;
    settlements.hold(message);
    const delivery = toDelivery(
      message,
      () => settlements.ack(message),
      () => settlements.requeue(message),
    );
    if (this.isCanceled) return void this.unwanted.push(delivery);
    try {
      this.options.handler(delivery);
    } catch (error) {
      // amqplib would close the channel, and so requeue every other delivery too.
      this.options.logger.error({ queue: this.options.queue, err: error }, 'A delivery handler threw.');
      delivery.requeue();
    }
  }

  private lose(intake: Intake, cause: string): void {
    if (intake !== this.intake) return;
    this.discard(intake);
    this.retry(cause);
  }

  private discard({ channel, settlements }: Intake): void {
    this.intake = undefined;
    settlements.abandon();
    // It rejects if it has closed already.
    channel.close().catch(ignore);
  }

  private retry(cause: string): void {
    const { queue, clock, random, logger, onSpent } = this.options;
    this.cancelRetry();
    if (this.isCanceled) {
      onSpent();
      return;
    }
    if (this.failures++ === 0) logger.warn({ queue, cause }, 'Not consuming. It will keep trying.');
    this.cancelRetry = clock.after(retryDelayMs(random, this.failures), () => void this.sync());
  }
}
