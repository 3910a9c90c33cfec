import { believes, Refusal, worldModelOf } from '#contracts';
import type { Command } from '../commands.js';
import { unknownAgent } from '../kernel/plan.js';
import type { Context } from '../machine.js';
import { changeBuilds } from './builds.js';
import { isNoted } from './fleet-drift.js';
import { type Policy, webhooksFor } from './policy.js';
import { failingReload, followingSource, requestReload } from './reloads.js';
import type { WorldCommand, WorldFact } from './worlds.js';

const MAX_SOURCES = 1000;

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
      : [
          { type: 'source-published', data: { source, version } },
          ...followingSource(policy, source, version),
        ];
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
      return reload && !reload.failure ? [failingReload(agent, reload, command.message, context)] : [];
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
