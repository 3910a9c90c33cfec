import type { Clock } from '#clock';
import type { Health, Logger } from '#contracts';
import type { NamespaceStore, ParkedStore, ServerReport, Store } from '../store.js';
import { readCertificates } from './client-options.js';
import { FormatGuard } from './format-guard.js';
import { Keyspace } from './keyspace.js';
import { LogReader } from './log-reader.js';
import { Notices } from './notices.js';
import { RedisNamespace, type Shared } from './redis-namespace.js';
import { RedisParked } from './redis-parked.js';
import { inspect } from './server-report.js';
import { parseRedisUrl } from './url.js';

/** In a cluster, the whole fleet follows the clock of the node that would hold this key. */
const CLOCK_KEY = 'muster:{fleet}:';

export interface RedisStoreOptions {
  /**
   * `redis://[USER:PASSWORD@]HOST:PORT[/DB]`, `redis+sentinel://[:PASSWORD@]HOST:PORT,HOST:PORT/MASTER[/DB]` or
   * `redis+cluster://[:PASSWORD@]HOST:PORT,HOST:PORT`. For TLS, `rediss` takes the place of `redis`.
   */
  url: string;
  clock: Clock;
  logger: Logger;
  /** A commit is answered only once so many replicas have it. Default 0, with which a failover can lose commits. */
  replicas?: number;
  /** A PEM file of the authorities to trust, in place of Node's own. It needs a TLS URL. */
  tlsCaFile?: string;
}

/** The store on Redis 7.0 or later. It connects in the background, and again whenever it must. */
export class RedisStore implements Store {
  readonly parked: ParkedStore;
  private readonly shared: Shared;
  private readonly fleet: Keyspace;
  private readonly logger: Logger;
  private isKnownDown = false;

  /** Throws on a mistake in the options, but never because Redis is down. */
  constructor({ url, clock, logger, replicas = 0, tlsCaFile }: RedisStoreOptions) {
    const target = parseRedisUrl(url);
    if (!Number.isInteger(replicas) || replicas < 0) {
      throw new Error(
        `The number of Redis replicas to wait for must be a whole number from 0, not ${replicas}.`,
      );
    }
    if (tlsCaFile && !target.isTls) {
      throw new Error('A CA file is set for Redis, but its URL does not ask for TLS: start it with rediss.');
    }
    const settings = { target, clock, ca: tlsCaFile ? readCertificates(tlsCaFile) : undefined };
    const connect = (): FormatGuard => new FormatGuard(settings, () => this.logHealth());
    const connection = connect();
    this.logger = logger;
    this.shared = {
      connection,
      // WAIT holds up all that is behind it, so reads don't share its connection.
      commitConnection: replicas > 0 ? connect() : connection,
      replicas,
      reader: new LogReader(clock),
      notices: new Notices(settings, logger),
    };
    this.fleet = new Keyspace(connection, 'fleet');
    this.parked = new RedisParked(new Keyspace(connection, 'parked'));
  }

  /** Resolves once connected, however long that takes. Rejects if the store is closed first. */
  async ready(): Promise<void> {
    await Promise.all([this.shared.connection.ready(), this.shared.commitConnection.ready()]);
  }

  namespace(name: string): NamespaceStore {
    return new RedisNamespace(name, this.shared);
  }

  async namespaces(): Promise<string[]> {
    return (await this.fleet.run('namespaces', {})).sort();
  }

  async addNamespace(name: string): Promise<void> {
    await this.fleet.run('add-namespace', { name });
  }

  async time(): Promise<number> {
    const [seconds, micros] = await this.shared.connection.call(CLOCK_KEY, (client) => client.time());
    return Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
  }

  async announce(group: string, member: string, text: string, nowMs: number, untilMs: number): Promise<void> {
    await this.group(group).run('announce', { member, nowMs, untilMs }, { texts: [text] });
  }

  async present(group: string, nowMs: number): Promise<Map<string, string>> {
    const members = await this.group(group).run('present', { nowMs });
    return new Map(members.sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  bind(key: string, holder: string, idleMs: number, replacing?: string): Promise<string> {
    return new Keyspace(this.shared.connection, `binding:${key}`).run('bind', { holder, idleMs, replacing });
  }

  listen(onNotice: (namespace: string, notice: string) => void, onGap: () => void): Promise<() => void> {
    return this.shared.notices.listen({ onNotice, onGap });
  }

  /** How the server is set up. In a cluster, this is the master whose clock the fleet follows. */
  async inspectServer(): Promise<ServerReport> {
    return {
      ...(await this.shared.connection.call(CLOCK_KEY, inspect)),
      awaitedReplicas: this.shared.replicas,
    };
  }

  health(): Health {
    const health = this.shared.connection.health();
    return health.ok ? this.shared.commitConnection.health() : health;
  }

  close(): Promise<void> {
    const { connection, commitConnection, notices } = this.shared;
    for (const part of new Set([connection, commitConnection, notices])) part.close();
    return Promise.resolve();
  }

  private group(name: string): Keyspace {
    return new Keyspace(this.shared.connection, `group:${name}`);
  }

  /** Once for each outage, however many tries it takes. */
  private logHealth(): void {
    const outage = this.shared.connection.outage() ?? this.shared.commitConnection.outage();
    if (outage && !this.isKnownDown) this.logger.warn({ reason: outage }, 'Redis is unavailable.');
    if (!outage && this.isKnownDown) this.logger.info({}, 'Redis is available again.');
    this.isKnownDown = outage !== undefined;
  }
}
