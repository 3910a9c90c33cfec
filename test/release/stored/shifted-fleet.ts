import assert from 'node:assert/strict';
import { AmqpBus } from '#bus';
import { type Clock, systemClock, systemRandom } from '#clock';
import { DEFAULT_LIMITS, type Logger, silentLogger } from '#contracts';
import { startCoordinator } from '#coordinator';
import { type Environment, readSettings, type Service } from '#service';
import { RedisStore } from '#store';
import { startWatchdog } from '#watchdog';
import { type AgentHandler, Worker } from '#worker';
import { type Api, api } from '../../support/api.js';
import { eventually } from '../../support/eventually.js';

export interface Places {
  amqpUrl: string;
  redisUrl: string;
  archiveUrl: string;
  blobStore: string;
}

const TOKEN = 'a-token-for-the-fixtures';

/** Services ask their store for the time, and no script reads Redis's clock. So this one method moves a whole fleet. */
class ShiftedStore extends RedisStore {
  shiftMs = 0;

  override async time(): Promise<number> {
    return (await super.time()) + this.shiftMs;
  }
}

/** The real services in this process, on real servers, at a time of the caller's choice. */
export class ShiftedFleet {
  readonly store: ShiftedStore;
  /** What its services have logged as errors. */
  readonly errors: unknown[] = [];
  readonly clock: Clock = { ...systemClock, now: () => systemClock.now() + this.store.shiftMs };
  private readonly logger: Logger = { ...silentLogger, error: (...said) => void this.errors.push(said) };
  private readonly env: Environment;
  private readonly stoppers: (() => Promise<void>)[] = [];
  private url = '';

  constructor(
    readonly places: Places,
    settings: Environment,
  ) {
    this.store = new ShiftedStore({ url: places.redisUrl, clock: systemClock, logger: this.logger });
    this.env = {
      MUSTER_AMQP_URL: places.amqpUrl,
      MUSTER_REDIS_URL: places.redisUrl,
      MUSTER_ARCHIVE_URL: places.archiveUrl,
      MUSTER_BLOB_STORE: places.blobStore,
      MUSTER_TOKEN: TOKEN,
      MUSTER_PORT: '0',
      ...settings,
    };
  }

  /** The clock runs on from there. */
  setTime(nowMs: number): void {
    this.store.shiftMs = nowMs - systemClock.now();
  }

  in(namespace: string, token = TOKEN): Api {
    return api(this.url, token, { 'muster-namespace': namespace });
  }

  async startCoordinator(): Promise<void> {
    const { store, logger } = this;
    const settings = readSettings('coordinator', this.env);
    ({ url: this.url } = await this.ready(startCoordinator({ settings, store, logger })));
  }

  startWatchdog(): Promise<Service> {
    const { store, logger } = this;
    return this.ready(startWatchdog({ settings: readSettings('watchdog', this.env), store, logger }));
  }

  serve(namespace: string, agents: AgentHandler[]): void {
    // The same in every fleet, so that it keeps its affinity keys.
    const instance = 'worker';
    const given = { clock: this.clock, random: systemRandom, logger: silentLogger };
    const bus = new AmqpBus({ ...given, urls: [this.places.amqpUrl], name: instance });
    const worker = new Worker({ ...given, bus, namespace, instance, limits: DEFAULT_LIMITS, agents });
    this.stoppers.push(() => worker.stop(0).then(() => bus.close()));
    worker.start();
  }

  async stop(): Promise<void> {
    for (const stop of this.stoppers.splice(0).reverse()) await stop();
    await this.store.close();
  }

  private async ready(starting: Promise<Service>): Promise<Service> {
    const service = await starting;
    this.stoppers.push(service.stop);
    await eventually(async () => {
      const answer = await api(service.url).get('/readyz');
      assert.equal(answer.status, 200, JSON.stringify(answer.body));
    });
    return service;
  }
}
