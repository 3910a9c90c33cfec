import type { Channel } from 'amqplib';
import { type Clock, within } from '#clock';
import { messageOf, Refusal, unavailable } from '#contracts';
import { type Connection, ignore, NOT_FOUND, replyCode } from './connection.js';

const MAX_WAITING = 20_000;
const PATIENCE_MS = 4000;
const ACCESS_REFUSED = 403;
const PRECONDITION_FAILED = 406;

/**
 * Puts declarations and look-ups to the broker, one at a time, on one channel.
 *
 * The broker says "no" by closing the channel, which would fail any other question that was waiting on it.
 */
export class Questions {
  private channel: Promise<Channel> | undefined;
  private last: Promise<unknown> = Promise.resolve();
  private waiting = 0;
  /** The latest time that the broker gave no answer. */
  private silence: Refusal | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly connection: () => Promise<Connection>,
  ) {}

  /** Rejects with a refusal: `unavailable` if asking again may help, and `internal` if someone must act first. */
  async ask<T>(question: (channel: Channel) => Promise<T>): Promise<T> {
    if (this.waiting >= MAX_WAITING) throw unavailable(`${MAX_WAITING} calls already wait for the broker.`);
    const silenceBefore = this.silence;
    const answer = this.last.then(() => {
      // Those behind an unanswered question fail with it, rather than each wait its own turn in vain.
      if (this.silence && this.silence !== silenceBefore) throw this.silence;
      return within(this.clock, PATIENCE_MS, this.open().then(question), () => this.giveUp());
    });
    this.last = answer.catch(ignore);
    this.waiting += 1;
    try {
      return await answer;
    } catch (error) {
      throw explain(error);
    } finally {
      this.waiting -= 1;
    }
  }

  /** Undefined when there is no such queue. */
  inspect(queue: string): Promise<{ ready: number; consumers: number } | undefined> {
    return this.ask(async (channel) => {
      try {
        const { messageCount, consumerCount } = await channel.checkQueue(queue);
        return { ready: messageCount, consumers: consumerCount };
      } catch (error) {
        if (replyCode(error) === NOT_FOUND) return undefined;
        throw error;
      }
    });
  }

  private open(): Promise<Channel> {
    if (this.channel) return this.channel;
    const forget = (): void => {
      if (this.channel === opening) this.channel = undefined;
    };
    const opening = this.connection().then(async (connection) =>
      (await connection.openChannel()).on('close', forget),
    );
    opening.catch(forget);
    return (this.channel = opening);
  }

  private giveUp(): Refusal {
    this.channel?.then((channel) => channel.close()).catch(ignore);
    this.channel = undefined;
    return (this.silence = unavailable(`The broker did not answer within ${PATIENCE_MS} ms.`));
  }
}

function explain(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  const said = /with message "(.*)"$/s.exec(messageOf(error))?.[1] ?? messageOf(error);
  switch (replyCode(error)) {
    case PRECONDITION_FAILED:
      return new Refusal(
        'internal',
        `The broker refused a declaration: ${said}. If a queue or an exchange of that name exists with other ` +
          'arguments, delete it, and Muster will declare it again.',
      );
    case ACCESS_REFUSED:
      return new Refusal('internal', `Muster's user on the broker lacks a permission: ${said}.`);
    default:
      return unavailable(`The broker did not answer: ${said}.`);
  }
}
