import { agentQueue, busOf } from '#bus';
import {
  type Activity,
  type AgentView,
  type BoundaryView,
  brokerUserOf,
  type FleetStatus,
  type IncidentView,
} from '#contracts';
import type { AgentDefinition } from '#definitions';
import {
  boundaryOf,
  boundaryState,
  breakerState,
  freezeKey,
  freezesOverAgent,
  type Incidents,
  INCIDENTS_LOG,
  incidentView,
  INDEX,
  namespaceLimits,
  type Policy,
  unknownAgent,
} from '#engine';
import type { Space } from '../commit/space.js';
import { instancesOf } from '../intake/presence.js';
import { changePolicy } from './change-policy.js';

/** How a namespace's agents, breakers and boundaries stand. */
export class Fleet {
  constructor(private readonly space: Space) {}

  async agents(): Promise<AgentView[]> {
    const policy = await this.space.policy();
    return Promise.all([...policy.catalog.Agent.values()].map((agent) => this.viewOf(agent, policy)));
  }

  async agent(name: string): Promise<AgentView> {
    const policy = await this.space.policy();
    const definition = policy.catalog.Agent.get(name);
    if (!definition) throw unknownAgent(policy.catalog, name);
    return { ...(await this.viewOf(definition, policy)), broker: this.brokerOf(name) };
  }

  /** Closes the agent's breaker without waiting for a probe. */
  async resetBreaker(agent: string, actor?: string): Promise<AgentView> {
    await changePolicy(this.space, { type: 'reset-breaker', agent }, actor);
    return this.agent(agent);
  }

  async boundaries(): Promise<BoundaryView[]> {
    const policy = await this.space.policy();
    const now = this.space.commons.surroundings.clock.now();
    return [...policy.catalog.Boundary.values()].map((boundary) => ({
      name: boundary.name,
      agents: boundary.agents,
      policy: boundary.policy,
      state: boundaryState(policy, boundary, now),
      tripped: boundary.agents.filter((agent) => policy.breakers.has(agent)),
    }));
  }

  /** Newest first: the open ones, and the latest 200 that have closed. */
  incidents(): Promise<IncidentView[]> {
    return this.space.loop.execute(INCIDENTS_LOG, undefined, ({ log }) =>
      (log.state as Incidents).incidents.map(incidentView),
    );
  }

  async status(): Promise<FleetStatus> {
    const { store, commons } = this.space;
    const policy = await this.space.policy();
    const { maxOpenRuns, maxBytes } = namespaceLimits(policy, commons.surroundings.limits);
    const [totals, openRuns, reviews, parked, gates] = await Promise.all([
      store.totals(),
      store.count(INDEX.open),
      store.count(INDEX.reviews),
      commons.surroundings.store.parked.count(),
      Promise.all([...policy.catalog.Agent.keys()].map((agent) => store.gate(agent))),
    ]);
    const slots = gates.reduce((sum, { inFlight }) => sum + inFlight, 0);
    const waiting = gates.reduce((sum, gate) => sum + gate.waiting, 0);
    return {
      openRuns,
      maxOpenRuns,
      maxBytes,
      slots,
      waiting,
      reviews,
      parked,
      ...totals,
      freezes: policy.freezes.size,
      frozen: policy.freezes.has(freezeKey('namespace')),
    };
  }

  activity(): Promise<Activity> {
    return this.space.commons.tallies.read(this.space.name);
  }

  private brokerOf(agent: string): AgentView['broker'] {
    const { name, commons } = this.space;
    const urls = busOf(commons.surroundings.bus, name).logins.flatMap(({ url }) => url ?? []);
    if (urls.length === 0) return undefined;
    return { queue: agentQueue(name, agent), user: brokerUserOf(name, agent), urls };
  }

  private async viewOf(definition: AgentDefinition, policy: Policy): Promise<AgentView> {
    const { name, description, ceiling, identity } = definition;
    const { bus, clock, limits } = this.space.commons.surroundings;
    const [{ inFlight, waiting, blockedBy }, instances, queue] = await Promise.all([
      this.space.store.gate(name),
      instancesOf(this.space, name),
      busOf(bus, this.space.name).health().ok
        ? bus.inspect(agentQueue(this.space.name, name)).catch(() => undefined)
        : undefined,
    ]);
    return {
      name,
      description,
      ceiling: ceiling ?? limits.agentCeiling,
      inFlight,
      waiting,
      blockedBy,
      retiredBuilds: policy.worlds.builds.get(name)?.retired,
      breaker: breakerState(policy, name, clock.now()),
      frozen: freezesOverAgent(policy, name).length > 0 || undefined,
      boundary: boundaryOf(policy, name)?.name,
      identity: identity === true ? brokerUserOf(this.space.name, name) : identity,
      queue,
      instances,
    };
  }
}
