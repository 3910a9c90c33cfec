import type { Redis } from 'ioredis';
import { within, type Clock } from '#clock';
import { Refusal, type Health, unavailable } from '#contracts';
import { clientOptions } from './client-options.js';
import { Cluster } from './cluster.js';
import { causeOf, isReply, Link } from './link.js';
import { singleMaster, type Topology } from './topology.js';
import { formatAddress, type Address, type Target } from './url.js';

/** The port promises an answer within three seconds. */
const DEADLINE_MS = 2800;
const MAX_CALLS_IN_FLIGHT = 10_000;
/** Errors that tell of the server's condition, and not of a mistake in the call. */
const CONDITION =
  /^(?:ASK|BUSY|CLUSTERDOWN|LOADING|MASTERDOWN|MISCONF|MOVED|NOAUTH|NOREPLICAS|OOM|READONLY|TRYAGAIN)\b/;
export const CLOSED = 'The store is closed.';
const CONNECTING: Health = { ok: false, reason: 'Redis is unavailable: not connected yet' };

export interface ConnectionSettings {
  target: Target;
  ca: string | undefined;
  clock: Clock;
}

/** The way to whichever server holds a key. A call is answered or refused in time, and never waits out an outage. */
export class Connection {
  private readonly topology: Topology;
  private readonly clock: Clock;
  private readonly waiters = new Set<() => void>();
  private callsInFlight = 0;
  private isClosed = false;

  /** @param onChange Called when a link comes up or goes down, and when keys may have moved. */
  constructor({ target, ca, clock }: ConnectionSettings, onChange?: () => void) {
    const changed = (): void => {
      for (const waiter of this.waiters) waiter();
      onChange?.();
    };
    const optionsFor = (address: Address) => clientOptions(target, address, ca);
    const name = target.addresses.map(formatAddress).join(',');
    this.clock = clock;
    this.topology =
      target.kind === 'cluster'
        ? new Cluster(target.addresses, optionsFor, clock, changed)
        : singleMaster(new Link(name, optionsFor(target.addresses[0]), clock, changed));
  }

  health(): Health {
    return this.isClosed ? { ok: false, reason: CLOSED } : (this.topology.health() ?? CONNECTING);
  }

  /** Why it is down, once a try to connect has failed. */
  outage(): string | undefined {
    const health = this.topology.health();
    return health?.ok === false ? health.reason : undefined;
  }

  /** Resolves once healthy, and rejects if it is closed first. */
  async ready(): Promise<void> {
    await this.until(() => this.health().ok);
    this.checkOpen();
  }

  linkFor(key: string): Link | undefined {
    return this.topology.linkFor(key);
  }

  /** Does some work on the connection to a key's server. The work is done again if the key has moved. */
  call<T>(key: string, work: (client: Redis) => Promise<T>): Promise<T> {
    return this.bounded(async () => {
      try {
        return await work(this.clientOf(this.usableLink(key) ?? (await this.firstTry(key))));
      } catch (error) {
        if (!isReply(error) || !causeOf(error).startsWith('MOVED')) throw error;
        await this.topology.refresh();
        return work(this.clientOf(await this.firstTry(key)));
      }
    });
  }

  close(): void {
    this.isClosed = true;
    this.topology.close();
    for (const waiter of this.waiters) waiter();
  }

  private async bounded<T>(work: () => Promise<T>): Promise<T> {
    this.checkOpen();
    if (this.callsInFlight >= MAX_CALLS_IN_FLIGHT) {
      throw unavailable(`Redis is unavailable: ${MAX_CALLS_IN_FLIGHT} calls already await its answer`);
    }
    this.callsInFlight += 1;
    // A call that is late still takes up room, so it counts until it has really ended.
    const working = work().finally(() => (this.callsInFlight -= 1));
    const late = (): Refusal => unavailable(`Redis is unavailable: no answer in ${DEADLINE_MS} ms`);
    try {
      return await within(this.clock, DEADLINE_MS, working, late);
    } catch (error) {
      throw explain(error);
    }
  }

  private usableLink(key: string): Link | undefined {
    const link = this.topology.linkFor(key);
    return link?.health?.ok ? link : undefined;
  }

  /** Waits for the first try to reach a key's server, so that calls made at start-up are not refused. */
  private async firstTry(key: string): Promise<Link | undefined> {
    await this.until(() => (this.topology.linkFor(key)?.health ?? this.topology.health()) !== undefined);
    return this.topology.linkFor(key);
  }

  private clientOf(link: Link | undefined): Redis {
    this.checkOpen();
    if (link?.health?.ok) return link.client;
    const health = link?.health ?? this.health();
    throw unavailable(health.ok ? 'Redis is unavailable: no node serves this slot' : health.reason);
  }

  private checkOpen(): void {
    if (this.isClosed) throw unavailable(CLOSED);
  }

  /** Also resolves on close. */
  private until(holds: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!this.isClosed && !holds()) return;
        this.waiters.delete(check);
        resolve();
      };
      this.waiters.add(check);
      check();
    });
  }
}

/** The client's own error is left behind: it holds the command's arguments, which are users' payloads. */
function explain(error: unknown): Error {
  if (error instanceof Refusal) return error;
  const cause = causeOf(error);
  if (isReply(error) && !CONDITION.test(cause)) return new Error(`Redis refused a call: ${cause}`);
  const wasCut = (error as Error).name === 'MaxRetriesPerRequestError';
  return unavailable(`Redis is unavailable: ${wasCut ? 'the connection closed' : cause}`);
}
