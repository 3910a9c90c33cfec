import { type Consumer, DEAD_LETTER_QUEUE, type Delivery, healthOfVhosts } from '#bus';
import { DEFAULT_XAPI_BASE, type Health } from '#contracts';
import { type BlobStore, MemoryBlobs } from '#store';
import { FleetAccess } from './access/fleet-access.js';
import { sweepBlobs } from './blobs/sweep-blobs.js';
import { Calm } from './calm.js';
import { Changes } from './commit/changes.js';
import { Releases } from './commit/releases.js';
import type { Commons } from './commit/space.js';
import { Spaces } from './commit/spaces.js';
import { Tallies } from './commit/tallies.js';
import { Webhooks, type WebhookSettings } from './outbound/webhooks.js';
import type { Dependencies } from './dependencies.js';
import { Intake } from './intake/intake.js';
import { Parking } from './intake/parking.js';
import { Partitions, PRESENCE_INTERVAL_MS } from './intake/partitions.js';
import { LogCache } from './logs/log-cache.js';
import { PausedReaders } from './logs/paused-readers.js';
import { type Operations, operationsOn } from './namespace-operations.js';
import { Parked } from './operations/parked.js';
import { AllowList } from './outbound/allow-list.js';
import { MasterKeys } from './privacy/master-keys.js';
import { type ExportSink, RunExporter } from './readings/run-exporter.js';
import { logFailure, Routines } from './routines.js';
import type { StoreClock } from './store-clock.js';
import { FOLLOW_CLOCK_EVERY_MS, surround } from './surround.js';

const PARTITION_PREFETCH = 64;
const DEAD_LETTER_PREFETCH = 8;
const SET_UP_RETRY_MS = 100;
const SWEEP_EVERY_MS = 250;
const SWEEP_BLOBS_EVERY_MS = 5000;
const SHARE_TALLIES_EVERY_MS = 2000;
const DEFAULT_CACHE_BYTES = 128 * 1024 * 1024;

/** The coordinator's two kinds of delivery, each named for the method of its intake that takes it. */
export type Inlet = 'partition' | 'deadLetter';

export interface CoordinatorOptions extends Dependencies {
  cacheBytes?: number;
  webhooks?: WebhookSettings;
  /** By default, in memory. */
  blobs?: BlobStore | undefined;
  publicUrl?: Commons['publicUrl'];
  internalUrl?: Commons['internalUrl'];
  /** Where A2A push notifications may go: the entries of an `AllowList`. */
  pushAllow?: string[];
  /** Where closed runs are sent. */
  sinks?: ExportSink[];
  xapiBase?: string | undefined;
  /** Stretches the pauses between sweeps of the outbox and readings of the store's clock, for simulations. */
  pace?: number;
  /** Consumes a queue into `intake[inlet]`, acks on success and requeues on failure. By default, straight from the bus. */
  subscribe?: (inlet: Inlet, queue: string, prefetch: number) => Consumer;
}

/** The only writer of logs. Any number can run side by side. */
export class Coordinator {
  readonly intake: Intake;
  readonly parked: Parked;
  readonly access: FleetAccess;
  readonly keys: MasterKeys;
  private readonly commons: Commons;
  private readonly clock: StoreClock;
  private readonly spaces: Spaces;
  private readonly partitions: Partitions;
  private readonly routines: Routines;
  private deadLetters: Consumer | undefined;
  private stopListening: (() => void) | undefined;

  constructor(private readonly options: CoordinatorOptions) {
    const surroundings = surround(options);
    this.clock = surroundings.clock;
    this.commons = {
      surroundings,
      cache: new LogCache(options.cacheBytes ?? DEFAULT_CACHE_BYTES),
      pausedReaders: new PausedReaders(),
      changes: new Changes(),
      calm: new Calm(options),
      releases: new Releases(surroundings, (run) => this.partitions.consumes(run)),
      exporters: (options.sinks ?? []).map((sink) => new RunExporter(sink, surroundings)),
      tallies: new Tallies(surroundings),
      parking: new Parking(surroundings),
      pushes: {
        allowList: new AllowList(options.pushAllow ?? [], 'MUSTER_PUSH_ALLOW'),
        isRevoked: (token) => this.access.tokens.isRevoked(token),
      },
      webhooks: new Webhooks(options.webhooks ?? { secret: undefined, allow: [] }, surroundings.clock),
      blobs: options.blobs ?? new MemoryBlobs(),
      publicUrl: options.publicUrl ?? (() => ''),
      internalUrl: options.internalUrl ?? (() => ''),
    };
    this.spaces = new Spaces(this.commons);
    this.intake = new Intake(this.spaces, this.commons);
    this.parked = new Parked(this.commons, this.intake);
    this.access = new FleetAccess(this.spaces);
    this.keys = new MasterKeys(this.commons);
    this.partitions = new Partitions(surroundings, (queue) =>
      this.subscribe('partition', queue, PARTITION_PREFETCH),
    );
    this.routines = new Routines(surroundings.clock, surroundings.logger);
  }

