import { parseDuration } from '#contracts';
import { TIERS, type WorkflowDefinition } from '../definition.js';
import { hasExpression } from '../expressions/template.js';
import { orderOrCycle } from '../order.js';
import { stepsWithin, type GraphStep, type Step, type Template } from '../step.js';
import { grants, submitters } from './authority.js';
import { fieldPaths } from './contract.js';
import { compact, map, type Keys, type Reader } from './field.js';
import { amount, count, duration, largeCount, oneOf, priority, text } from './readers.js';
import { schema } from './schema.js';
import { rootScope, template, type Scope } from './scope.js';
import { graph } from './steps.js';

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

function timerMs(step: Step, passed?: Template): number {
  if (step.kind === 'timer') return parseDuration(step.input ?? passed) ?? 0;
  return step.kind === 'forEach' || step.kind === 'recover' ? timerMs(step.body, step.input) : 0;
}

/** The longest chain of timers whose durations are written out. */
function waitsMs({ members }: GraphStep): number {
  const byName = new Map(members.map((member) => [member.step.name, member]));
  const sorted = orderOrCycle(byName.keys(), (name) => byName.get(name)?.needs ?? []);
  const endsMs = new Map<string, number>();
  for (const name of sorted.cycle ? [] : sorted.order) {
    const member = byName.get(name);
    const startMs = Math.max(0, ...(member?.needs ?? []).map((need) => endsMs.get(need) ?? 0));
    endsMs.set(name, startMs + (member ? timerMs(member.step) : 0));
  }
  return Math.max(0, ...endsMs.values());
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
    waitsMs: waitsMs(root) || undefined,
    maxOpenRuns: keys.optional('maxOpenRuns', count),
    maxOpenRunsPerKey: keys.optional('maxOpenRunsPerKey', count),
    budget: keys.optional('budget', budget),
    priority: keys.optional('priority', priority),
    input: keys.optional('input', schema),
    tier: keys.optional('tier', oneOf(...TIERS)),
    sensitive: keys.optional('sensitive', sensitive),
    subject: keys.optional('subject', subject(scope)),
    submitters: keys.optional('submitters', submitters),
    grants: keys.optional('grants', grants),
    root,
  };
}
