import type { Writable } from 'node:stream';
import { type Channel, type ChannelModel, type ConfirmChannel, connect, credentials } from 'amqplib';
import { type Clock, within } from '#clock';
import { coalesceWrites } from './coalesce-writes.js';
import type { Endpoint } from './endpoints.js';

const CONNECT_TIMEOUT_MS = 3000;
const OPEN_CHANNEL_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 1000;
/** About the most that one system call writes. */
const MAX_WRITE_BYTES = 256 * 1024;

export const ignore = (): void => undefined;

/** The AMQP reply code with which the broker closed a channel. */
export const replyCode = (error: unknown): unknown => (error as { code?: unknown } | undefined)?.code;
export const NOT_FOUND = 404;

export interface ConnectionOptions {
  /** Shown in the broker's list of connections. */
  name: string;
  clock: Clock;
  ca: Buffer | undefined;
}

/** One AMQP connection, from its handshake to its end. Unlike amqplib's own, it never leaves a socket behind. */
export class Connection {
  /** The broker's reason for not reading from it, during an alarm. */
  blockedBy: string | undefined;
  onBlockedChange: () => void = ignore;
  /** Resolves with the reason, however it ends. */
  readonly ended: Promise<string>;
  private readonly channels = new Set<Channel>();
  private dropReason: string | undefined;

  private constructor(
    private readonly model: ChannelModel,
    private readonly socket: AbortController,
    private readonly clock: Clock,
    readonly endpoint: Endpoint,
  ) {
    coalesceWrites((model.connection as unknown as { stream: Writable }).stream);
    // 'close' follows, with the same error.
    model.on('error', ignore);
    model.on('blocked', (reason) => this.setBlocked(reason));
    model.on('unblocked', () => this.setBlocked(undefined));
    this.ended = new Promise((resolve) => {
      model.on('close', (error) => {
        // amqplib only half-closes the socket, which a dead or blocked peer would leave open.
        socket.abort();
        resolve(this.dropReason ?? error?.message ?? 'closed');
      });
    });
  }

  /** @param giveUp Abandons the handshake. It has no effect once that is over. */
  static async open(
    endpoint: Endpoint,
    options: ConnectionOptions,
    giveUp: AbortSignal,
  ): Promise<Connection> {
    const { name, clock, ca } = options;
    const socket = new AbortController();
    const abort = (): void => socket.abort();
    const socketOptions = {
      signal: socket.signal,
      noDelay: true,
      writableHighWaterMark: MAX_WRITE_BYTES,
      ca,
      credentials: credentials.plain(endpoint.user, endpoint.password),
      clientProperties: { connection_name: name },
    };
    const handshake = async (): Promise<Connection> => {
      const connection = new Connection(await connect(endpoint.url, socketOptions), socket, clock, endpoint);
      // If it ended with the last packet of the handshake, nobody was listening yet. Only using it tells.
      await closeChannel(await connection.openChannel());
      connection.assertOpen();
      return connection;
    };
    giveUp.addEventListener('abort', abort);
    try {
      const late = (): Error => new Error(`no answer within ${CONNECT_TIMEOUT_MS} ms`);
      return await within(clock, CONNECT_TIMEOUT_MS, handshake(), late);
    } catch (error) {
      abort();
      throw error;
    } finally {
      giveUp.removeEventListener('abort', abort);
    }
  }

  /** Aborts when the connection ends. */
  get signal(): AbortSignal {
    return this.socket.signal;
  }

  get brokerVersion(): string {
    return this.model.connection.serverProperties.version;
  }

  /** For use after an `await`: the broker's answer and its goodbye can come in one packet. */
  assertOpen(): void {
    if (this.signal.aborted) throw new Error('The connection to the broker ended');
  }

  openChannel(): Promise<Channel> {
    return this.adopt(this.model.createChannel());
  }

  openConfirmChannel(): Promise<ConfirmChannel> {
    return this.adopt(this.model.createConfirmChannel());
  }

  /** Ends it at once, without a word to the broker. */
  drop(reason: string): void {
    this.dropReason ??= reason;
    this.socket.abort();
  }

  /** Ends it politely if the broker is listening, and within a second whatever happens. */
  async close(): Promise<void> {
    const cancel = this.clock.after(CLOSE_TIMEOUT_MS, () => this.drop('closed'));
    if (this.blockedBy === undefined) {
      // Channels first: amqplib would let the connection's goodbye overtake their last acks.
      await Promise.all([...this.channels].map(closeChannel));
      await this.model.close().catch(ignore);
    }
    this.drop('closed');
    await this.ended;
    cancel();
  }

  private async adopt<Kind extends Channel>(opening: Promise<Kind>): Promise<Kind> {
    const cancel = this.clock.after(OPEN_CHANNEL_TIMEOUT_MS, () => {
      if (this.blockedBy === undefined) this.drop('it did not open a channel in time');
    });
    const channel = await opening.finally(cancel);
    this.assertOpen();
    this.channels.add(channel);
    // With no listener, amqplib would end the whole connection for one channel's error.
    channel.on('error', ignore);
    channel.on('close', () => this.channels.delete(channel));
    return channel;
  }

  private setBlocked(reason: string | undefined): void {
    this.blockedBy = reason;
    this.onBlockedChange();
  }
}

/** Resolves once it is closed, also when it was closing already, where amqplib's `close` rejects at once. */
function closeChannel(channel: Channel): Promise<void> {
  channel.close().catch(ignore);
  return new Promise((resolve) => channel.once('close', resolve));
}
