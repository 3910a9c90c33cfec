import { parseDuration, quoted, STEP_NAME } from '#contracts';
import { formatCycle, orderOrCycle } from '../order.js';
import type { GraphMember, GraphStep, LoopStep, Step } from '../step.js';
import { compact, map, type Field, type Keys, type Reader } from './field.js';
import {
  child,
  identity,
  person,
  review,
  task,
  valueUnder,
  wait,
  type Site,
  type StepReader,
} from './leaves.js';
import { crew, cycle, verifiedLike, vote, withVerification } from './patterns.js';
import { count, countOrZero, duration, oneOf, setOf, text, whole } from './readers.js';
import { reviewTerms, type ReviewTerms } from './review-terms.js';
import { afterStep, condition, inGraph, levelOf, list, need, template, withVariables } from './scope.js';
import type { Scope } from './scope.js';

const MAX_PASSES = 10_000;

/** By the key that makes a step one of that kind. A new kind of step is one more entry. */
type Kinds = Record<string, StepReader>;

const STEPS: Kinds = {
  agent: task,
  script: valueUnder('script'),
  workflow: child,
  wait,
  review: review('required'),
  loop,
  vote,
  crew,
  cycle,
};
const FALLBACKS: Kinds = { agent: task, value: valueUnder('value'), review: review('optional'), person };
const COMPENSATIONS: Kinds = { agent: task, workflow: child };

function loop(stepKeys: Keys, site: Site): LoopStep {
  return stepKeys.required(
    'loop',
    map((keys) => {
      const scope = withVariables(site.scope, 'previous', 'pass');
      const body = graph(keys, { name: site.name, scope });
      const afterPass = withVariables(inGraph(scope, namesOfSteps(keys)), 'output');
      const until = keys.required('until', condition(afterPass));
      return {
        kind: 'loop',
        ...identity(site),
        body,
        until,
        max: keys.required('max', whole(1, MAX_PASSES)),
      };
    }),
  );
}

/** The step without the options that wrap it. */
function bare(keys: Keys, site: Site, kinds: Kinds): Step {
  // With no kind given, the most likely one still shows which of the other keys are mistakes.
  const isRoute = keys.field.find('contract') && !Object.keys(kinds).some((kind) => keys.field.find(kind));
  const read = isRoute ? task : (kinds[keys.choose(Object.keys(kinds)) ?? ''] ?? task);
  const step = read(keys, site);
  const ttlMs = keys.optional('ttl', duration);
  if (ttlMs === undefined) return compact(step);
  if (step.ttlMs !== undefined)
    keys.field.at('ttl').report('This step has a ttl already. Keep one of the two.');
  if (step.kind === 'timer' && (parseDuration(step.input) ?? 0) > ttlMs) {
    keys.field.at('ttl').report('It is shorter than the wait, so the step could never finish.');
  }
  return compact({ ...step, ttlMs });
}

function withRecovery(keys: Keys, site: Site, escalates: boolean): Step {
  const step = withVerification(keys, site, bare(keys, site, STEPS));
  const aside = (scope: Scope, kinds: Kinds) => map((own) => bare(own, { name: site.name, scope }, kinds));
  const readFallback = aside(withVariables(site.scope, 'error'), FALLBACKS);
  const fallback = keys.optional('fallback', (field) => verifiedLike(step, readFallback(field), field));
  const compensate = keys.optional('compensate', aside(afterStep(site.scope, site.name), COMPENSATIONS));
  if (!fallback && !escalates) return compact({ ...step, compensate });
  // A script fails only in its expressions, so they are filled in within the try, unless a person approves them first.
  const keepsInput = step.kind === 'script' && !keys.field.find('critical')?.value;
  const { input, ...rest } = step;
  const tried = keepsInput ? { body: step } : { input, body: rest };
  const escalation = escalates ? ({ kind: 'review', ...identity(site) } as const) : undefined;
  return compact({ kind: 'recover', ...identity(site), ...tried, fallback, escalation, compensate });
}

/** A person approves one input, so all the step's work must be done on that one. */
function reportUnapprovedInputs(step: Field): void {
  step
    .find('fallback')
    ?.find('input')
    ?.report(
      "A critical step's fallback gets the input that was approved, and can have none of its own.",
      'key',
    );
  step.find('loop')?.report('A loop has no input to approve. Mark the step within it as critical.', 'key');
}

const approvalTerms =
  (scope: Scope): Reader<ReviewTerms | undefined> =>
  (field) => {
    if (field.isMap) return map((keys) => reviewTerms(keys, scope))(field);
    if (typeof field.value !== 'boolean') field.expected('true or false, or a map', null);
    return field.value === true ? {} : undefined;
  };

