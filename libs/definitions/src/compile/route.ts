import { NAME, quoted } from '#contracts';
import { majorOf } from '../contracts/versions.js';
import { type RouteDefinition, type TrialTerms, weightOf } from '../route.js';
import { grants } from './authority.js';
import { contractReference } from './contract.js';
import { compact, type Field, type Keys, map, type Reader } from './field.js';
import { reference, share, whole, withinRoster } from './readers.js';

const MAX_WEIGHT = 1_000_000;
const SAMPLE_SIZE = whole(2, 10_000);
const DEFAULT_MARGIN = 0.05;

const major: Reader<string> = (field) => {
  const contract = contractReference(field);
  if (contract !== majorOf(contract))
    field.report(`A route is for a whole major version. Write ${majorOf(contract)}.`);
  return contract;
};

function weight([agent, field]: [string, Field]): [string, number] {
  const { value, reading } = field;
  if (NAME.test(agent)) reading.references.push({ kind: 'Agent', name: agent, field });
  else field.report(`${quoted(agent)} is no agent's name.`, 'key');
  const isWeight = typeof value === 'number' && value >= 0 && value <= MAX_WEIGHT;
  return [agent, isWeight ? value : field.expected(`a weight from 0 to ${MAX_WEIGHT}`, 1)];
}

const weightsByAgent: Reader<RouteDefinition['weights']> = (field) => {
  const entries = withinRoster(field.members, field).map(weight);
  return entries.some(([, one]) => one > 0)
    ? Object.fromEntries(entries)
    : field.expected('agents and their weights, at least one above 0, such as { old: 90, new: 10 }', {});
};

const shadowTerms = map((keys) =>
  compact({
    agent: keys.required('agent', reference('Agent')),
    share:
      keys.optional('share', (field) => share(field) || field.expected('a share above 0, up to 1', 1)) ?? 1,
    grants: keys.optional('grants', grants),
  }),
);

const trialOf = ({ weights, shadow }: Pick<RouteDefinition, 'weights' | 'shadow'>): Reader<TrialTerms> =>
  map((keys) => {
    const baseline = keys.required('baseline', reference('Agent'));
    const candidate = keys.required('candidate', reference('Agent'));
    const report = (key: string, message: string): void => keys.field.at(key).report(message);
    if (baseline && weightOf(weights, baseline) === 0)
      report('baseline', `${baseline} has no weight in this route.`);
    if (candidate && candidate === baseline) report('candidate', 'It is the baseline too.');
    if (candidate && candidate !== shadow?.agent && weightOf(weights, candidate) === 0)
      report('candidate', `${candidate} would get no tasks. Give it a weight, or make it the shadow.`);
    return {
      baseline,
      candidate,
      sampleSize: keys.required('sampleSize', SAMPLE_SIZE),
      margin: keys.optional('margin', share) ?? DEFAULT_MARGIN,
    };
  });

export function route(keys: Keys, name: string): RouteDefinition {
  const contract = keys.required('contract', major);
  const weights = keys.required('weights', weightsByAgent);
  const shadow = keys.optional('shadow', shadowTerms);
  if (shadow && weightOf(weights, shadow.agent) > 0)
    keys.field.at('shadow', 'agent').report(`${shadow.agent} has a weight, so it can't be the shadow too.`);
  const trial = keys.optional('trial', trialOf({ weights, shadow }));
  return { kind: 'Route', name, contract, weights, shadow, trial };
}
