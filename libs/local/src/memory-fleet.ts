import { MemoryBroker, type MemoryBus } from '#bus';
import { type Clock, type Random, sleep } from '#clock';
import { DEFAULT_LIMITS, DEFAULT_NAMESPACE, type Limits, type Logger, silentLogger } from '#contracts';
import { Coordinator, type ExportSink, type Observer, Watchdog, type WebhookSettings } from '#control';
import { MemoryStore } from '#store';
import { type AgentHandler, Worker } from '#worker';

export interface MemoryFleetOptions {
  clock: Clock;
  random: Random;
  logger?: Logger;
  limits?: Partial<Limits>;
  observer?: Observer;
  webhooks?: WebhookSettings;
  sinks?: ExportSink[];
  encryptionKeys?: Buffer[];
  /** See the watchdog's option of this name. */
  pace?: number;
}

/** A coordinator, a watchdog and any agents, in one process on the in-memory twins. Nothing is kept. */
export class MemoryFleet {
  readonly store: MemoryStore;
  readonly broker: MemoryBroker;
  readonly coordinator: Coordinator;
  readonly watchdog: Watchdog;
  private readonly limits: Limits;
  private readonly logger: Logger;
  private readonly workers: Worker[] = [];
  private readonly buses: MemoryBus[] = [];

  constructor(private readonly options: MemoryFleetOptions) {
    this.limits = { ...DEFAULT_LIMITS, ...options.limits };
    this.logger = options.logger ?? silentLogger;
    this.store = new MemoryStore(options.clock);
    this.broker = new MemoryBroker(options.clock);
    const shared = { ...options, store: this.store, logger: this.logger, limits: this.limits, partitions: 1 };
    this.coordinator = new Coordinator({ ...shared, bus: this.connect() });
    this.watchdog = new Watchdog({ ...shared, bus: this.connect() });
  }

  async start(): Promise<void> {
    this.coordinator.start();
    while (!this.coordinator.health().partitions.ok) await sleep(this.options.clock, 1);
    this.watchdog.start();
  }

  /** Hosts agents, as one more gateway would. They must have been applied. */
  serve(agents: AgentHandler[], namespace = DEFAULT_NAMESPACE): Worker {
    const { clock, random } = this.options;
    const { limits, logger } = this;
    const instance = `memory-${this.workers.length + 1}`;
    const worker = new Worker({
      bus: this.connect(),
      clock,
      random,
      logger,
      limits,
      namespace,
      instance,
      agents,
    });
    this.workers.push(worker);
    worker.start();
    return worker;
  }

  async stop(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.stop(0)));
    await this.watchdog.stop();
    await this.coordinator.stop();
    await Promise.all(this.buses.map((bus) => bus.close()));
  }

  private connect(): MemoryBus {
    const bus = this.broker.connect();
    this.buses.push(bus);
    return bus;
  }
}
