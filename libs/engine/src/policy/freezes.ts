import { type FreezeScope, Refusal } from '#contracts';
import type { CommandOf } from '../commands.js';
import { unknownAgent } from '../kernel/plan.js';
import type { Context } from '../machine.js';
import type { PolicyFact } from './events.js';
import type { Policy } from './policy.js';

/** Freezes of every scope stand in the policy, which guards each commit: so one takes hold everywhere at once. */
export interface Freeze {
  /** The `seq` of the event that imposed it. */
  id: number;
  scope: FreezeScope;
  /** A run's id, or an agent's name. Empty for the namespace. */
  target: string;
  reason: string;
  by?: string | undefined;
  sinceMs: number;
  expiresAtMs: number;
  /** Whether running attempts are stopped too. */
  interrupts: boolean;
}

export const freezeKey = (scope: FreezeScope, target = ''): string => `${scope}:${target}`;

/** A repeat changes nothing, unless it adds the interruption. */
export function impose(
  policy: Policy,
  command: CommandOf<'freeze'>,
  { now, actor, limits }: Context,
): PolicyFact[] | Refusal {
  const { scope, target, reason, ttlMs = limits.freezeTtlMs, interrupts = false } = command;
  const standing = policy.freezes.get(freezeKey(scope, target));
  if (!/\S/.test(reason)) return new Refusal('reason-required', 'A reason is required to freeze.');
  if (scope === 'agent' && !policy.catalog.Agent.has(target)) return unknownAgent(policy.catalog, target);
  if (standing)
    return interrupts && !standing.interrupts
      ? [{ type: 'freeze-imposed', data: { ...standing, id: policy.seq + 1, interrupts } }]
      : [];
  if (scope === 'run' && policy.freezes.size >= limits.maxFreezes)
    return new Refusal(
      'limit-exceeded',
      `There are ${limits.maxFreezes} freezes, which is the limit. Freeze an agent or the namespace.`,
    );
  const data = {
    id: policy.seq + 1,
    scope,
    target,
    reason,
    by: actor,
    sinceMs: now,
    expiresAtMs: now + ttlMs,
    interrupts,
  };
  return [{ type: 'freeze-imposed', data }];
}

export function lift(policy: Policy, { scope, target, reason }: CommandOf<'resume'>): PolicyFact[] | Refusal {
  if (!/\S/.test(reason)) return new Refusal('reason-required', 'A reason is required to resume.');
  return policy.freezes.has(freezeKey(scope, target))
    ? [{ type: 'freeze-lifted', data: { scope, target, reason } }]
    : [];
}
