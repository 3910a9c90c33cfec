import { Gauge, type Registry } from 'prom-client';
import { type Clock, within } from '#clock';
import type { AgentView, BreakerState, FleetStatus, Logger } from '#contracts';
import type { Coordinator } from '#control';
import type { Store } from '#store';

/** Well within a scrape's usual ten seconds, so that the counters still arrive during an outage. */
const READING_LIMIT_MS = 2000;
const BREAKER_STATES: BreakerState[] = ['closed', 'open', 'half-open'];

const GAUGES = {
  muster_open_runs: [['namespace'], 'Open runs that count against the ceiling.'],
  muster_open_runs_ceiling: [['namespace'], 'How many runs may be open.'],
  muster_namespace_bytes: [['namespace'], "The size of the namespace's logs."],
  muster_namespace_budget_bytes: [['namespace'], 'The size past which new runs are refused.'],
  muster_open_reviews: [['namespace'], 'Reviews that wait for a person.'],
  muster_open_incidents: [['namespace'], 'Incidents that have not closed.'],
  muster_open_deviations: [['namespace'], 'Deviations that have not been corrected.'],
  muster_dropped_deviations: [['namespace'], 'Open deviations for which the register has had no room.'],
  muster_standing_freezes: [['namespace'], 'Freezes that stand, of any scope.'],
  muster_timers: [['namespace'], 'Timers that are pending.'],
  muster_leases: [['namespace'], 'Leases that are held.'],
  muster_outbox_messages: [['namespace'], 'Messages that are committed and not yet known to be sent.'],
  muster_agent_tasks_in_flight: [['namespace', 'agent'], 'Tasks that hold a slot.'],
  muster_agent_tasks_waiting: [['namespace', 'agent'], 'Tasks that wait at the gate.'],
  muster_agent_ceiling: [['namespace', 'agent'], 'How many tasks may be in flight.'],
  muster_agent_consumers: [['namespace', 'agent'], "Consumers of the agent's queue."],
  muster_agent_breaker_state: [
    ['namespace', 'agent', 'state'],
    "1 for the breaker's state, 0 for the others.",
  ],
  muster_boundary_tripped: [['namespace', 'boundary'], '1 while the boundary holds, sheds or is escalated.'],
  muster_parked_messages: [[], 'Messages that are parked now.'],
  muster_fleet_reading_success: [[], "1 if all of this scrape's fleet gauges could be read."],
} as const;

type Name = keyof typeof GAUGES;

const STATUS_GAUGES = [
  ['muster_open_runs', 'openRuns'],
  ['muster_open_runs_ceiling', 'maxOpenRuns'],
  ['muster_namespace_bytes', 'bytes'],
  ['muster_namespace_budget_bytes', 'maxBytes'],
  ['muster_open_reviews', 'reviews'],
  ['muster_standing_freezes', 'freezes'],
  ['muster_timers', 'timers'],
  ['muster_leases', 'leases'],
  ['muster_outbox_messages', 'outbox'],
] as const satisfies [Name, keyof FleetStatus][];

interface Sources {
  coordinator: Coordinator;
  store: Store;
  clock: Clock;
  logger: Logger;
}

/** The state of the whole fleet, read when scraped. What can't be read in time is absent, rather than 0 or old. */
export class FleetGauges {
  private readonly gauges = new Map<string, Gauge>();
  private scrape: Promise<void> | undefined;
  /** It outlasts its scrape when it is slow. The next scrape then joins it, so readings never pile up. */
  private reading: Promise<void> | undefined;

  constructor(
    registry: Registry,
    private readonly sources: Sources,
  ) {
    const collect = (): Promise<void> =>
      (this.scrape ??= this.refresh().finally(() => (this.scrape = undefined)));
    for (const [name, [labelNames, help]] of Object.entries(GAUGES)) {
      this.gauges.set(name, new Gauge<string>({ name, help, labelNames, collect, registers: [registry] }));
    }
  }

  private async refresh(): Promise<void> {
    const { clock, logger } = this.sources;
    this.reading ??= this.read().finally(() => (this.reading = undefined));
    try {
      await within(clock, READING_LIMIT_MS, this.reading, () => new Error('It took too long.'));
      this.set('muster_fleet_reading_success', {}, 1);
    } catch (error) {
      logger.debug({ error }, 'The fleet gauges could not all be read.');
      this.set('muster_fleet_reading_success', {}, 0);
    }
  }

  private async read(): Promise<void> {
    const { coordinator, store } = this.sources;
    for (const gauge of this.gauges.values()) {
      gauge.reset();
      // A reset leaves a gauge with no labels at 0.
      gauge.remove({});
    }
    const [namespaces, parked] = await Promise.all([coordinator.namespaces(), store.parked.count()]);
    this.set('muster_parked_messages', {}, parked);
    await Promise.all(namespaces.flatMap((namespace) => this.readNamespace(namespace)));
  }

  private readNamespace(namespace: string): Promise<void>[] {
    const { fleet, deviations } = this.sources.coordinator.in(namespace);
    return [
      fleet.status().then((status) => {
        for (const [name, field] of STATUS_GAUGES) this.set(name, { namespace }, status[field]);
      }),
      fleet.agents().then((agents) => agents.forEach((agent) => this.setAgent(namespace, agent))),
      fleet.boundaries().then((boundaries) => {
        for (const { name: boundary, state } of boundaries) {
          this.set('muster_boundary_tripped', { namespace, boundary }, Number(state !== 'clear'));
        }
      }),
      deviations.counts().then(({ open, dropped }) => {
        this.set('muster_open_deviations', { namespace }, open);
        this.set('muster_dropped_deviations', { namespace }, dropped);
      }),
      fleet.incidents().then((incidents) => {
        this.set(
          'muster_open_incidents',
          { namespace },
          incidents.filter(({ state }) => state === 'open').length,
        );
      }),
    ];
  }

  private setAgent(
    namespace: string,
    { name: agent, inFlight, waiting, ceiling, queue, breaker }: AgentView,
  ): void {
    this.set('muster_agent_tasks_in_flight', { namespace, agent }, inFlight);
    this.set('muster_agent_tasks_waiting', { namespace, agent }, waiting);
    this.set('muster_agent_ceiling', { namespace, agent }, ceiling);
    if (queue) this.set('muster_agent_consumers', { namespace, agent }, queue.consumers);
    for (const state of BREAKER_STATES) {
      this.set('muster_agent_breaker_state', { namespace, agent, state }, Number(state === breaker));
    }
  }

  private set<N extends Name>(
    name: N,
    labels: Record<(typeof GAUGES)[N][0][number], string>,
    value: number,
  ): void {
    this.gauges.get(name)?.set(labels, value);
  }
}