function withApproval(keys: Keys, site: Site, escalates: boolean): Step {
  const step = withRecovery(keys, site, escalates);
  const terms = keys.optional('critical', approvalTerms(site.scope));
  if (!terms) return step;
  reportUnapprovedInputs(keys.field);
  const { input, compensate, ...body } = step;
  const approval = compact({ kind: 'review', ...identity(site), ...terms } as const);
  return compact({ kind: 'critical', ...identity(site), input, approval, body, compensate });
}

function withForEach(keys: Keys, site: Site, escalates: boolean): Step {
  const input = keys.optional('forEach', list(site.scope));
  if (input === undefined) {
    for (const key of ['concurrency', 'minSuccess']) {
      keys.optional(key, (field) => field.report(`"${key}" applies only to a step with forEach.`, 'key'));
    }
    return withApproval(keys, site, escalates);
  }
  return compact({
    kind: 'forEach',
    ...identity(site),
    input,
    body: withApproval(keys, { ...site, scope: withVariables(site.scope, 'item', 'index') }, escalates),
    concurrency: keys.optional('concurrency', count),
    minSuccess: keys.optional('minSuccess', countOrZero),
  });
}

function listedNeeds(scope: Scope): Reader<unknown> {
  const read = setOf((field) => {
    const step = text(field);
    if (step === field.value) need(scope, step, field);
  });
  return (field) => (Array.isArray(field.value) && field.value.length === 0) || read(field);
}

function member(name: string, outer: Scope, siblings: ReadonlySet<string>): Reader<GraphMember> {
  return map((keys) => {
    const needs = new Set<string>();
    const scope = inGraph(outer, siblings, needs);
    keys.optional('needs', listedNeeds(scope));
    const when = keys.optional('when', condition(scope));
    const join = keys.optional('join', oneOf('all', 'any', 'settled'));
    const onFailure = keys.optional('onFailure', oneOf('fail', 'continue', 'escalate'));
    const step = withForEach(keys, { name, scope }, onFailure === 'escalate');
    if (join === 'any' && needs.size === 0 && !keys.field.find('needs')) {
      keys.field.at('join').report('This step needs no other step beside it, so none could ever complete.');
    }
    return compact<GraphMember>({
      step,
      needs: needs.size > 0 ? [...needs] : undefined,
      when,
      join: join === 'all' || needs.size === 0 ? undefined : join,
      mayFail: onFailure === 'continue' || undefined,
      onExpiry: keys.optional('onExpiry', oneOf('redo', 'escalate')) === 'escalate' ? 'escalate' : undefined,
    });
  });
}

function checkStepName(name: string, field: Field, outer: Scope): void {
  if (!STEP_NAME.test(name) || name === '__proto__') {
    field.report(
      `${quoted(name)} can't name a step. Use up to 63 letters, digits and _, as in draftReply.`,
      'key',
    );
  } else if (levelOf(outer, name)) {
    field.report(`A step outside this loop is also named "${name}".`, 'key');
  }
}

function members(field: Field, scope: Scope, names: ReadonlySet<string>): GraphMember[] {
  if (names.size === 0) return field.expected('a map of one or more steps, by name', []);
  if (scope.outline.stepsLeft < 0) return [];
  scope.outline.stepsLeft -= names.size;
  if (scope.outline.stepsLeft < 0) {
    field.report(`The workflow has more steps than the limit of ${field.reading.limits.maxWorkflowSteps}.`);
    return [];
  }
  const byName = new Map<string, GraphMember>();
  for (const [name, step] of field.members) {
    checkStepName(name, step, scope);
    byName.set(name, member(name, scope, names)(step));
  }
  const { cycle: ring } = orderOrCycle(names, (name) => byName.get(name)?.needs ?? []);
  if (ring) {
    field.at(...ring.slice(0, 1)).report(`These steps need each other in a cycle: ${formatCycle(ring)}.`);
  }
  return [...byName.values()];
}

const namesOfSteps = (keys: Keys): Set<string> =>
  new Set(keys.field.find('steps')?.members.map(([name]) => name));

/** Reads `steps` and `output`, of a workflow or of a loop. */
export function graph(keys: Keys, site: Site): GraphStep {
  const names = namesOfSteps(keys);
  return compact({
    kind: 'graph',
    ...identity(site),
    members: keys.required('steps', (field) => members(field, site.scope, names)),
    output: keys.optional('output', template(inGraph(site.scope, names))),
  });
}
