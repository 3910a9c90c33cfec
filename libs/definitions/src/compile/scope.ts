import { didYouMean, quoted, Refusal } from '#contracts';
import type { Expression, Mention } from '../expressions/expression.js';
import { blame, expressionsIn, hasExpression, isLoneExpression } from '../expressions/template.js';
import { compilePattern } from '../regex.js';
import type { Template } from '../step.js';
import type { Field, Reader } from './field.js';

/** What is true of a whole workflow while its steps are read. */
export interface Outline {
  ttlMs?: number;
  stepsLeft: number;
}

/** One graph around the step that is being read. */
interface Level {
  names: ReadonlySet<string>;
  /** Gathers what the graph's current member needs. */
  needs: Set<string>;
  /** A step that may be named without being needed. */
  exempt?: string;
}

/** What the expressions in one place may name. */
export interface Scope {
  outline: Outline;
  variables: readonly string[];
  /** Innermost first. */
  levels: readonly Level[];
}

const HOMES = new Map([
  ['item', 'in a step with forEach, but not in its "when" or in the list itself'],
  ['index', 'in a step with forEach, but not in its "when" or in the list itself'],
  ['previous', 'within a loop'],
  ['pass', 'within a loop'],
  ['output', 'in "until", "compensate", "exit", "returnWhen", "artefact" and "checks"'],
  ['error', 'in a fallback'],
]);

const STEP_FIELDS = ['state', 'output', 'error'];
const RUN_FIELDS = ['id'];

export const rootScope = (outline: Outline): Scope => ({ outline, variables: ['input', 'run'], levels: [] });

export const withVariables = (scope: Scope, ...variables: string[]): Scope => ({
  ...scope,
  variables: [...scope.variables, ...variables],
});

export const inGraph = (scope: Scope, names: ReadonlySet<string>, needs = new Set<string>()): Scope => ({
  ...scope,
  levels: [{ names, needs }, ...scope.levels],
});

/** A compensation runs after its step, so it can name that step without waiting for it. */
export const afterStep = (scope: Scope, exempt: string): Scope => ({
  ...withVariables(scope, 'output'),
  levels: scope.levels.map((level, depth) => (depth === 0 ? { ...level, exempt } : level)),
});

export const levelOf = (scope: Scope, step: string): Level | undefined =>
  scope.levels.find((level) => level.names.has(step));

/** Naming an outer step makes the whole loop need it. */
export function need(scope: Scope, step: string, field: Field): void {
  const level = levelOf(scope, step);
  if (level) {
    if (level.exempt !== step) level.needs.add(step);
    return;
  }
  const known = scope.levels.flatMap(({ names }) => [...names]);
  field.report(`Unknown step ${quoted(step)}.${didYouMean(step, known)}`);
}

function unknownVariable(scope: Scope, name: string): string {
  const home = HOMES.get(name);
  if (home) return `The variable "${name}" exists only ${home}.`;
  const hint = levelOf(scope, name)
    ? ` Did you mean "steps.${name}"?`
    : didYouMean(name, [...scope.variables, 'steps']);
  return `Unknown variable ${quoted(name)}.${hint}`;
}

function checkMention(scope: Scope, { of, name, field: key }: Mention, field: Field): void {
  if (of === 'step') need(scope, name, field);
  else if (!scope.variables.includes(name)) field.report(unknownVariable(scope, name));
  const keys = of === 'step' ? STEP_FIELDS : name === 'run' ? RUN_FIELDS : undefined;
  if (key === undefined || !keys || keys.includes(key)) return;
  const owner = of === 'step' ? `steps.${name}` : name;
  field.report(`${owner} has no ${quoted(key)}, only ${keys.join(', ')}.${didYouMean(key, keys)}`);
}

function checkPatterns({ source, patterns }: Expression, field: Field): void {
  if (field.reading.meter.isSpent) return;
  try {
    for (const pattern of patterns) compilePattern(pattern, field.reading.meter);
  } catch (error) {
    throw blame(source, error);
  }
}

/** Whether its expressions compile. */
function checkText(scope: Scope, text: string, field: Field): boolean {
  try {
    for (const expression of expressionsIn(text)) {
      for (const mention of expression.mentions) checkMention(scope, mention, field);
      checkPatterns(expression, field);
    }
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    field.report(error.message);
    return false;
  }
}

export function template(scope: Scope): Reader<Template> {
  const read: Reader<Template> = (field) => {
    if (typeof field.value === 'string') checkText(scope, field.value, field);
    field.items.forEach(read);
    for (const [key, member] of field.members) {
      if (hasExpression(key))
        member.report("A key can't hold an expression. If this is a value, put it in quotes.", 'key');
      read(member);
    }
    return field.value;
  };
  return read;
}

/** One expression, or a value that is already of the right type. Text could never give one. */
function typed(scope: Scope, what: string, isRight: (value: Template) => boolean): Reader<Template> {
  return (field) => {
    const { value } = field;
    if (isRight(value)) return template(scope)(field);
    if (typeof value === 'string' && (!checkText(scope, value, field) || isLoneExpression(value)))
      return value;
    return field.expected(`${what}, or one \${{ }} expression with no text around it`, null);
  };
}

export const condition = (scope: Scope): Reader<Template> =>
  typed(scope, 'true or false', (value) => typeof value === 'boolean');

export const list = (scope: Scope): Reader<Template> => typed(scope, 'a list', Array.isArray);
