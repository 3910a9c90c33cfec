import { beliefsIn, type InstanceDrift, type InstanceView, isOlderVersion } from '#contracts';
import type { Outgoing } from '../machine.js';
import { isInGrace, isRetired } from './builds.js';
import type { Policy } from './policy.js';

const MAX_DRIFTS = 100;

export type Believer = Pick<InstanceView, 'build' | 'worldModel'>;

/** How an agent's instances differ from what is published, and from each other. Always in the same order. */
export function driftAmong(
  policy: Policy,
  agent: string,
  instances: Believer[],
  now: number,
): InstanceDrift[] {
  const beliefs = instances
    .filter(({ build }) => !isRetired(policy, agent, build))
    .flatMap(({ worldModel = {}, build }) => beliefsIn(worldModel).map((belief) => ({ ...belief, build })));
  // During a rollout, an instance is compared only with those of its own build.
  const peersOf = ({ of, name, build }: (typeof beliefs)[number]): string =>
    JSON.stringify([of, name, isInGrace(policy, agent, now) ? build : null]);
  const newest = new Map<string, string>();
  for (const belief of beliefs) {
    const known = newest.get(peersOf(belief));
    if (known === undefined || isOlderVersion(known, belief.version))
      newest.set(peersOf(belief), belief.version);
  }
  const drifts = beliefs.flatMap((belief): [string, InstanceDrift][] => {
    const { of, name, version: believed } = belief;
    const published = of === 'source' ? policy.worlds.sources.get(name)?.version : undefined;
    const current = published ?? newest.get(peersOf(belief)) ?? believed;
    const drift = { of, name, believed, current, published: published !== undefined };
    return current === believed ? [] : [[JSON.stringify(drift), drift]];
  });
  return [...new Map(drifts)]
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .slice(0, MAX_DRIFTS)
    .map(([, drift]) => drift);
}

export const isNoted = ({ worlds }: Policy, agent: string, drifts: InstanceDrift[]): boolean =>
  JSON.stringify(worlds.drifts.get(agent)?.drifts ?? []) === JSON.stringify(drifts);

export function driftAlert({ worlds }: Policy, agent: string, webhook: string): Outgoing | undefined {
  const found = worlds.drifts.get(agent);
  const data = { agent, drifts: found?.drifts.map((drift) => ({ ...drift })) ?? [] };
  return found && { type: 'webhook', webhook, event: 'drift-detected', atMs: found.foundAtMs, data };
}
