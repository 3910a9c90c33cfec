import { formatDuration, MAX_KEY_LENGTH, rules, SIGNAL_NAME, THREAD_NAME } from '#contracts';
import { hasExpression } from '../expressions/template.js';
import type { ReviewStep, Step, TaskStep, Template } from '../step.js';
import { contractReference } from './contract.js';
import { compact, map, type Field, type Keys, type Reader } from './field.js';
import { attemptOptions, duration, durationOrZero, matching, priority, reference } from './readers.js';
import { reviewTerms } from './review-terms.js';
import { template, type Scope } from './scope.js';

/** Where a step stands. */
export interface Site {
  name: string;
  scope: Scope;
}

/** Reads the key that gives a step its kind, and the options that only this kind has. */
export type StepReader = (keys: Keys, site: Site) => Step;

/** Ids are given once the whole workflow is compiled. */
export const identity = ({ name }: Site): { id: number; name: string } => ({ id: 0, name });

const signalName = matching(SIGNAL_NAME, 'a name of up to 63 letters, digits, dots, hyphens and underscores');

const keyTemplate =
  (scope: Scope): Reader<Template> =>
  (field) =>
    typeof field.value === 'string' && (hasExpression(field.value) || field.value.length <= MAX_KEY_LENGTH)
      ? template(scope)(field)
      : field.expected(`text of up to ${MAX_KEY_LENGTH} characters, or an expression`, null);

/** What holds for every task of a step. */
export const taskOptions = (keys: Keys, { scope }: Site): Partial<TaskStep> => ({
  ...attemptOptions(keys),
  priority: keys.optional('priority', priority),
  fairnessKey: keys.optional('fairnessKey', keyTemplate(scope)),
  affinity: keys.optional('affinity', keyTemplate(scope)),
});

const threadName = matching(THREAD_NAME, `${rules.THREAD.expected}, or an expression`);

/** With a contract and no agent, the step is a route. */
export const task: StepReader = (keys, site) => {
  const contract = keys.optional('contract', contractReference);
  const input = keys.optional('input', template(site.scope));
  const options = compact({
    ...taskOptions(keys, site),
    thread: keys.optional('thread', (field) =>
      typeof field.value === 'string' && hasExpression(field.value)
        ? template(site.scope)(field)
        : threadName(field),
    ),
  });
  if (contract !== undefined && !keys.field.find('agent'))
    return { kind: 'route', ...identity(site), contract, input, options };
  return {
    kind: 'task',
    ...identity(site),
    agent: keys.required('agent', reference('Agent')),
    contract,
    input,
    ...options,
  };
};

export const child: StepReader = (keys, site) => ({
  kind: 'child',
  ...identity(site),
  workflow: keys.required('workflow', reference('Workflow')),
  input: keys.optional('input', template(site.scope)),
});

/** A value under this key: `script`, or a fallback's `value`. */
export const valueUnder =
  (key: string): StepReader =>
  (keys, site) => ({ kind: 'script', ...identity(site), input: keys.required(key, template(site.scope)) });

function timerInput(field: Field, scope: Scope): Template {
  if (typeof field.value === 'string' && hasExpression(field.value)) return template(scope)(field);
  const { ttlMs = Infinity } = scope.outline;
  if (durationOrZero(field) > ttlMs) {
    field.report(
      `This wait is longer than the workflow's ttl of ${formatDuration(ttlMs)}, so no run could finish it.`,
    );
  }
  return field.value;
}

export const wait: StepReader = (stepKeys, site) =>
  stepKeys.required(
    'wait',
    map((keys): Step => {
      if (keys.choose(['for', 'signal']) === 'for') {
        const input = keys.required('for', (field) => timerInput(field, site.scope));
        return { kind: 'timer', ...identity(site), input };
      }
      const signal = keys.optional('signal', signalName) ?? '';
      return { kind: 'signal', ...identity(site), signal, ttlMs: keys.optional('ttl', duration) };
    }),
  );

/** As a fallback, a review needs no `actual`: the person then sees the failed step's input. */
export const review =
  (actual: 'required' | 'optional'): StepReader =>
  (stepKeys, site) =>
    stepKeys.required(
      'review',
      map((keys): ReviewStep => ({
        kind: 'review',
        ...identity(site),
        input: keys[actual]('actual', template(site.scope)),
        ...reviewTerms(keys, site.scope),
      })),
    );

export const person: StepReader = (keys, site) => {
  keys.required('person', (field) => field.value === true || field.expected('true', false));
  return { kind: 'review', ...identity(site) };
};
