import { busOf, healthOfVhosts } from '#bus';
import type { Health } from '#contracts';
import { type Policy, POLICY_LOG } from '#engine';
import { Calm } from './calm.js';
import type { Dependencies, Surroundings } from './dependencies.js';
import { COORDINATORS, PRESENCE_INTERVAL_MS, PRESENCE_LASTS_MS, WATCHDOGS } from './intake/partitions.js';
import { LoadedLog } from './logs/loaded-log.js';
import { archivePatrol, withArchiveOnly } from './patrols/archive.js';
import { auditPatrol } from './patrols/audit.js';
import { barrierPatrol } from './patrols/barriers.js';
import { deadlinePatrol, gatePatrol } from './patrols/deadlines.js';
import { driftPatrol } from './patrols/drift.js';
import { embeddingsPatrol } from './patrols/embeddings.js';
import { evictionPatrol, expiryPatrol } from './patrols/eviction.js';
import { freezePatrol } from './patrols/freezes.js';
import { leasePatrol } from './patrols/leases.js';
import type { Beat, Patrol } from './patrols/patrol.js';
import { queuePatrol } from './patrols/queues.js';
import { retentionPatrol } from './patrols/retention.js';
import { logFailure, Routines } from './routines.js';
import type { StoreClock } from './store-clock.js';
import { FOLLOW_CLOCK_EVERY_MS, surround } from './surround.js';

/** `needs` says what must be there for a pass to make sense. Orders for no coordinator would only pile up. */
const PATROLS = {
  deadlines: { create: deadlinePatrol, pauseMs: 50, needs: 'coordinator' },
  gates: { create: gatePatrol, pauseMs: 50, needs: 'coordinator' },
  leases: { create: leasePatrol, pauseMs: 250, needs: 'coordinator' },
  barriers: { create: barrierPatrol, pauseMs: 250, needs: 'coordinator' },
  freezes: { create: freezePatrol, pauseMs: 100, needs: 'coordinator' },
  drift: { create: driftPatrol, pauseMs: 1000, needs: 'coordinator' },
  queues: { create: queuePatrol, pauseMs: 1000, needs: 'broker' },
  retention: { create: retentionPatrol, pauseMs: 1000, needs: 'store' },
  audit: { create: auditPatrol, pauseMs: 5000, needs: 'store' },
  archive: { create: withArchiveOnly(archivePatrol), pauseMs: 500, needs: 'archive' },
  eviction: { create: withArchiveOnly(evictionPatrol), pauseMs: 1000, needs: 'archive' },
  expiry: { create: withArchiveOnly(expiryPatrol), pauseMs: 10_000, needs: 'archive' },
  embeddings: { create: withArchiveOnly(embeddingsPatrol), pauseMs: 1000, needs: 'archive' },
} as const;

export type PatrolName = keyof typeof PATROLS;
export const PATROL_NAMES = Object.keys(PATROLS) as PatrolName[];

const SURVEY_EVERY_MS = 250;

export interface WatchdogOptions extends Dependencies {
  /** Stretches the pauses between passes. A simulation of days has no use for twenty passes a second. */
  pace?: number;
}

/** Runs every patrol in every namespace. It has no leader and keeps nothing that matters, so any number can run. */
export class Watchdog {
  private readonly surroundings: Surroundings;
  private readonly clock: StoreClock;
  private readonly calm: Calm;
  private readonly routines: Routines;
  private readonly beats = new Map<string, Record<PatrolName, Patrol>>();
  private hasCoordinator = false;

  constructor(private readonly options: WatchdogOptions) {
    const surroundings = surround(options);
    this.surroundings = surroundings;
    this.clock = surroundings.clock;
    this.calm = new Calm(options);
    this.routines = new Routines(surroundings.clock, surroundings.logger);
  }

  /** Returns at once, and finds the store and the broker when they are there. */
  start(): void {
    const { pace = 1 } = this.options;
    this.routines.repeat('clock', FOLLOW_CLOCK_EVERY_MS * pace, () => this.clock.follow());
    this.routines.repeat('survey', SURVEY_EVERY_MS * pace, () => this.survey());
    this.routines.repeat('presence', PRESENCE_INTERVAL_MS * pace, () => this.announce());
    for (const name of PATROL_NAMES) {
      if (PATROLS[name].needs === 'archive' && !this.options.archive) continue;
      this.routines.repeat(name, PATROLS[name].pauseMs * pace, () => this.pass(name));
    }
  }

  health(): Record<'redis' | 'rabbitmq', Health> {
    return { redis: this.options.store.health(), rabbitmq: healthOfVhosts(this.options.bus) };
  }

  async stop(): Promise<void> {
    await this.routines.stop();
    this.calm.stop();
  }

  /** Learns which namespaces there are, and whether a coordinator is there to take orders. */
  async survey(): Promise<void> {
    const { store } = this.surroundings;
    if (!this.clock.isSet) await this.clock.follow();
    const [names, coordinators] = await Promise.all([
      store.namespaces(),
      store.present(COORDINATORS, this.clock.now()),
    ]);
    this.hasCoordinator = coordinators.size > 0;
    for (const name of names) if (!this.beats.has(name)) this.beats.set(name, this.patrolsOf(name));
  }

  /** One pass of one patrol over all namespaces. Answers how many things it acted on. */
  async pass(name: PatrolName): Promise<number> {
    const { bus, logger, observer } = this.surroundings;
    const { needs } = PATROLS[name];
    if (needs === 'coordinator' && !this.hasCoordinator) return 0;
    const counts = [...this.beats].map(async ([namespace, patrols]) => {
      if ((needs === 'coordinator' || needs === 'broker') && !busOf(bus, namespace).health().ok) return 0;
      try {
        const count = await patrols[name].runOnce(this.clock.now());
        observer.patrolled?.(name, namespace, count);
        return count;
      } catch (error) {
        observer.patrolFailed?.(name);
        logFailure(logger, error, `The ${name} patrol failed in ${namespace}.`);
        return 0;
      }
    });
    return (await Promise.all(counts)).reduce((sum, count) => sum + count, 0);
  }

  /** For the doctor alone. */
  private async announce(): Promise<void> {
    const { id, store, clock, partitions } = this.surroundings;
    await store.announce(WATCHDOGS, id, String(partitions), clock.now(), clock.now() + PRESENCE_LASTS_MS);
  }

  private patrolsOf(namespace: string): Record<PatrolName, Patrol> {
    const { surroundings, calm } = this;
    const store = surroundings.store.namespace(namespace);
    const log = new LoadedLog<Policy>(POLICY_LOG);
    let reading: ReturnType<Beat['policy']> | undefined;
    const read = async (): ReturnType<Beat['policy']> => {
      await log.catchUp(store).finally(() => (reading = undefined));
      return { policy: log.state, head: log.head };
    };
    const beat: Beat = { namespace, store, surroundings, calm, policy: () => (reading ??= read()) };
    return Object.fromEntries(PATROL_NAMES.map((name) => [name, PATROLS[name].create(beat)])) as Record<
      PatrolName,
      Patrol
    >;
  }
}
