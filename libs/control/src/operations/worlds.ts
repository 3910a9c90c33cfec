import { believes, type DriftView, formatTime, type Hello, type SourceView, type Verdict } from '#contracts';
import { driftAmong, isRetired, type Policy } from '#engine';
import type { Space } from '../commit/space.js';
import { instancesOf } from '../intake/presence.js';
import { changePolicy } from './change-policy.js';

/** What an instance is to do, in answer to its hello. */
export type Summons = Pick<Verdict, 'verdict' | 'result'>;

/** What agents should believe, and what their instances do. */
export class Worlds {
  constructor(private readonly space: Space) {}

  async sources(): Promise<SourceView[]> {
    const { sources } = (await this.space.policy()).worlds;
    return [...sources].map(([name, { version, publishedAtMs }]) => ({
      name,
      version,
      publishedAt: formatTime(publishedAtMs),
    }));
  }

  async publish(source: string, version: string, actor?: string): Promise<SourceView | undefined> {
    await changePolicy(this.space, { type: 'publish-source', source, version }, actor);
    return (await this.sources()).find(({ name }) => name === source);
  }

  /** The agents whose instances have drifted, or that are reloading. */
  async drift(): Promise<DriftView[]> {
    const { drifts, reloads } = (await this.space.policy()).worlds;
    return [...new Set([...drifts.keys(), ...reloads.keys()])].map((agent) => {
      const reload = reloads.get(agent);
      return {
        agent,
        drifts: drifts.get(agent)?.drifts ?? [],
        reload: reload && {
          wanted: reload.wanted,
          since: formatTime(reload.sinceMs),
          failure: reload.failure?.message,
        },
      };
    });
  }

  retire(agent: string, build: string, isRetired: boolean, actor?: string): Promise<void> {
    return changePolicy(this.space, { type: 'retire-build', agent, build, isRetired }, actor);
  }

  /** The watchdog's order is only a hint, so the instances are read again. */
  async judge(agent: string): Promise<void> {
    const [policy, instances] = await Promise.all([this.space.policy(), instancesOf(this.space, agent)]);
    const drifts = driftAmong(policy, agent, instances, this.space.commons.surroundings.clock.now());
    await changePolicy(this.space, { type: 'note-drift', agent, drifts }, undefined);
  }

  /** For a hello that has been noted. */
  async answer({ agent, build, worldModel, reloadError, slots }: Hello): Promise<Summons | undefined> {
    const policy = await this.space.policy();
    if (isRetired(policy, agent, build)) return { verdict: 'drain' };
    if (build !== undefined && !policy.worlds.builds.get(agent)?.known.includes(build))
      await changePolicy(this.space, { type: 'note-build', agent, build }, undefined);
    const reload = policy.worlds.reloads.get(agent);
    if (!reload) return undefined;
    if (slots === 0 || believes(worldModel, reload.wanted))
      return this.confirmIfAllHaveReloaded(policy, agent);
    if (reloadError !== undefined && !reload.failure)
      await changePolicy(this.space, { type: 'fail-reload', agent, message: reloadError }, undefined);
    return { verdict: 'reload', result: { ...reload.wanted } };
  }

  private async confirmIfAllHaveReloaded(policy: Policy, agent: string): Promise<undefined> {
    const wanted = policy.worlds.reloads.get(agent)?.wanted ?? {};
    const working = (await instancesOf(this.space, agent)).filter(
      ({ build }) => !isRetired(policy, agent, build),
    );
    if (working.length > 0 && working.every(({ worldModel }) => believes(worldModel, wanted)))
      await changePolicy(this.space, { type: 'confirm-reload', agent, wanted }, undefined);
    return undefined;
  }
}