  /** Returns at once, and finds the store and the broker when they are there. See `health()`. */
  start(): void {
    const { pace = 1 } = this.options;
    this.routines.repeat('clock', FOLLOW_CLOCK_EVERY_MS * pace, () => this.clock.follow());
    this.routines.insist('set-up', SET_UP_RETRY_MS, () => this.setUp());
    this.routines.repeat('partitions', PRESENCE_INTERVAL_MS, () => this.share());
    this.routines.repeat('outbox', SWEEP_EVERY_MS * pace, () => this.sweep());
    this.routines.repeat('blobs', SWEEP_BLOBS_EVERY_MS * pace, () => this.sweepBlobs());
    this.routines.repeat('tallies', SHARE_TALLIES_EVERY_MS * pace, () => this.commons.tallies.share());
  }

  /** Throws a refusal for a name that no namespace can have. */
  in(namespace: string): Operations {
    const { spaces, clock } = this;
    const { xapiBase = DEFAULT_XAPI_BASE } = this.options;
    const newId = (): string => this.partitions.newRunId();
    return operationsOn(spaces.get(namespace), { spaces, clock, xapiBase, newId });
  }

  async namespaces(): Promise<string[]> {
    await this.spaces.refresh();
    return this.spaces.all.map(({ name }) => name);
  }

  async sweepBlobs(): Promise<void> {
    if (this.clock.isSet) for (const space of this.spaces.all) await sweepBlobs(space);
  }

  health(): Record<'redis' | 'rabbitmq' | 'partitions', Health> {
    const { store, bus } = this.options;
    return { redis: store.health(), rabbitmq: healthOfVhosts(bus), partitions: this.partitions.health() };
  }

  /** Hands its partitions over, and finishes what it has begun. What is left stays in the store for the others. */
  async stop(): Promise<void> {
    await this.routines.stop();
    await Promise.all([this.partitions.leave(), this.deadLetters?.cancel()]).catch((error: unknown) =>
      logFailure(this.options.logger, error, 'The coordinator could not say that it is leaving.'),
    );
    await this.intake.stop();
    await this.access.denials.flush();
    for (const { loop, outbox } of this.spaces.all) {
      await outbox.settled();
      await loop.flush().catch(() => undefined);
    }
    await this.commons.tallies.share().catch(() => undefined);
    await Promise.all(this.commons.exporters.map((exporter) => exporter.stop()));
    for (const { loop } of this.spaces.all) await loop.flush().catch(() => undefined);
    this.stopListening?.();
    this.commons.calm.stop();
  }

  private async setUp(): Promise<void> {
    const { store, bus, partitions } = this.options;
    const { changes } = this.commons;
    await this.clock.follow();
    this.stopListening ??= await store.listen(
      (namespace, notice) => this.spaces.hear(namespace, notice),
      () => changes.wakeAll(),
    );
    await bus.declareFleet(partitions);
    this.deadLetters ??= this.subscribe('deadLetter', DEAD_LETTER_QUEUE, DEAD_LETTER_PREFETCH);
    await this.share();
  }

  private async share(): Promise<void> {
    if (!this.deadLetters) return;
    const { bus, partitions } = this.options;
    const wasConsuming = this.partitions.isConsuming && this.deadLetters.isActive;
    await this.partitions.share();
    if (wasConsuming || !bus.health().ok) return;
    // A consumer only waits for a queue that was deleted, and heartbeats had no way through meanwhile.
    this.commons.calm.disturb();
    await bus.declareFleet(partitions);
  }

  private async sweep(): Promise<void> {
    if (!this.clock.isSet) return;
    await this.spaces.refresh();
    await Promise.all(this.spaces.all.map(({ outbox }) => outbox.sweep()));
  }

  private subscribe(inlet: Inlet, queue: string, prefetch: number): Consumer {
    const take = (delivery: Delivery): void =>
      void this.intake[inlet](delivery).then(
        () => delivery.ack(),
        () => delivery.requeue(),
      );
    return (
      this.options.subscribe?.(inlet, queue, prefetch) ?? this.options.bus.consume(queue, prefetch, take)
    );
  }
}
