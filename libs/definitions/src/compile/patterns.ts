import { type Json, MAX_ROUNDS, quoted } from '#contracts';
import {
  type CrewStep,
  type CycleStep,
  doesWork,
  type Step,
  stepsWithin,
  type TaskStep,
  type VerifyStep,
  type VoteStep,
} from '../step.js';
import { compact, type Field, type Keys, map, type Reader } from './field.js';
import { identity, type Site, type StepReader, taskOptions } from './leaves.js';
import {
  duration,
  largeCount,
  matching,
  name,
  reference,
  roster,
  setOf,
  share,
  text,
  whole,
  withinRoster,
} from './readers.js';
import { condition, type Scope, template, withVariables } from './scope.js';

const MAX_HOPS = 1000;
const MAX_CHECKS = 100;
const VERIFY_ROUNDS = 3;

type TaskFor = (agent: string) => TaskStep;

/** A step whose tasks are for several agents. Its `timeout`, `retry` and the like hold for each of them. */
const amongAgents =
  (key: string, read: (keys: Keys, site: Site, taskFor: TaskFor) => Step): StepReader =>
  (stepKeys, site) => {
    const options = taskOptions(stepKeys, site);
    const taskFor: TaskFor = (agent) => compact({ kind: 'task', ...identity(site), agent, ...options });
    const step = stepKeys.required(
      key,
      map((keys) => read(keys, site, taskFor)),
    );
    return { ...step, input: stepKeys.optional('input', template(site.scope)) };
  };

function reportStranger(field: Field, agent: string, agents: string[], what: string): void {
  if (!agents.includes(agent))
    field.report(`${quoted(agent)} is not one of the ${what}: ${agents.join(', ')}.`);
}

const oneAmong =
  (agents: string[], what: string): Reader<string> =>
  (field) => {
    const agent = name(field);
    if (agent === field.value) reportStranger(field, agent, agents, what);
    return agent;
  };

export const fieldPath = matching(
  /^(?=.{1,255}$)[^.]+(?:\.[^.]+)*$/,
  'the name of a field, such as decision or verdict.label',
);

const vetoes =
  (agents: string[]): Reader<Record<string, Json>> =>
  (field) => {
    if (field.members.length === 0)
      return field.expected('a map from a voter to the vote that blocks, such as { legal: reject }', {});
    for (const [agent, member] of field.members) reportStranger(member, agent, agents, 'voters');
    return field.value as Record<string, Json>;
  };

export const vote = amongAgents('vote', (keys, site, taskFor): VoteStep => {
  const agents = keys.required('agents', roster);
  if (keys.field.at('agents').items.length > agents.length)
    keys.field.at('agents').report('It names an agent twice, and each has one vote.');
  const ttlMs = keys.optional('deadline', duration);
  const majority = keys.optional('majority', share);
  const tieBreaker = keys.optional('tieBreaker', oneAmong(agents, 'voters'));
  if (majority === 0) keys.field.at('majority').expected('a number above 0, up to 1', 0);
  if (tieBreaker && (majority ?? 0) > 0.5)
    keys.field
      .at('tieBreaker')
      .report('Two decisions can never both have a majority above 0.5, so there is no tie to break.');
  return {
    kind: 'vote',
    ...identity(site),
    voters: agents.map((agent) => compact({ ...taskFor(agent), ttlMs })),
    majority: majority ?? (tieBreaker ? 0.5 : undefined),
    by: keys.optional('by', fieldPath)?.split('.'),
    vetoes: keys.optional('veto', vetoes(agents)),
    tieBreaker,
  };
});

function crewMember(scope: Scope, taskFor: TaskFor): Reader<CrewStep['members'][number]> {
  const spelledOut = map((keys) => {
    keys.optional('exit', (field) =>
      field.report(
        'Exit conditions belong to the crew, not to a member. Move "exit" up, beside "members".',
        'key',
      ),
    );
    return compact({
      step: taskFor(keys.required('agent', reference('Agent'))),
      description: keys.optional('description', text),
      returnWhen: keys.optional('returnWhen', condition(scope)),
    });
  });
  return (field) => (field.isMap ? spelledOut(field) : { step: taskFor(reference('Agent')(field)) });
}

