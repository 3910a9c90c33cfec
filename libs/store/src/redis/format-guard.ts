import type { Redis } from 'ioredis';
import { type Health, unavailable } from '#contracts';
import { objectionTo, STORED_FORMAT } from '../format.js';
import { Connection, type ConnectionSettings } from './connection.js';

/** Every release looks here, so it can never move. */
const FORMAT_KEY = 'muster:{fleet}:format';
/** Marks a Redis that has no mark. A script, so that a service can start while Redis is at `maxmemory`. */
const READ_MARK = `#!lua flags=allow-oom
redis.call('SET', KEYS[1], ARGV[1], 'NX')
return redis.call('GET', KEYS[1])`;
const LOOK_AGAIN_MS = 1000;

/**
 * A connection that makes no call while Redis holds a format which this release doesn't know. To its callers
 * that is an outage, in which nothing is lost. Calls wait for the mark at first, and when its server has been away, since
 * it may be back with other data. Other looks go beside the work.
 */
export class FormatGuard extends Connection {
  private isKnown = false;
  private wasAway = false;
  private isBack = false;
  private objection: string | undefined;
  private looking: Promise<void> | undefined;
  private lookedAtMs = 0;

  constructor(
    private readonly settings: ConnectionSettings,
    private readonly onChange: () => void,
  ) {
    super(settings, () => {
      this.followServer();
      onChange();
    });
  }

  override health(): Health {
    return this.objection === undefined ? super.health() : { ok: false, reason: this.objection };
  }

  override outage(): string | undefined {
    return this.objection ?? super.outage();
  }

  override call<T>(key: string, work: (client: Redis) => Promise<T>): Promise<T> {
    if (!this.isKnown || this.isBack) {
      return super.call(key, async (client) => {
        await this.look();
        if (this.objection !== undefined) throw unavailable(this.objection);
        return work(client);
      });
    }
    if (Math.abs(this.settings.clock.now() - this.lookedAtMs) >= LOOK_AGAIN_MS)
      this.look().catch(() => undefined);
    return super.call(key, work);
  }

  /** While the mark's shard of a cluster is down, the other shards go on by what was last seen. */
  private followServer(): void {
    const isUp = this.linkFor(FORMAT_KEY)?.health?.ok === true;
    this.wasAway ||= !isUp;
    this.isBack = isUp && this.wasAway;
  }

  private look(): Promise<void> {
    this.lookedAtMs = this.settings.clock.now();
    return (this.looking ??= this.readMark().finally(() => (this.looking = undefined)));
  }

  private async readMark(): Promise<void> {
    const mark = await super.call(FORMAT_KEY, (client) =>
      client.eval(READ_MARK, 1, FORMAT_KEY, STORED_FORMAT),
    );
    this.objection = objectionTo('Redis', String(mark));
    this.isKnown = this.objection === undefined;
    this.wasAway = this.isBack = false;
    this.onChange();
  }
}
