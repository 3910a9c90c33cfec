import type { ConfirmChannel, Options } from 'amqplib';
import { type Clock, sleep } from '#clock';
import { messageOf, unavailable } from '#contracts';
import type { Message } from '../bus.js';
import { MAX_MESSAGE_BYTES, oversized, unroutable } from '../refusals.js';
import { type Connection, ignore } from './connection.js';
import type { Link } from './link.js';
import type { Pending, Unconfirmed } from './unconfirmed.js';

/** amqplib gives a closed channel's number to the next, even while the last frames of the first are unsent. */
const REOPEN_DELAY_MS = 100;

/** How RabbitMQ names its limit when it closes a channel for a larger message. */
const SIZE_LIMIT = /larger than (?:configured )?max size (\d+)/;

export interface LaneOptions {
  exchange: string;
  clock: Clock;
  unconfirmed: Unconfirmed;
  link: Link;
  /** Readies a new channel, and answers the properties of every message that goes out on it. */
  prepare: (channel: ConfirmChannel, connection: Connection) => Promise<Options.Publish> | Options.Publish;
}

interface Outgoing {
  route: string;
  message: Message;
  pending: Pending;
}

interface Open {
  channel: ConfirmChannel;
  properties: Options.Publish;
  unanswered: number;
}

/**
 * Publishes to one exchange on a channel of its own, so that what closes that channel fails nothing else.
 * The channel opens with the first message, and again with the first after it closed.
 *
 * A channel on which a message was nacked takes no more, and closes once the rest are answered. RabbitMQ 3.10
 * remembers a queue's leader for each channel, and if that node has died it nacks there for ever.
 */
export class Lane {
  private open: Open | undefined;
  /** Set while the channel is being opened. */
  private waiting: Outgoing[] | undefined;
  /** Why the broker closed the last channel, if it did. */
  private complaint: string | undefined;
  /** The ids of messages that came back. Their confirms follow. */
  private readonly returned = new Set<unknown>();
  private readonly headers: Record<string, string | undefined> = {};
  private sent = 0;
  private maxBodyBytes = MAX_MESSAGE_BYTES;

  constructor(private readonly options: LaneOptions) {}

  publish(route: string, message: Message): Promise<void> {
    const refusal = oversized(route, message, this.maxBodyBytes);
    if (refusal) return Promise.reject(refusal);
    return new Promise((resolve, reject) => {
      const pending = this.options.unconfirmed.add(message.body.length, (error) =>
        error ? reject(error) : resolve(),
      );
      if (!pending) return;
      const outgoing = { route, message, pending };
      if (this.open) this.write(this.open, outgoing);
      else if (this.waiting) this.waiting.push(outgoing);
      else void this.openFor((this.waiting = [outgoing]));
    });
  }

  private async openFor(waiting: Outgoing[]): Promise<void> {
    try {
      const open = (this.open = await this.openChannel());
      for (const outgoing of waiting) this.write(open, outgoing);
    } catch (error) {
      const refusal = unavailable(messageOf(error));
      for (const { pending } of waiting) this.options.unconfirmed.settle(pending, refusal);
    } finally {
      this.waiting = undefined;
    }
  }

  private async openChannel(): Promise<Open> {
    if (this.complaint !== undefined) await sleep(this.options.clock, REOPEN_DELAY_MS);
    this.complaint = undefined;
    const connection = await this.options.link.connected();
    const channel = await connection.openConfirmChannel();
    channel.on('return', ({ properties }) => this.returned.add(properties.messageId));
    channel.on('error', ({ message }) => {
      this.complaint = message;
      this.maxBodyBytes = Number(SIZE_LIMIT.exec(message)?.[1] ?? this.maxBodyBytes);
    });
    channel.on('close', () => this.retire(channel));
    const properties = await this.options.prepare(channel, connection);
    connection.assertOpen();
    return { channel, properties, unanswered: 0 };
  }

  private retire(channel: ConfirmChannel): void {
    if (this.open?.channel === channel) this.open = undefined;
  }

  private write(open: Open, { route, message, pending }: Outgoing): void {
    const { channel, properties } = open;
    const { exchange, unconfirmed } = this.options;
    // Its caller has been told that it failed.
    if (!pending.answer) {
      unconfirmed.settle(pending);
      return;
    }

    const messageId = `${++this.sent}`;
    const { body, replyTo } = message;
    const headers = this.carrying(message.headers);
    const onConfirm = (error: unknown): void => {
      if (this.returned.delete(messageId)) unconfirmed.settle(pending, unroutable(exchange, route));
      else unconfirmed.settle(pending, error ? this.refusal(error) : undefined);
      if (error) this.retire(channel);
      if (--open.unanswered === 0 && this.open !== open) this.closeSoon(channel);
    };
    open.unanswered += 1;
    try {
      channel.publish(exchange, route, body, { messageId, headers, replyTo, ...properties }, onConfirm);
    } catch (error) {
      onConfirm(error);
    }
  }

  /**
   * amqplib makes a message's headers the prototype of another object, for which V8 builds new hidden classes
   * each time. It has encoded them when `publish` returns, and skips undefined ones, so one object can serve all.
   */
  private carrying(headers: Message['headers']): object {
    for (const name in this.headers) this.headers[name] = undefined;
    return Object.assign(this.headers, headers);
  }

  /** Not at once, since amqplib may be in the middle of closing it. */
  private closeSoon(channel: ConfirmChannel): void {
    this.options.clock.defer(() => void channel.close().catch(ignore));
  }

  private refusal(error: unknown): Error {
    return unavailable(`The broker did not take the message: ${this.complaint ?? messageOf(error)}.`);
  }
}
