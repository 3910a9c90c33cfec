import { believes, type InstanceDrift, type Json, Refusal, type WorldModel, worldModelOf } from '#contracts';
import type { Command, RunReport } from '../commands.js';
import { unknownAgent } from '../kernel/plan.js';
import { derivedRunId } from '../logs.js';
import type { Context, Event, FactsOf, Outgoing } from '../machine.js';
import type { PolicyFact } from './events.js';
import { isNoted } from './fleet-drift.js';
import { impose } from './freezes.js';
import { type Policy, webhooksFor } from './policy.js';
import { question } from './questions.js';

const MAX_SOURCES = 1000;
const BUILDS_REMEMBERED = 32;
const ABOUT_RELOAD = 'reload:';

/** An agent that is paused until all its instances believe what is wanted. */
export interface Reload {
  wanted: WorldModel;
  sinceMs: number;
  untilMs: number;
  /** Once it has failed: why, and the run in which a person is asked. */
  failure?: { message: string; question: string };
}

export interface Builds {
  /** Oldest first. */
  known: string[];
  retired: string[];
  /** Until then its builds may differ, from each other and from other agents. */
  graceUntilMs: number;
}

/** What agents should believe, and what is being done about those that don't. */
export interface Worlds {
  sources: ReadonlyMap<string, { version: string; publishedAtMs: number }>;
  reloads: ReadonlyMap<string, Reload>;
  builds: ReadonlyMap<string, Builds>;
  /** By agent, as the watchdog last found them. */
  drifts: ReadonlyMap<string, { drifts: InstanceDrift[]; foundAtMs: number }>;
}

export type WorldCommand =
  | { type: 'publish-source'; source: string; version: string }
  | { type: 'request-reload'; agent: string; wanted: WorldModel }
  /** Every instance has said that it believes this. It counts only if that is still what is wanted. */
  | { type: 'confirm-reload'; agent: string; wanted: WorldModel }
  | { type: 'fail-reload'; agent: string; message: string }
  | { type: 'note-drift'; agent: string; drifts: InstanceDrift[] }
  | { type: 'note-build'; agent: string; build: string }
  | { type: 'retire-build'; agent: string; build: string; isRetired: boolean };

export type WorldFact = FactsOf<{
  'source-published': { source: string; version: string };
  'reload-requested': { agent: string; reload: Reload };
  'reload-failed': { agent: string; reload: Reload };
  'reload-ended': {
    agent: string;
    how: 'confirmed' | 'approved' | 'frozen';
    sinceMs: number /** One that is now moot. */;
    question?: string | undefined;
  };
  'instances-drifted': {
    agent: string;
    drifts: InstanceDrift[];
    sinceMs: number;
    webhooks: string[] | undefined;
  };
  'instances-agreed': { agent: string };
  'builds-changed': { agent: string; builds: Builds };
}>;

export const isInGrace = ({ worlds }: Policy, agent: string, now: number): boolean =>
  (worlds.builds.get(agent)?.graceUntilMs ?? 0) > now;

export const isRetired = ({ worlds }: Policy, agent: string, build: string | undefined): boolean =>
  build !== undefined && worlds.builds.get(agent)?.retired.includes(build) === true;

export function worldFacts(
  policy: Policy,
  command: Extract<Command, WorldCommand>,
  context: Context,
): WorldFact[] | Refusal {
  const { sources, reloads } = policy.worlds;
  if (command.type === 'publish-source') {
    const { source, version } = command;
    if (!sources.has(source) && sources.size >= MAX_SOURCES)
      return new Refusal('limit-exceeded', `A namespace has at most ${MAX_SOURCES} sources.`);
    return sources.get(source)?.version === version
      ? []
      : [{ type: 'source-published', data: { source, version } }, ...rewanted(policy, source, version)];
  }
  const { agent } = command;
  const reload = reloads.get(agent);
  if (!policy.catalog.Agent.has(agent)) return unknownAgent(policy.catalog, agent);
  switch (command.type) {
    case 'request-reload':
      return requestReload(policy, agent, command.wanted, context);
    case 'confirm-reload':
      return reload && believes(command.wanted, reload.wanted)
        ? [
            {
              type: 'reload-ended',
              data: { agent, how: 'confirmed', sinceMs: reload.sinceMs, question: reload.failure?.question },
            },
          ]
        : [];
    case 'fail-reload':
      return reload && !reload.failure ? [failing(agent, reload, command.message, context)] : [];
    case 'note-drift':
      return isNoted(policy, agent, command.drifts) ? [] : noteDrift(policy, command, context);
    case 'note-build':
    case 'retire-build':
      return changeBuilds(policy, command, context);
  }
}

