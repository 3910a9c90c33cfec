import { backoffMs, type Random, sleep } from '#clock';
import { type Logger, messageOf, unavailable } from '#contracts';
import { CLOSED } from '../refusals.js';
import { Connection, type ConnectionOptions, ignore } from './connection.js';
import type { Endpoint } from './endpoints.js';

/** How long to wait before trying the broker again: never more than a second. */
export const retryDelayMs = (random: Random, failures: number): number =>
  backoffMs(random, failures, 100, 1000);

export interface LinkOptions extends ConnectionOptions {
  endpoints: Endpoint[];
  random: Random;
  logger: Logger;
  /** Called whenever `connection` or `trouble` may have changed. */
  onChange: () => void;
}

/** Keeps one connection to the broker, trying its addresses in turn for as long as it is open. */
export class Link {
  connection: Connection | undefined;
  /** Resolves once it has connected, or has tried every address. */
  readonly started: Promise<void>;
  private markStarted = ignore;
  private outage = 'Connecting to the broker.';
  private readonly closing = new AbortController();
  private readonly running: Promise<void>;

  constructor(private readonly options: LinkOptions) {
    this.started = new Promise((resolve) => (this.markStarted = resolve));
    this.running = this.run().finally(this.markStarted);
  }

  /** Why it can't carry messages now. */
  get trouble(): string | undefined {
    return this.connection ? this.alarm : this.outage;
  }

  /** The broker tells only a connection that has published since the alarm began. */
  get alarm(): string | undefined {
    const cause = this.connection?.blockedBy;
    return cause === undefined ? undefined : `The broker has an alarm and takes no messages: ${cause}.`;
  }

  /** Waits only for the outcome of its first try. */
  async connected(): Promise<Connection> {
    await this.started;
    if (this.isClosing) throw unavailable(CLOSED);
    if (!this.connection) throw unavailable(this.outage);
    return this.connection;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.connection?.close();
    await this.running;
  }

  private get isClosing(): boolean {
    return this.closing.signal.aborted;
  }

  private async run(): Promise<void> {
    const { endpoints, clock, random } = this.options;
    const turns = [...endpoints];
    let failures = 0;
    while (!this.isClosing) {
      const connection = await this.connectToAny(turns);
      if (connection) await this.hold(connection);
      else this.markStarted();
      failures = connection ? 1 : failures + 1;
      await sleep(clock, retryDelayMs(random, failures), this.closing.signal);
    }
  }

  /** Each address that it tries goes to the back of `turns`, so one that has just been lost is tried last. */
  private async connectToAny(turns: Endpoint[]): Promise<Connection | undefined> {
    const causes: string[] = [];
    for (const endpoint of [...turns]) {
      turns.push(...turns.splice(0, 1));
      try {
        return await Connection.open(endpoint, this.options, this.closing.signal);
      } catch (error) {
        if (this.isClosing) return undefined;
        causes.push(`${endpoint.host} (${causeOf(error)})`);
      }
    }
    const outage = `Cannot connect to the broker at ${causes.join(' or ')}.`;
    if (outage !== this.outage) this.report(outage);
    return undefined;
  }

  private async hold(connection: Connection): Promise<void> {
    if (this.isClosing) return connection.close();
    const { name, logger, onChange } = this.options;
    const { host } = connection.endpoint;
    logger.info({ connection: name, host }, 'Connected to the broker.');
    connection.onBlockedChange = () => {
      if (this.isClosing) return;
      if (this.alarm === undefined) logger.info({ connection: name }, "The broker's alarm is over.");
      else logger.warn({ connection: name }, this.alarm);
      onChange();
    };
    this.connection = connection;
    this.markStarted();
    onChange();

    const reason = await connection.ended;
    this.connection = undefined;
    this.report(`Lost the connection to the broker at ${host} (${reason}).`);
  }

  private report(outage: string): void {
    if (this.isClosing) return;
    this.outage = outage;
    this.options.logger.warn({ connection: this.options.name }, outage);
    this.options.onChange();
  }
}

/** A name with several addresses fails with one error for each, and no message of its own. */
function causeOf(error: unknown): string {
  const { errors } = error as { errors?: unknown[] };
  return messageOf(errors?.[0] ?? error);
}
