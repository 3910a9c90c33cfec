import { readFileSync } from 'node:fs';
import type { ConfirmChannel, ConsumeMessage, Options } from 'amqplib';
import { type Clock, type Random, waitAtMost } from '#clock';
import { type Health, type Logger, messageOf, unavailable } from '#contracts';
import type { Bus, Consumer, Delivery, Login, Message } from '../bus.js';
import { HealthSignal } from '../health-signal.js';
import { CLOSED } from '../refusals.js';
import { DEFAULT_EXCHANGE, DIRECT_REPLY_TO, taskRoute, type TaskTarget } from '../routes.js';
import { EXCHANGES, instanceQueue, partitionRoute } from '../topology.js';
import { type Connection, ignore } from './connection.js';
import { AmqpConsumer, type ConsumerOptions } from './consumer.js';
import { Declarations } from './declarations.js';
import { parseEndpoints } from './endpoints.js';
import type { Lane } from './lane.js';
import { Link, type LinkOptions } from './link.js';
import { toMessage } from './messages.js';
import { Publisher } from './publisher.js';
import { Questions } from './questions.js';
import { VerdictSender } from './verdict-sender.js';

export interface AmqpBusOptions {
  /** `amqp://` or `amqps://` addresses of one broker or cluster, tried in turn. */
  urls: string[];
  /** Names its connections on the broker. */
  name: string;
  clock: Clock;
  random: Random;
  logger: Logger;
  /** A PEM file of the authorities to trust for `amqps://`, in place of Node's own. */
  tlsCaFile?: string | undefined;
}

/** After a reconnect, it stays unhealthy for no longer than this while it declares. The rest follows. */
const RESTORE_PATIENCE_MS = 2000;

const DURABLE: Options.Publish = { contentType: 'application/json', persistent: true, mandatory: true };

/**
 * The bus on RabbitMQ.
 *
 * It publishes on one connection, and consumes and declares on another, since an alarm stops the broker from
 * reading any connection that publishes. Calls made while it first connects wait for the outcome.
 */
export class AmqpBus implements Bus {
  readonly logins: readonly Login[];
  private readonly publisher: Publisher;
  private readonly verdicts: VerdictSender;
  private readonly consuming: Link;
  private readonly signal: HealthSignal;
  private readonly lanes: Record<'tasks' | 'instances' | 'replies' | 'commands', Lane>;
  private readonly questions: Questions;
  private readonly declarations: Declarations;
  private readonly consumers = new Set<AmqpConsumer>();
  private verdictHandler: (message: Message) => void = ignore;
  private isStarting = true;
  /** The connection on which the topology is being restored. */
  private restoring: Connection | undefined;
  private closing: Promise<void> | undefined;

  /** Throws only for settings that could never work: a malformed address, or a file that can't be read. */
  constructor(private readonly options: AmqpBusOptions) {
    const { urls, name, clock, random, logger, tlsCaFile } = options;
    const endpoints = parseEndpoints(urls);
    this.logins = endpoints.map(({ user, address }) => ({ user, url: address }));
    const shared = { endpoints, ca: readCa(tlsCaFile), clock, random, logger };
    const link = (duty: string, onChange = () => this.refresh()): LinkOptions => ({
      ...shared,
      name: `${name} (${duty})`,
      onChange,
    });
    this.publisher = new Publisher(link('publishing'));
    this.verdicts = new VerdictSender(link('verdicts'));
    this.consuming = new Link(link('consuming', () => this.resume()));
    this.signal = new HealthSignal(this.trouble());

    const started = Promise.all([this.publisher.link.started, this.consuming.started]).then(() => {
      this.isStarting = false;
    });
    this.questions = new Questions(clock, () => started.then(() => this.consuming.connected()));
    this.declarations = new Declarations(this.questions, clock, logger);
    this.lanes = {
      tasks: this.publisher.lane(EXCHANGES.tasks, () => DURABLE),
      instances: this.publisher.lane(DEFAULT_EXCHANGE, () => DURABLE),
      commands: this.publisher.lane(EXCHANGES.commands, () => DURABLE),
      replies: this.publisher.lane(EXCHANGES.replies, (channel, { endpoint }) =>
        this.awaitVerdicts(channel, endpoint.user),
      ),
    };
  }

  get brokerVersion(): string | undefined {
    return this.consuming.connection?.brokerVersion;
  }

  declareFleet(partitions: number): Promise<void> {
    return this.declarations.declareFleet(partitions);
  }