export const crew = amongAgents('crew', (keys, site, taskFor): CrewStep => {
  const afterHop = withVariables(site.scope, 'output', 'agent', 'to');
  const members = keys.required('members', (field) =>
    withinRoster(setOf(crewMember(afterHop, taskFor))(field), field),
  );
  const agents = members.map(({ step }) => step.agent);
  const twice = agents.findIndex((agent, index) => agents.indexOf(agent) < index);
  if (twice > 0) keys.field.at('members', twice).report('This agent is a member already.');
  const shared = compact({
    instructions: keys.optional('instructions', template(site.scope)),
    knowledge: keys.optional('knowledge', template(site.scope)),
    tools: keys.optional('tools', template(site.scope)),
  });
  return {
    kind: 'crew',
    ...identity(site),
    members,
    root: keys.optional('root', oneAmong(agents, 'members')) ?? agents[0] ?? '',
    maxHops: keys.optional('maxHops', whole(1, MAX_HOPS)),
    exit: keys.optional('exit', condition(afterHop)),
    returnWhen: keys.optional('returnWhen', condition(afterHop)),
    shared: Object.keys(shared).length > 0 ? (shared as Json) : undefined,
  };
});

export const cycle = amongAgents('cycle', (keys, site, taskFor): CycleStep => ({
  kind: 'cycle',
  ...identity(site),
  planner: taskFor(keys.required('planner', reference('Agent'))),
  round: { kind: 'round', ...identity(site), roster: keys.required('roster', roster).map(taskFor) },
  escalation: { kind: 'review', ...identity(site) },
  maxRounds: keys.optional('maxRounds', whole(1, MAX_ROUNDS)),
  maxTokens: keys.optional('maxTokens', largeCount),
}));

function checks(scope: Scope): Reader<VerifyStep['checks']> {
  const spelledOut = map((keys) =>
    compact({ check: keys.required('check', template(scope)), hint: keys.optional('hint', text) }),
  );
  return (field) =>
    field.items.length === 0 || field.items.length > MAX_CHECKS
      ? field.expected(`a list of 1 to ${MAX_CHECKS} checks`, undefined)
      : field.items.map((item) => (item.isMap ? spelledOut(item) : { check: template(scope)(item) }));
}

function verifiers(author: Step): Reader<string[]> {
  const authors = stepsWithin(author).flatMap((step) => (step.kind === 'task' ? [step.agent] : []));
  const verifier: Reader<string> = (field) => {
    const agent = reference('Agent')(field);
    if (authors.includes(agent)) field.report(`"${agent}" does this step's work, so it can't verify it.`);
    return agent;
  };
  return (field) => {
    const agents = setOf(verifier)(field);
    const { maxVerifiers } = field.reading.limits;
    if (agents.length > maxVerifiers)
      field.report(`It has ${agents.length} verifiers, over the limit of ${maxVerifiers}.`);
    return agents;
  };
}

/** The step, wrapped if it has `verify`. */
export function withVerification(stepKeys: Keys, site: Site, step: Step): Step {
  const read = map((keys): VerifyStep => {
    const { input, ...body } = step;
    const afterWork = withVariables(site.scope, 'output');
    const options = taskOptions(keys, site);
    return compact({
      kind: 'verify',
      ...identity(site),
      input,
      body,
      verifiers: keys
        .required('verifiers', verifiers(step))
        .map((agent) => compact({ kind: 'task', ...identity(site), agent, ...options })),
      objective: keys.required('objective', template(site.scope)),
      artefact: keys.required('artefact', template(afterWork)),
      checks: keys.optional('checks', checks(afterWork)),
      minScore: keys.optional('minScore', share) ?? 0,
      maxRounds: keys.optional('maxRounds', whole(1, MAX_ROUNDS)) ?? VERIFY_ROUNDS,
    });
  });
  return stepKeys.optional('verify', read) ?? step;
}

/** An agent that stands in for a verified step is held to the same checks. */
export function verifiedLike(step: Step, fallback: Step, field: Field): Step {
  if (step.kind !== 'verify' || !doesWork(fallback)) return fallback;
  if (fallback.kind === 'task' && step.verifiers.some(({ agent }) => agent === fallback.agent))
    field
      .at('agent')
      .report(`"${fallback.agent}" verifies this step's work, so it can't stand in for its author.`);
  const { input, ...body } = fallback;
  return compact({ ...step, input, body, verifiers: step.verifiers.map((verifier) => ({ ...verifier })) });
}
