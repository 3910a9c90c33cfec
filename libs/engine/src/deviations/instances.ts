import { type DeviationView, formatTime } from '#contracts';
import { derivedRunId, DEVIATIONS_LOG } from '../logs.js';
import { commanding, type Outgoing } from '../machine.js';
import type { Policy } from '../policy/policy.js';
import { ofDrift } from './findings.js';

/** Tells the register how an agent's instances differ now. */
export function instanceNews({ worlds, seq: policySeq }: Policy, agent: string): Outgoing {
  const { drifts = [], foundAtMs = 0 } = worlds.drifts.get(agent) ?? {};
  const deviations = drifts.map((drift): DeviationView => {
    const published = drift.published ? worlds.sources.get(drift.name) : undefined;
    return {
      id: `fleet-${derivedRunId(agent, foundAtMs, JSON.stringify(drift))}`,
      kind: 'instance-drift',
      state: 'open',
      agent,
      ...ofDrift(drift),
      beganAt: formatTime(Math.min(foundAtMs, published?.publishedAtMs ?? Infinity)),
      detectedAt: formatTime(foundAtMs),
    };
  });
  return commanding(DEVIATIONS_LOG, { type: 'note-instances', agent, policySeq, deviations });
}