  declareAgent(namespace: string, agent: string): Promise<{ wasMissing: boolean }> {
    return this.declarations.declareAgent(namespace, agent);
  }

  inspect(queue: string): Promise<{ ready: number; consumers: number } | undefined> {
    return this.questions.inspect(queue);
  }

  publishTask(to: TaskTarget, message: Message): Promise<void> {
    return to.instance === undefined
      ? this.publish(this.lanes.tasks, taskRoute(to), message)
      : this.publish(this.lanes.instances, instanceQueue(to.namespace, to.agent, to.instance), message);
  }

  publishReplies(route: string, message: Message): Promise<void> {
    return this.publish(this.lanes.replies, route, message);
  }

  publishCommands(partition: number, message: Message): Promise<void> {
    return this.publish(this.lanes.commands, partitionRoute(partition), message);
  }

  publishVerdicts(address: string, message: Message): void {
    if (!this.closing) this.verdicts.send(address, message, this.brokerVersion);
  }

  onVerdicts(handler: (message: Message) => void): void {
    this.verdictHandler = handler;
  }

  consume(queue: string, prefetch: number, handler: (delivery: Delivery) => void): Consumer {
    return this.startConsumer(prefetch, { queue, handler });
  }

  consumeOwn(queue: string, handler: (delivery: Delivery) => void, onOpen: () => void): Consumer {
    return this.startConsumer(1, { queue, handler, own: { onOpen } });
  }

  health(): Health {
    return this.signal.current;
  }

  onHealth(listener: (health: Health) => void): () => void {
    return this.signal.listen(listener);
  }

  /** Takes two seconds at most, whatever state the broker is in. */
  close(): Promise<void> {
    this.closing ??= this.shutDown();
    this.signal.set(CLOSED);
    return this.closing;
  }

  private startConsumer(
    prefetch: number,
    wanted: Pick<ConsumerOptions, 'queue' | 'handler' | 'own'>,
  ): Consumer {
    const { clock, random, logger } = this.options;
    const onSpent = (): void => void this.consumers.delete(consumer);
    const link = this.consuming;
    const consumer = new AmqpConsumer(prefetch, { ...wanted, link, clock, random, logger, onSpent });
    if (this.closing) consumer.shutDown();
    else this.consumers.add(consumer);
    return consumer;
  }

  private async shutDown(): Promise<void> {
    for (const consumer of this.consumers) consumer.shutDown();
    await Promise.all([this.publisher.close(), this.verdicts.close(), this.consuming.close()]);
  }

  private publish(lane: Lane, route: string, message: Message): Promise<void> {
    const trouble = this.isStarting && !this.closing ? undefined : this.trouble();
    return trouble === undefined ? lane.publish(route, message) : Promise.reject(unavailable(trouble));
  }

  /** Direct reply-to answers only to the channel that published. */
  private async awaitVerdicts(channel: ConfirmChannel, user: string): Promise<Options.Publish> {
    const receive = (received: ConsumeMessage | null): void => {
      // Without its consumer the channel is of no use, and the next publish opens another.
      if (!received) return void channel.close().catch(ignore);
      try {
        this.verdictHandler(toMessage(received));
      } catch (error) {
        this.options.logger.error({ err: error }, 'The verdict handler threw.');
      }
    };
    await channel.consume(DIRECT_REPLY_TO, receive, { noAck: true });
    return { ...DURABLE, replyTo: DIRECT_REPLY_TO, userId: user };
  }

  private resume(): void {
    const { connection } = this.consuming;
    if (connection) void this.restore(connection);
    this.refresh();
  }

  private async restore(connection: Connection): Promise<void> {
    if (!this.declarations.isEmpty) {
      this.restoring = connection;
      await waitAtMost(this.options.clock, RESTORE_PATIENCE_MS, this.declarations.restore(connection.signal));
      if (this.restoring === connection) this.restoring = undefined;
      this.refresh();
    }
    for (const consumer of this.consumers) void consumer.sync();
  }

  private refresh(): void {
    this.signal.set(this.trouble());
  }

  private trouble(): string | undefined {
    if (this.closing) return CLOSED;
    const restoring = this.restoring && 'Declaring the queues again after a reconnect.';
    return this.publisher.link.trouble ?? this.consuming.trouble ?? this.verdicts.alarm ?? restoring;
  }
}

function readCa(file: string | undefined): Buffer | undefined {
  try {
    return file === undefined ? undefined : readFileSync(file);
  } catch (error) {
    throw new Error(`Cannot read the broker's CA file: ${messageOf(error)}`, { cause: error });
  }
}
