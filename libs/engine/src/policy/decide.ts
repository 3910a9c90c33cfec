import { type Applied, canonicalJson, didYouMean, type Json, Payload, quoted, Refusal } from '#contracts';
import {
  type Catalog,
  checkDefinitions,
  type Definition,
  definitionsOf,
  withDefinitions,
} from '#definitions';
import type { Command, CommandOf, JudgeBreaker, RunReport } from '../commands.js';
import { unknownAgent } from '../kernel/plan.js';
import { derivedRunId } from '../logs.js';
import { type Context, misdirected } from '../machine.js';
import { workflowDocuments } from '../playbooks/playbook.js';
import { recordingValidation } from '../playbooks/validations.js';
import { followRoutes, retiringTrial, trialFacts } from '../routes/decide-trials.js';
import { boundaryOf, breakerSettings, freshUntilMs, shouldTrip } from './barriers.js';
import { worldFacts } from './decide-worlds.js';
import type { PolicyFact } from './events.js';
import { forgetSealed, impose, lift } from './freezes.js';
import type { Policy } from './policy.js';
import { hearAboutReload, overdueReloads } from './reloads.js';

export const definitionsPayload = (definitions: Definition[]): Payload =>
  Payload.of(definitions as unknown as Json);

/** What applying a definition would do to a catalog. */
export function changeBy(catalog: Catalog, definition: Definition): Applied['change'] {
  const known = catalog[definition.kind].get(definition.name);
  if (!known) return 'created';
  // In a workflow's templates the order of keys is part of what agents receive.
  const textOf = definition.kind === 'Workflow' ? JSON.stringify : canonicalJson;
  return textOf(known) === textOf(definition) ? 'unchanged' : 'updated';
}

export function policyFacts(policy: Policy, command: Command, context: Context): PolicyFact[] | Refusal {
  switch (command.type) {
    case 'apply':
      return apply(policy, command, context);
    case 'remove': {
      const { kind, name } = command;
      const known = policy.catalog[kind];
      const trials = kind === 'Route' ? retiringTrial(policy.trials, name) : [];
      if (known.has(name)) return [{ type: 'definition-removed', data: { kind, name } }, ...trials];
      return new Refusal(
        'not-found',
        `There is no ${kind} ${quoted(name)}.${didYouMean(name, known.keys())}`,
      );
    }
    case 'freeze':
      return impose(policy, command, context);
    case 'resume':
      return lift(policy, command);
    case 'publish-source':
    case 'request-reload':
    case 'confirm-reload':
    case 'fail-reload':
    case 'note-drift':
    case 'note-build':
    case 'retire-build':
      return worldFacts(policy, command, context);
    case 'conclude-trial':
    case 'promote':
    case 'begin-family':
      return trialFacts(policy.trials, command);
    case 'record-validation':
      return recordingValidation(policy, command, context);
    case 'freeze-sealed':
      return forgetSealed(policy, command);
    case 'judge-breaker':
      return judge(policy, command, context);
    case 'reset-breaker':
      return policy.catalog.Agent.has(command.agent)
        ? closing(policy, [command.agent])
        : unknownAgent(policy.catalog, command.agent);
    case 'run-report':
      return [...resolveEscalation(policy, command, context), ...hearAboutReload(policy, command, context)];
    case 'tick':
      return overdueReloads(policy, context);
    default:
      return misdirected(command, 'the policy');
  }
}

function apply(
  policy: Policy,
  { parsed }: CommandOf<'apply'>,
  { namespace, limits }: Context,
): PolicyFact[] | Refusal {
  const definitions = checkDefinitions(parsed, policy.catalog, namespace);
  if (definitions instanceof Refusal) return definitions;
  const changed = definitions.filter((definition) => changeBy(policy.catalog, definition) !== 'unchanged');
  if (changed.length === 0) return [];
  const count = definitionsOf(withDefinitions(policy.catalog, changed)).length;
  if (count > limits.maxDefinitions) {
    return new Refusal(
      'limit-exceeded',
      `The namespace would have ${count} definitions, over the limit of ${limits.maxDefinitions}.`,
    );
  }
  const switchedOff = changed.flatMap((one) =>
    one.kind === 'Agent' && one.breaker === false ? [one.name] : [],
  );
  const trials = followRoutes(policy.trials, changed);
  if (trials instanceof Refusal) return trials;
  const documents = Payload.of(workflowDocuments(parsed, new Set(changed)));
  return [
    { type: 'definitions-applied', data: { definitions: definitionsPayload(changed), documents } },
    ...trials,
    ...closing(policy, switchedOff),
  ];
}

const closing = (policy: Policy, agents: string[]): PolicyFact[] =>
  agents
    .filter((agent) => policy.breakers.has(agent))
    .map((agent) => ({ type: 'breaker-closed', data: { agent } }));

/** Whether a window of calls would change the agent's breaker, and how. */
export function verdictOn(
  policy: Policy,
  command: JudgeBreaker,
  { limits }: Pick<Context, 'limits'>,
): 'open' | 'close' | undefined {
  const { agent, window, windowFromMs } = command;
  const settings = breakerSettings(policy, agent, limits);
  if (!settings || windowFromMs !== (policy.windowsFromMs.get(agent) ?? 0)) return undefined;
  if (!policy.breakers.has(agent)) return shouldTrip(window, settings) ? 'open' : undefined;
  if (window.includes('1')) return 'open';
  return window.length > 0 ? 'close' : undefined;
}

function judge(policy: Policy, command: JudgeBreaker, context: Context): PolicyFact[] {
  const { agent, lastFailure } = command;
  const verdict = verdictOn(policy, command, context);
  const cooldownMs = breakerSettings(policy, agent, context.limits)?.cooldownMs;
  if (verdict === 'close') return closing(policy, [agent]);
  if (verdict === undefined || cooldownMs === undefined) return [];
  const data = {
    agent,
    untilMs: context.now + cooldownMs,
    cooldownMs,
    code: lastFailure?.code ?? 'agent-error',
    run: lastFailure?.run,
  };
  return [{ type: 'breaker-opened', data }, ...escalate(policy, agent, context)];
}

function escalate(policy: Policy, justTripped: string, { now, hlc }: Context): PolicyFact[] {
  const boundary = boundaryOf(policy, justTripped);
  if (boundary?.policy !== 'escalate' || 'run' in (policy.escalations.get(boundary.name) ?? {})) return [];
  const tripped = boundary.agents.filter((agent) => {
    const trip = policy.breakers.get(agent);
    return agent === justTripped || (trip !== undefined && now < freshUntilMs(trip));
  });
  if (tripped.length < boundary.trips) return [];
  return [
    {
      type: 'boundary-escalated',
      data: { boundary: boundary.name, run: derivedRunId(boundary.name, hlc), tripped },
    },
  ];
}

/** Approval closes the boundary's breakers. Any other end sheds the work that has piled up. */
function resolveEscalation(
  policy: Policy,
  { node: boundary, run, outcome }: RunReport,
  { now, limits }: Context,
): PolicyFact[] {
  const escalation = policy.escalations.get(boundary);
  if (!outcome || !escalation || !('run' in escalation) || escalation.run !== run) return [];
  if (outcome.state !== 'completed') {
    return [{ type: 'boundary-resolved', data: { boundary, shedUntilMs: now + limits.breakerCooldownMs } }];
  }
  const agents = policy.catalog.Boundary.get(boundary)?.agents ?? [];
  return [{ type: 'boundary-resolved', data: { boundary } }, ...closing(policy, agents)];
}