function noteDrift(
  policy: Policy,
  { agent, drifts }: Extract<WorldCommand, { type: 'note-drift' }>,
  context: Context,
): WorldFact[] {
  if (drifts.length === 0) return [{ type: 'instances-agreed', data: { agent } }];
  const publishedAtMs = drifts.flatMap(({ name, published }) =>
    published ? (policy.worlds.sources.get(name)?.publishedAtMs ?? []) : [],
  );
  const data = {
    agent,
    drifts,
    sinceMs: Math.min(context.now, ...publishedAtMs),
    webhooks: webhooksFor(policy, 'drift-detected'),
  };
  const wanted = worldModelOf(drifts.map(({ of, name, current }) => ({ of, name, version: current })));
  const reloads = policy.catalog.Agent.get(agent)?.onDrift === 'reload';
  return [
    { type: 'instances-drifted', data },
    ...(reloads ? requestReload(policy, agent, wanted, context) : []),
  ];
}

export function driftAlert({ worlds }: Policy, agent: string, webhook: string): Outgoing | undefined {
  const found = worlds.drifts.get(agent);
  const data = { agent, drifts: found?.drifts.map((drift) => ({ ...drift })) ?? [] };
  return found && { type: 'webhook', webhook, event: 'drift-detected', atMs: found.foundAtMs, data };
}

/** A reload must not wait for a version that is no longer current. */
const rewanted = ({ worlds }: Policy, source: string, version: string): WorldFact[] =>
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

function requestReload(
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

const failing = (agent: string, reload: Reload, message: string, { hlc }: Context): WorldFact => ({
  type: 'reload-failed',
  data: {
    agent,
    reload: { ...reload, failure: { message, question: derivedRunId(ABOUT_RELOAD, agent, hlc) } },
  },
});

function changeBuilds(
  { worlds, catalog }: Policy,
  command: Extract<WorldCommand, { build: string }>,
  { now, limits }: Context,
): WorldFact[] {
  const { agent, build } = command;
  const before = worlds.builds.get(agent) ?? { known: [], retired: [], graceUntilMs: 0 };
  const changed = (more: Partial<Builds>): WorldFact[] => [
    { type: 'builds-changed', data: { agent, builds: { ...before, ...more } } },
  ];
  if (command.type === 'retire-build') {
    const others = before.retired.filter((one) => one !== build);
    if (before.retired.includes(build) === command.isRetired) return [];
    return changed({ retired: command.isRetired ? [...others, build].slice(-BUILDS_REMEMBERED) : others });
  }
  if (before.known.includes(build)) return [];
  // An agent's first build replaces nothing.
  const graceMs =
    before.known.length === 0 ? 0 : (catalog.Agent.get(agent)?.rolloutGraceMs ?? limits.rolloutGraceMs);
  return changed({ known: [...before.known, build].slice(-BUILDS_REMEMBERED), graceUntilMs: now + graceMs });
}

export const overdueReloads = ({ worlds }: Policy, context: Context): WorldFact[] =>
  [...worlds.reloads]
    .filter(([, { failure, untilMs }]) => !failure && untilMs <= context.now)
    .map(([agent, reload]) =>
      failing(agent, reload, 'Its instances did not confirm the new version in time.', context),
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

export function evolveWorlds(worlds: Worlds, { type, data, at }: Event<WorldFact>): Worlds {
  switch (type) {
    case 'source-published':
      return {
        ...worlds,
        sources: new Map(worlds.sources).set(data.source, { version: data.version, publishedAtMs: at }),
      };
    case 'reload-requested':
    case 'reload-failed':
      return { ...worlds, reloads: new Map(worlds.reloads).set(data.agent, data.reload) };
    case 'reload-ended':
      return { ...worlds, reloads: new Map([...worlds.reloads].filter(([agent]) => agent !== data.agent)) };
    case 'instances-drifted':
      return {
        ...worlds,
        drifts: new Map(worlds.drifts).set(data.agent, { drifts: data.drifts, foundAtMs: at }),
      };
    case 'instances-agreed':
      return { ...worlds, drifts: new Map([...worlds.drifts].filter(([agent]) => agent !== data.agent)) };
    case 'builds-changed':
      return { ...worlds, builds: new Map(worlds.builds).set(data.agent, data.builds) };
  }
}

export type StoredWorlds = {
  [Key in keyof Worlds]: Worlds[Key] extends ReadonlyMap<string, infer Value> ? [string, Value][] : never;
};

export const storedWorlds = ({ sources, reloads, builds, drifts }: Worlds): StoredWorlds => ({
  sources: [...sources],
  reloads: [...reloads],
  builds: [...builds],
  drifts: [...drifts],
});

export const restoredWorlds = ({ sources, reloads, builds, drifts }: StoredWorlds): Worlds => ({
  sources: new Map(sources),
  reloads: new Map(reloads),
  builds: new Map(builds),
  drifts: new Map(drifts),
});
