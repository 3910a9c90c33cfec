import { readFileSync } from 'node:fs';
import { type Channel, type ChannelModel, connect, type ConsumeMessage } from 'amqplib';
import { agentQueue, EXCHANGES, partitionRoute } from '#bus';
import {
  decodeReplies,
  HEADERS,
  type InvalidReply,
  messageOf,
  Refusal,
  type TaskReply,
  type Verdict,
} from '#contracts';
import { CliError } from '../errors.js';

export interface Target {
  amqpUrls: string[];
  tlsCaFile?: string | undefined;
  namespace: string;
  agent: string;
}

/** One reply, with how it was sent. */
export interface Heard {
  reply: TaskReply | InvalidReply;
  isPersistent: boolean;
  user: string | undefined;
  /** Absent if it gave no address that the coordinator would answer. */
  answer: ((verdict: Verdict) => void) | undefined;
}

/** The way to an agent's consumers. */
export interface Line {
  /** Rejects if the line breaks. */
  readonly lost: Promise<never>;
  send(body: Buffer, hash: string): void;
  /** @param mayHearMore Whether replies may be still to come. */
  close(mayHearMore: boolean): Promise<void>;
}

const DIRECT_REPLY_TO = 'amq.rabbitmq.reply-to.';
const CONNECT_LIMIT_MS = 5000;

/**
 * Once nobody reads this queue, what comes to it is passed on to the coordinator, which says `stop`. So a consumer
 * that takes a probe late, or after the command was killed, does not hold a slot while it waits for a verdict.
 */
const PASSES_ON = {
  messageTtl: 1000,
  deadLetterExchange: EXCHANGES.replies,
  deadLetterRoutingKey: partitionRoute(0),
  expires: 7 * 24 * 3_600_000,
};

const ignore = (): void => undefined;

/** Takes the coordinator's place on the broker, for tasks whose replies come by a route of its own. */
export class StandIn implements Line {
  readonly lost: Promise<never>;

  private constructor(
    private readonly connection: ChannelModel,
    private readonly channel: Channel,
    private readonly target: Target,
    private readonly route: string,
  ) {
    let cause = 'The connection ended.';
    channel.on('error', (error) => (cause = messageOf(error)));
    this.lost = new Promise((_, reject) =>
      channel.on('close', () =>
        reject(new CliError('no-broker', `The broker cut the check short. ${cause}`)),
      ),
    );
    this.lost.catch(ignore);
  }

  static async open(target: Target, name: string, hear: (heard: Heard) => void): Promise<StandIn> {
    const connection = await connectToAny(target);
    const standIn = new StandIn(
      connection,
      await connection.createChannel(),
      target,
      `muster.conform.${name}`,
    );
    try {
      await standIn.listen(hear);
      return standIn;
    } catch (error) {
      await connection.close().catch(ignore);
      const advice =
        "MUSTER_AMQP_URL must name the namespace's vhost, and a user with the coordinator's rights.";
      throw new CliError('no-broker', `${advice}\n${messageOf(error)}`);
    }
  }

  send(body: Buffer, hash: string): void {
    const { namespace, agent } = this.target;
    this.channel.publish(EXCHANGES.tasks, `${namespace}.${agent}.any`, body, {
      contentType: 'application/json',
      replyTo: this.route,
      headers: { [HEADERS.hash]: hash },
    });
  }

  async close(mayHearMore: boolean): Promise<void> {
    if (!mayHearMore) await this.channel.deleteQueue(this.route).catch(ignore);
    await this.channel.close().catch(ignore);
    await this.connection.close().catch(ignore);
  }

  private async listen(hear: (heard: Heard) => void): Promise<void> {
    const { channel, route, target } = this;
    await channel.checkQueue(agentQueue(target.namespace, target.agent));
    await channel.assertQueue(route, PASSES_ON);
    await channel.bindQueue(route, EXCHANGES.replies, route);
    await channel.consume(route, (message) => message && this.read(message).forEach(hear), { noAck: true });
  }

  private read({ content, properties }: ConsumeMessage): Heard[] {
    const { replyTo, deliveryMode, userId } = properties as Partial<Record<keyof typeof properties, unknown>>;
    const isAnswerable = typeof replyTo === 'string' && replyTo.startsWith(DIRECT_REPLY_TO);
    const how = {
      isPersistent: deliveryMode === 2,
      user: typeof userId === 'string' ? userId : undefined,
      answer: isAnswerable
        ? (verdict: Verdict) => void this.channel.sendToQueue(replyTo, Buffer.from(JSON.stringify([verdict])))
        : undefined,
    };
    return repliesIn(content).map((reply) => ({ ...how, reply }));
  }
}

export function repliesIn(body: Buffer): Heard['reply'][] {
  const replies = decodeReplies(body);
  if (replies instanceof Refusal) return [{ type: 'invalid', error: replies.failure, raw: null }];
  return replies.filter((reply) => reply.type !== 'hello');
}

async function connectToAny({ amqpUrls, tlsCaFile }: Target): Promise<ChannelModel> {
  const ca = tlsCaFile === undefined ? undefined : readFileSync(tlsCaFile);
  const causes: string[] = [];
  for (const url of amqpUrls) {
    try {
      const connection = await connect(url, { ca, noDelay: true, timeout: CONNECT_LIMIT_MS });
      return connection.on('error', ignore);
    } catch (error) {
      causes.push(`${new URL(url).host}: ${messageOf(error)}`);
    }
  }
  throw new CliError('no-broker', ["Can't reach the broker.", ...causes].join('\n'));
}
