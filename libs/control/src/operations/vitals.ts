import type { Catalog } from '#definitions';
import { barrierFor, gateRules, INDEX } from '#engine';
import type { DueQueue } from '#store';
import type { Space } from '../commit/space.js';

export interface AgentLoad {
  agent: string;
  /** Tasks that an instance has begun. */
  running: number;
  /** Tasks that would begin now if there were instances enough. */
  backlog: number;
}

/** Readings of a namespace that only its metrics want. */
export class Vitals {
  constructor(private readonly space: Space) {}

  async catalog(): Promise<Catalog> {
    return (await this.space.policy()).catalog;
  }

  async loads(): Promise<AgentLoad[]> {
    const policy = await this.space.policy();
    const { clock, limits } = this.space.commons.surroundings;
    const now = clock.now();
    const loadOf = async (agent: string): Promise<AgentLoad> => {
      const { inFlight, unbegun, waiting, blockedBy } = await this.space.store.gate(agent);
      const running = inFlight - unbegun;
      // Behind a barrier, even a task that is in the queue would not be cleared to start.
      if (barrierFor(policy, agent, { now })) return { agent, running, backlog: 0 };
      const room = Math.max(0, gateRules(policy, agent, limits, now).ceiling - inFlight);
      return { agent, running, backlog: unbegun + (blockedBy === 'capacity' ? Math.min(waiting, room) : 0) };
    };
    return Promise.all([...policy.catalog.Agent.keys()].map(loadOf));
  }

  async overdueMs(queue: DueQueue): Promise<number> {
    return this.since(await this.space.store.firstDue(queue));
  }

  async oldestReviewAgeMs(): Promise<number> {
    const [oldest] = await this.space.store.range(INDEX.reviews, { order: 'ascending', limit: 1 });
    return this.since(oldest?.score);
  }

  /** Nothing, where there is no archive. */
  async unarchived(): Promise<{ waiting: number; setAside: number } | undefined> {
    if (!this.space.commons.surroundings.archive) return undefined;
    const [waiting = 0, setAside = 0] = await this.space.store.counts([INDEX.unarchived, INDEX.setAside]);
    return { waiting, setAside };
  }

  private since(atMs = Infinity): number {
    return Math.max(0, this.space.commons.surroundings.clock.now() - atMs);
  }
}
