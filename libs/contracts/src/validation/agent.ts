import { isObject } from '../json.js';
import { didYouMean, quoted } from '../names.js';
import { integer, KEY, OBJECT, oneOf, PLAIN_NAME, type Rule, STRING } from './rules.js';
import { mistakeIn } from './shape.js';
import { MAX_SLOTS } from './wire-shapes.js';

const optional = (rule: Rule): Rule => ({
  ...rule,
  accepts: (value) => value === undefined || rule.accepts(value),
});

const FUNCTION: Rule = { expected: 'a function', accepts: (value) => typeof value === 'function' };

const AGENT_RULES: Record<string, Rule> = {
  name: PLAIN_NAME,
  description: optional(STRING),
  concurrency: integer(1, MAX_SLOTS),
  build: optional(KEY),
  model: optional(KEY),
  onDisconnect: optional(oneOf(['continue', 'abort'])),
  contract: optional(OBJECT),
  worldModel: optional({
    expected: 'an object or a function',
    accepts: (value) => isObject(value) || FUNCTION.accepts(value),
  }),
  onReload: optional(FUNCTION),
  run: FUNCTION,
};

/** Checks an agent written in code, and throws an error that names each field that is wrong. */
export function assertAgent(agent: object, unknownKeys: 'ignore' | 'refuse' = 'ignore'): void {
  const fields = agent as Record<string, unknown>;
  const known = Object.keys(AGENT_RULES);
  const unknown = unknownKeys === 'refuse' ? Object.keys(fields).filter((key) => !known.includes(key)) : [];
  const mistakes = [
    ...unknown.map((key) => `${quoted(key)} is not a known field.${didYouMean(key, known)}`),
    ...Object.entries(AGENT_RULES)
      .filter(([key, rule]) => !rule.accepts(fields[key]))
      .map(([key, rule]) => mistakeIn(key, fields[key], rule).message),
  ];
  if (mistakes.length === 0) return;
  const subject = typeof fields.name === 'string' ? `The agent ${quoted(fields.name)}` : 'An agent';
  throw new TypeError(`${subject} is invalid: ${mistakes.join(' ')}`);
}
