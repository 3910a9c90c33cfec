import {
  type BoundaryView,
  type BreakerState,
  type Failure,
  failure,
  type GateRules,
  type Limits,
} from '#contracts';
import type { BoundaryDefinition } from '#definitions';
import { freezeKey } from './freezes.js';
import type { Policy, Trip } from './policy.js';

export interface BreakerSettings {
  failures: number;
  window: number;
  cooldownMs: number;
  probes: number;
}

/** Undefined when the agent's breaker is off. */
export function breakerSettings(
  { catalog }: Policy,
  agent: string,
  limits: Limits,
): BreakerSettings | undefined {
  const own = catalog.Agent.get(agent)?.breaker;
  if (own === false) return undefined;
  return {
    failures: own?.failures ?? limits.breakerFailures,
    window: own?.window ?? limits.breakerWindow,
    cooldownMs: own?.cooldownMs ?? limits.breakerCooldownMs,
    probes: own?.probes ?? 1,
  };
}

/** So many failures in a row, or more than half of a whole window. */
export function shouldTrip(calls: string, { failures, window }: BreakerSettings): boolean {
  const failed = calls.slice(-window).replaceAll('0', '').length;
  return calls.endsWith('1'.repeat(failures)) || failed > window / 2;
}

export function breakerState(policy: Policy, agent: string, now: number): BreakerState {
  const trip = policy.breakers.get(agent);
  if (!trip) return 'closed';
  return now < trip.untilMs ? 'open' : 'half-open';
}

/**
 * Until when a trip is fresh: through its cooldown and one more, in which a probe can renew it. A breaker
 * that gets no probe says nothing new, and must not hold for ever the agents that would give it work.
 */
export const freshUntilMs = ({ untilMs, cooldownMs }: Trip): number => untilMs + cooldownMs;

export function boundaryOf({ catalog }: Policy, agent: string): BoundaryDefinition | undefined {
  for (const boundary of catalog.Boundary.values()) if (boundary.agents.includes(agent)) return boundary;
  return undefined;
}

/** Until when enough of a boundary's breakers are freshly tripped. */
export function trippedUntilMs(policy: Policy, { agents, trips }: BoundaryDefinition): number {
  const ends = agents.flatMap((agent) => policy.breakers.get(agent) ?? []).map(freshUntilMs);
  return ends.sort((a, b) => b - a)[trips - 1] ?? 0;
}

export function boundaryState(
  policy: Policy,
  boundary: BoundaryDefinition,
  now: number,
): BoundaryView['state'] {
  const escalation = policy.escalations.get(boundary.name);
  if (escalation && 'run' in escalation) return 'escalated';
  if (escalation && now < escalation.shedUntilMs) return 'shedding';
  if (boundary.policy === 'escalate' || now >= trippedUntilMs(policy, boundary)) return 'clear';
  return boundary.policy === 'hold' ? 'holding' : 'shedding';
}

/** What keeps an agent's tasks from starting. They wait, unless they are shed or a breaker sends them to a fallback. */
export interface Barrier {
  kind: 'breaker' | 'hold' | 'shed';
  failure: Failure;
}

export function barrierFor(policy: Policy, agent: string, { now }: { now: number }): Barrier | undefined {
  const { freezes } = policy;
  if (freezes.size > 0 && (freezes.has(freezeKey('namespace')) || freezes.has(freezeKey('agent', agent))))
    return { kind: 'hold', failure: failure('frozen', `${agent} is frozen.`) };
  if (policy.worlds.reloads.has(agent))
    return { kind: 'hold', failure: failure('drift', `${agent} is reloading.`) };
  if (policy.breakers.size === 0 && policy.escalations.size === 0) return undefined;
  const breaker = breakerState(policy, agent, now);
  const boundary = boundaryOf(policy, agent);
  const state = boundary ? boundaryState(policy, boundary, now) : 'clear';
  const tripped = (kind: 'hold' | 'shed'): Barrier => ({
    kind,
    failure: failure(
      'boundary-tripped',
      `The boundary ${boundary?.name ?? ''}, which ${agent} is in, is ${state}.`,
    ),
  });
  // Probes pass, or nothing would ever show that the agent is well again. A person's word stops them too.
  const isProbing = breaker === 'half-open' && boundary?.policy !== 'escalate';
  if (state === 'shedding' && !isProbing) return tripped('shed');
  if (breaker === 'open')
    return { kind: 'breaker', failure: failure('breaker-open', `The breaker of ${agent} is open.`) };
  return state === 'clear' || isProbing ? undefined : tripped('hold');
}

export function gateRules(policy: Policy, agent: string, limits: Limits, now: number): GateRules {
  const definition = policy.catalog.Agent.get(agent);
  const breaker = breakerSettings(policy, agent, limits);
  const trip = policy.breakers.get(agent);
  // An open breaker is left to `probe`, so that the gate wakes by itself when it half-opens.
  const barrier = barrierFor(policy, agent, { now: Math.max(now, trip?.untilMs ?? 0) });
  return {
    ceiling: definition?.ceiling ?? limits.agentCeiling,
    ceilingPerKey: definition?.ceilingPerKey,
    rate: rateOf(policy, agent),
    retriesPerMinute: definition?.retriesPerMinute ?? limits.retriesPerMinute,
    isHeld: barrier !== undefined,
    probe: trip && { fromMs: trip.untilMs, everyMs: trip.cooldownMs, count: breaker?.probes ?? 1 },
    window: {
      size: Math.max(breaker?.window ?? 1, breaker?.failures ?? 1),
      fromMs: policy.windowsFromMs.get(agent) ?? 0,
    },
  };
}

function rateOf({ catalog }: Policy, agent: string): GateRules['rate'] {
  const own = catalog.Agent.get(agent)?.rate;
  const rate = typeof own === 'string' ? catalog.RateLimit.get(own) : own;
  const name = typeof own === 'string' ? `shared:${own}` : `agent:${agent}`;
  return rate && { name, tasksPerMinute: rate.tasksPerMinute, tokensPerMinute: rate.tokensPerMinute };
}
