import { parseDuration } from '#contracts';
import { DRIFT_ACTIONS, TIERS, type WorkflowDefinition } from '../definition.js';
import { hasExpression } from '../expressions/template.js';
import { longestChain } from '../longest-chain.js';
import { stepsWithin, type Step, type Template } from '../step.js';
import { callers, grants } from './authority.js';
import { fieldPaths } from './contract.js';
import { compact, map, type Keys, type Reader } from './field.js';
import { amount, count, duration, flag, largeCount, oneOf, priority, text } from './readers.js';
import { schema } from './schema.js';
import { rootScope, template, type Scope } from './scope.js';
import { graph } from './steps.js';
import { watches } from './watches.js';

const budget = map((keys) =>
  compact({ tokens: keys.optional('tokens', largeCount), costUsd: keys.optional('costUsd', amount) }),
);

const sensitive: Reader<WorkflowDefinition['sensitive']> = (field) =>
  field.value === 'all' ? 'all' : fieldPaths('input')(field);

const subject =
  (scope: Scope): Reader<Template> =>
  (field) =>
    typeof field.value === 'string' && hasExpression(field.value)
      ? template({ ...scope, variables: ['input'] })(field)
      : field.expected('an expression such as ${{ input.customer.id }}', null);

/** Only of a timer whose duration is written out. */
function timerMs(step: Step, passed?: Template): number {
  if (step.kind === 'timer') return parseDuration(step.input ?? passed) ?? 0;
  return 'body' in step ? timerMs(step.body, step.input) : 0;
}

export function workflow(keys: Keys, name: string): WorkflowDefinition {
  const ttlMs = keys.optional('ttl', duration);
  const scope = rootScope({ ttlMs, stepsLeft: keys.field.reading.limits.maxWorkflowSteps });
  const root = graph(keys, { name, scope });
  if (stepsWithin(root).some((step) => step.compensate))
    root.compensation = { kind: 'compensation', id: 0, name };
  stepsWithin(root).forEach((step, id) => (step.id = id));
  return {
    kind: 'Workflow',
    name,
    description: keys.optional('description', text),
    ttlMs,
    waitsMs: longestChain(root, timerMs) || undefined,
    maxOpenRuns: keys.optional('maxOpenRuns', count),
    maxOpenRunsPerKey: keys.optional('maxOpenRunsPerKey', count),
    budget: keys.optional('budget', budget),
    priority: keys.optional('priority', priority),
    input: keys.optional('input', schema),
    tier: keys.optional('tier', oneOf(...TIERS)),
    onDrift: keys.optional('onDrift', oneOf(...DRIFT_ACTIONS)),
    pinBuilds: keys.optional('pinBuilds', flag),
    sensitive: keys.optional('sensitive', sensitive),
    subject: keys.optional('subject', subject(scope)),
    submitters: keys.optional('submitters', callers),
    grants: keys.optional('grants', grants),
    watches: keys.optional('watches', watches(root)),
    root,
  };
}
