import type { Stamp } from '#clock';
import { type Effect, formatTime, type FreezeScope, type FreezeView, isWritten, Refusal } from '#contracts';
import type { CommandOf } from '../commands.js';
import { unknownAgent } from '../kernel/plan.js';
import { freezeLog } from '../logs.js';
import type { Context, Outgoing } from '../machine.js';
import type { PolicyFact } from './events.js';
import type { Policy } from './policy.js';

/** Freezes of every scope stand in the policy, which guards each commit: so one takes hold everywhere at once. */
export interface Freeze {
  /** The `seq` of the event that imposed it. */
  id: number;
  /** That event's stamp: the moment that its evidence shows. */
  hlc: Stamp;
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

export const isStanding = ({ freezes }: Policy, { id, scope, target }: Freeze): boolean =>
  freezes.get(freezeKey(scope, target))?.id === id;

export const freezesOverAgent = ({ freezes }: Policy, agent: string): Freeze[] =>
  [freezeKey('namespace'), freezeKey('agent', agent)].flatMap((key) => freezes.get(key) ?? []);

export const freezeView = (freeze: Freeze): FreezeView => ({
  id: freeze.id,
  scope: freeze.scope,
  target: freeze.target || undefined,
  reason: freeze.reason,
  by: freeze.by,
  since: formatTime(freeze.sinceMs),
  expiresAt: formatTime(freeze.expiresAtMs),
  interrupt: freeze.interrupts,
});

/** A repeat changes nothing. One that adds the interruption takes the other's place, and has evidence of its own. */
export function impose(
  policy: Policy,
  command: CommandOf<'freeze'>,
  context: Context,
): PolicyFact[] | Refusal {
  const { now, hlc, actor: by, limits } = context;
  const { scope, target, reason, ttlMs = limits.freezeTtlMs, interrupts = false } = command;
  const standing = policy.freezes.get(freezeKey(scope, target));
  if (!isWritten(reason)) return new Refusal('reason-required', 'A reason is required to freeze.');
  if (standing && (standing.interrupts || !interrupts)) return [];
  const refusal = standing ? undefined : refusalToFreeze(policy, command, context);
  if (refusal) return refusal;
  const { sinceMs = now, expiresAtMs = now + ttlMs } = standing ?? {};
  const freeze = { id: policy.seq + 1, hlc, scope, target, reason, by, sinceMs, expiresAtMs, interrupts };
  return [{ type: 'freeze-imposed', data: { ...freeze, replaces: standing?.id } }];
}

function refusalToFreeze(
  { seq, catalog, freezes }: Policy,
  { scope, target }: CommandOf<'freeze'>,
  { namespace, limits }: Context,
): Refusal | undefined {
  if (scope === 'agent' && !catalog.Agent.has(target)) return unknownAgent(catalog, target);
  // In an emergency, a mistyped name must not look like a success.
  if (seq === 0) return new Refusal('not-found', `Nothing has been applied to the namespace ${namespace}.`);
  if (scope !== 'run' || freezes.size < limits.maxFreezes) return undefined;
  return new Refusal(
    'limit-exceeded',
    `There are ${limits.maxFreezes} freezes, which is the limit. Freeze an agent or the namespace.`,
  );
}

/** With an `id`, only that freeze is lifted, and no later one. */
export function lift(policy: Policy, command: CommandOf<'resume'>): PolicyFact[] | Refusal {
  const { scope, target, reason } = command;
  if (!isWritten(reason)) return new Refusal('reason-required', 'A reason is required to resume.');
  const standing = policy.freezes.get(freezeKey(scope, target));
  if (!standing)
    return scope === 'agent' && !policy.catalog.Agent.has(target) ? unknownAgent(policy.catalog, target) : [];
  const { id, sinceMs } = standing;
  return id === (command.id ?? id)
    ? [{ type: 'freeze-lifted', data: { id, scope, target, reason, sinceMs } }]
    : [];
}

export const forgetSealed = ({ unsealed }: Policy, { id }: CommandOf<'freeze-sealed'>): PolicyFact[] =>
  unsealed.has(String(id)) ? [{ type: 'freeze-sealed', data: { id } }] : [];

/** What the policy sends when a freeze is imposed or lifted. */
export function freezeMessages(
  { type, data }: Extract<PolicyFact, { type: 'freeze-imposed' | 'freeze-lifted' }>,
  seq: number,
): Effect[] {
  const send = (kind: string, name: string | number): Effect => ({
    type: 'send',
    key: `${kind}:${name}:${seq}`,
  });
  const ended = type === 'freeze-lifted' ? data.id : data.replaces;
  return [
    ...(data.scope === 'run' ? [send(type === 'freeze-imposed' ? 'hold' : 'tell', data.target)] : []),
    ...(type === 'freeze-imposed' ? [send('seal', data.id)] : []),
    ...(ended === undefined ? [] : [send('tell', freezeLog(ended))]),
  ];
}

export function sealing({ unsealed }: Policy, id: string): Outgoing | undefined {
  const freeze = unsealed.get(id);
  return freeze && { type: 'seal', freeze };
}

/** A run that takes its freeze lifts it when it closes. One that has closed already, or is gone, must not leave it behind. */
export function holding({ freezes }: Policy, run: string): Outgoing | undefined {
  const freeze = freezes.get(freezeKey('run', run));
  if (!freeze) return undefined;
  return {
    type: 'command',
    log: run,
    command: { type: 'follow-freeze' },
    ifRefused: ({ message }) => ({
      type: 'resume',
      scope: 'run',
      target: run,
      reason: message,
      id: freeze.id,
    }),
  };
}
