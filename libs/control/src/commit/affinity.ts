import { hash } from 'node:crypto';
import { agentQueue, type Message, Unroutable } from '#bus';
import { HELLO_INTERVAL_MS } from '#contracts';
import { instancesOf, noteAddressee } from '../intake/presence.js';
import type { Space } from './space.js';

const WARNING_GAP_MS = 60_000;

/** `later` leaves the task in the outbox, and `shared` leaves it to the agent's own queue. */
export type Routing = 'sent' | 'later' | 'shared';

/**
 * Sends the tasks that have one affinity key to one instance, through that instance's own queue.
 *
 * The store says who holds a key, so all coordinators agree, and an instance that joins takes none from the others.
 * A key moves only once its holder is no longer present. A missing queue is not enough: that is also what a
 * reconnect looks like.
 */
export class Affinity {
  /** By agent: since when its queue has had consumers, though no instance offers affinity. */
  private readonly unofferedSinceMs = new Map<string, number>();
  private readonly warnedAtMs = new Map<string, number>();

  constructor(private readonly space: Space) {}

  async send(agent: string, key: string, message: Message): Promise<Routing> {
    const { bus } = this.space.commons.surroundings;
    const instance = await this.holderOf(agent, key);
    if (instance === undefined) return this.withoutOffer(agent);
    this.unofferedSinceMs.delete(agent);
    try {
      await bus.publishTask({ namespace: this.space.name, agent, instance }, message);
    } catch (error) {
      if (!(error instanceof Unroutable)) throw error;
      this.warn(
        agent,
        'A task waits for the instance that holds its affinity key to return, or to be missed.',
      );
      return 'later';
    }
    await noteAddressee(this.space, agent, instance);
    return 'sent';
  }

  private async holderOf(agent: string, key: string): Promise<string | undefined> {
    const { space } = this;
    const { store, limits, keys } = space.commons.surroundings;
    const instances = await instancesOf(space, agent);
    const offers = instances.filter(({ affinity }) => affinity).map(({ instance }) => instance);
    const candidate = offers[spread(key) % offers.length];
    if (candidate === undefined) return undefined;

    const bind = (replacing?: string): Promise<string> =>
      store.bind(
        `${space.name}:${agent}:${keys.pseudonymOf(key)}`,
        candidate,
        limits.affinityIdleMs,
        replacing,
      );
    const holder = await bind();
    return offers.includes(holder) || (await this.mayLive(agent, holder)) ? holder : bind(holder);
  }

  private async mayLive(agent: string, holder: string): Promise<boolean> {
    // After an outage everybody looks absent, until each has had the time to say hello.
    if (this.space.commons.calm.durationMs < HELLO_INTERVAL_MS) return true;
    // Read again: it may have joined, and been given the key, since the first look.
    const instances = await instancesOf(this.space, agent);
    return instances.some(({ instance, affinity }) => instance === holder && affinity !== undefined);
  }

  /** With no consumer the task waits, as any would. Consumers that know nothing of affinity get it all the same. */
  private async withoutOffer(agent: string): Promise<Routing> {
    const { clock } = this.space.commons.surroundings;
    if (!(await this.isServed(agent))) {
      this.unofferedSinceMs.delete(agent);
      this.warn(agent, 'A task with an affinity waits for an instance.');
      return 'later';
    }
    // One that has only just come has yet to make its offer.
    const sinceMs = this.unofferedSinceMs.get(agent) ?? clock.now();
    this.unofferedSinceMs.set(agent, sinceMs);
    if (clock.now() - sinceMs < HELLO_INTERVAL_MS) return 'later';
    this.warn(agent, 'No instance offers affinity, so tasks that have one go to any instance.');
    return 'shared';
  }

  /** An instance whose slots are all busy may have canceled its consumer. One that is about to make its offer is waited for. */
  private async isServed(agent: string): Promise<boolean> {
    const { space } = this;
    const queue = await space.commons.surroundings.bus.inspect(agentQueue(space.name, agent));
    if (queue?.consumers) return true;
    return (await instancesOf(space, agent)).some(({ affinity }) => affinity === undefined);
  }

  private warn(agent: string, message: string): void {
    const { clock, logger } = this.space.commons.surroundings;
    const subject = `${agent} ${message}`;
    if (clock.now() - (this.warnedAtMs.get(subject) ?? -Infinity) < WARNING_GAP_MS) return;
    this.warnedAtMs.set(subject, clock.now());
    logger.warn({ namespace: this.space.name, agent }, message);
  }
}

const spread = (key: string): number => hash('sha1', key, 'buffer').readUInt32BE();
