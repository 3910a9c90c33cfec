import type { Registry } from 'prom-client';
import { type Clock, within } from '#clock';
import type { Limits, Logger } from '#contracts';
import type { Coordinator, Operations } from '#control';
import { type GaugeOf, type Instruments, instrumentsOf, type Labels } from '#service';
import type { Store } from '#store';
import { agentGauges } from './agent-gauges.js';
import { loneWorkflowOf } from './labels.js';
import { namespaceGauges } from './namespace-gauges.js';
import { redisGauges } from './redis-gauges.js';

/** Well within a scrape's usual ten seconds, so that the counters still arrive during an outage. */
const READING_LIMIT_MS = 2000;

export interface FleetSources {
  coordinator: Coordinator;
  store: Store;
  limits: Limits;
  clock: Clock;
  logger: Logger;
}

export type GaugeMaker = Pick<Instruments, 'gauge'>;

/** Sets some gauges of one namespace. */
export type NamespaceReader = (muster_namespace: string, operations: Operations) => Promise<void>;

/**
 * The state of the whole fleet. It is read afresh for each scrape and nothing is kept, so every replica gives the
 * same. What can't be read in time is absent, rather than 0 or old.
 */
export class FleetGauges {
  private readonly make: Instruments;
  private readonly gauges: Pick<GaugeOf<Labels>, 'reset'>[] = [];
  private readonly success;
  private readonly parked;
  private readonly setRedis;
  private readonly readers: NamespaceReader[];
  /** A slow reading outlasts its scrape. No other begins meanwhile, so they never pile up. */
  private isReading = false;

  constructor(registry: Registry) {
    this.make = instrumentsOf(registry);
    const make: GaugeMaker = {
      gauge: (name, labels, help) => {
        const gauge = this.make.gauge(name, labels, help);
        this.gauges.push(gauge);
        return gauge;
      },
    };
    this.success = make.gauge('muster_fleet_reading_success', {}, '1 if all of these gauges could be read.');
    this.parked = make.gauge('muster_parked_messages', {}, 'Messages that are parked now.');
    this.setRedis = redisGauges(make);
    this.readers = [...namespaceGauges(make), agentGauges(make), this.startCounters.bind(this)];
  }

  readFrom(sources: FleetSources): void {
    this.make.beforeScrape(() => this.refresh(sources));
  }

  private async refresh(sources: FleetSources): Promise<void> {
    for (const gauge of this.gauges) gauge.reset();
    try {
      if (this.isReading) throw new Error('The reading for an earlier scrape has not ended.');
      await within(sources.clock, READING_LIMIT_MS, this.read(sources), () => new Error('It took too long.'));
      this.success.set({}, 1);
    } catch (error) {
      sources.logger.debug({ error }, 'The fleet gauges could not all be read.');
      this.success.set({}, 0);
    }
  }

  private async read({ coordinator, store, limits }: FleetSources): Promise<void> {
    this.isReading = true;
    try {
      const namespaces = await coordinator.namespaces();
      // All settle first, or a part that was slow could set an old value in a later scrape.
      const parts = await Promise.allSettled([
        store.parked.count().then((count) => this.parked.set({}, count)),
        store.inspectServer?.().then((report) => this.setRedis(report, limits)),
        ...namespaces.flatMap((name) => {
          const operations = coordinator.in(name);
          return this.readers.map((read) => read(name, operations));
        }),
      ]);
      for (const part of parts) if (part.status === 'rejected') throw part.reason;
    } finally {
      this.isReading = false;
    }
  }

  private async startCounters(namespace: string, { vitals }: Operations): Promise<void> {
    const { Agent, Workflow, Boundary, Schedule, Subscription } = await vitals.catalog();
    const agent = [...Agent.keys()];
    // First, so that the limit on series falls on those of definitions.
    this.make.startAtZero({ muster_namespace: [namespace] });
    this.make.startAtZero({
      muster_namespace: [namespace],
      agent,
      workflow: [...Workflow.keys(), ...agent.map(loneWorkflowOf)],
      boundary: [...Boundary.keys()],
      schedule: [...Schedule.keys()],
      subscription: [...Subscription.keys()],
    });
  }
}
