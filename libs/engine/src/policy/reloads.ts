import { believes, type Json, Refusal, type WorldModel } from '#contracts';
import type { RunReport } from '../commands.js';
import { derivedRunId } from '../logs.js';
import type { Context, Outgoing } from '../machine.js';
import type { PolicyFact } from './events.js';
import { impose } from './freezes.js';
import type { Policy } from './policy.js';
import { question } from './questions.js';
import type { Reload, WorldFact } from './worlds.js';

const ABOUT_RELOAD = 'reload:';

export function requestReload(
  { worlds }: Policy,
  agent: string,
  asked: WorldModel,
  { now, limits }: Context,
): WorldFact[] {
  const standing = worlds.reloads.get(agent);
  const current = Object.entries(asked.sources ?? {}).map(
    ([name, version]) => [name, worlds.sources.get(name)?.version ?? version] as const,
  );
  const wanted = {
    rules: asked.rules ?? standing?.wanted.rules,
    sources: { ...standing?.wanted.sources, ...Object.fromEntries(current) },
  };
  if (standing && believes(standing.wanted, wanted)) return [];
  return [
    {
      type: 'reload-requested',
      data: { agent, reload: { sinceMs: now, untilMs: now + limits.reloadTimeoutMs, ...standing, wanted } },
    },
  ];
}

/** A reload must not wait for a version that is no longer current. */
export const followingSource = ({ worlds }: Policy, source: string, version: string): WorldFact[] =>
  [...worlds.reloads]
    .filter(([, { wanted }]) => Object.hasOwn(wanted.sources ?? {}, source))
    .map(([agent, reload]) => ({
      type: 'reload-requested',
      data: {
        agent,
        reload: {
          ...reload,
          wanted: { ...reload.wanted, sources: { ...reload.wanted.sources, [source]: version } },
        },
      },
    }));

export const failingReload = (
  agent: string,
  reload: Reload,
  message: string,
  { hlc }: Context,
): WorldFact => ({
  type: 'reload-failed',
  data: {
    agent,
    reload: { ...reload, failure: { message, question: derivedRunId(ABOUT_RELOAD, agent, hlc) } },
  },
});

export const overdueReloads = ({ worlds }: Policy, context: Context): WorldFact[] =>
  [...worlds.reloads]
    .filter(([, { failure, untilMs }]) => !failure && untilMs <= context.now)
    .map(([agent, reload]) =>
      failingReload(agent, reload, 'Its instances did not confirm the new version in time.', context),
    );

export const reloadDeadlines = ({ worlds }: Policy): number[] =>
  [...worlds.reloads.values()].flatMap(({ failure, untilMs }) => (failure ? [] : [untilMs]));

export function reloadQuestion({ worlds }: Policy, agent: string): Outgoing | undefined {
  const { wanted, failure } = worlds.reloads.get(agent) ?? {};
  return (
    failure &&
    question('reload-failed', failure.question, ABOUT_RELOAD + agent, {
      agent,
      wanted,
      message: failure.message,
    } as unknown as Json)
  );
}

/** Approval lets the agent work as it is. Any other end leaves it frozen, until a person resumes it. */
export function hearAboutReload(
  policy: Policy,
  { node, run, outcome }: RunReport,
  context: Context,
): PolicyFact[] {
  const agent = node.slice(ABOUT_RELOAD.length);
  const reload = node.startsWith(ABOUT_RELOAD) ? policy.worlds.reloads.get(agent) : undefined;
  if (!outcome || reload?.failure?.question !== run) return [];
  const ended = (how: 'approved' | 'frozen'): WorldFact => ({
    type: 'reload-ended',
    data: { agent, how, sinceMs: reload.sinceMs },
  });
  if (outcome.state === 'completed') return [ended('approved')];
  const frozen = impose(
    policy,
    { type: 'freeze', scope: 'agent', target: agent, reason: `Its reload failed. ${reload.failure.message}` },
    context,
  );
  return [...(frozen instanceof Refusal ? [] : frozen), ended('frozen')];
}
