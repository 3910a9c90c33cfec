import {
  didYouMean,
  DURATION_HINT,
  MAX_MESSAGE_LENGTH,
  NAME,
  parseDuration,
  PRIORITY,
  quoted,
} from '#contracts';
import type { AttemptOptions, DefinitionKind } from '../definition.js';
import { parseSize, SIZE_HINT } from '../size.js';
import { map, type Field, type Keys, type Reader } from './field.js';

const MAX_COUNT = 1_000_000_000;
const MAX_ATTEMPTS = 1000;

export const matching =
  (pattern: RegExp, what: string): Reader<string> =>
  (field) =>
    typeof field.value === 'string' && pattern.test(field.value) ? field.value : field.expected(what, '');

export const name = matching(NAME, 'a name of up to 63 lowercase letters, digits and hyphens');

export const text: Reader<string> = (field) =>
  typeof field.value === 'string' && field.value.length <= MAX_MESSAGE_LENGTH
    ? field.value
    : field.expected(`text of up to ${MAX_MESSAGE_LENGTH} characters`, '');

export const model = matching(/^[^\s\p{Cc}]{1,255}$/u, "a model's name, such as llama3.2:3b");

export const flag: Reader<boolean> = (field) =>
  typeof field.value === 'boolean' ? field.value : field.expected('true or false', false);

export const whole =
  (min: number, max: number): Reader<number> =>
  (field) =>
    typeof field.value === 'number' &&
    Number.isInteger(field.value) &&
    field.value >= min &&
    field.value <= max
      ? field.value
      : field.expected(`a whole number from ${min} to ${max}`, min);

export const count = whole(1, MAX_COUNT);
export const countOrZero = whole(0, MAX_COUNT);
export const largeCount = whole(1, Number.MAX_SAFE_INTEGER);
export const priority = whole(PRIORITY.min, PRIORITY.max);

export const size: Reader<number> = (field) =>
  (typeof field.value === 'object' ? undefined : parseSize(String(field.value))) ??
  field.expected(SIZE_HINT, 1);

export const amount: Reader<number> = (field) =>
  typeof field.value === 'number' && field.value > 0 ? field.value : field.expected('a number above 0', 1);

export const share: Reader<number> = (field) =>
  typeof field.value === 'number' && field.value >= 0 && field.value <= 1
    ? field.value
    : field.expected('a number from 0 to 1', 0.5);

export const durationOrZero: Reader<number> = (field) =>
  parseDuration(field.value) ?? field.expected(DURATION_HINT, 0);

/** Its stand-in is longer than any duration, so that nothing is then reported as exceeding it. */
export const duration: Reader<number> = (field) => {
  const durationMs = parseDuration(field.value);
  if (durationMs === undefined) return field.expected(DURATION_HINT, Infinity);
  return durationMs > 0 ? durationMs : field.expected('a duration above 0', Infinity);
};

export const oneOf =
  <const Word extends string>(...words: readonly [Word, ...Word[]]): Reader<Word> =>
  (field) => {
    const { value } = field;
    const word = words.find((one) => one === value);
    if (word !== undefined) return word;
    const choices = `one of ${words.join(', ')}`;
    if (typeof value !== 'string') return field.expected(choices, words[0]);
    field.report(`Expected ${choices}, found ${quoted(value)}.${didYouMean(value, words)}`);
    return words[0];
  };

/** A list without repeats. One item may stand alone. */
export const setOf =
  <Item>(read: Reader<Item>): Reader<Item[]> =>
  (field) => {
    if (typeof field.value === 'string') return [read(field)];
    if (field.items.length === 0) return field.expected('a list of one or more', []);
    return [...new Set(field.items.map(read))];
  };

/** For a list that may also be empty, which is not the same as leaving it out. */
export const setOrNone =
  <Item>(read: Reader<Item>): Reader<Item[]> =>
  (field) =>
    Array.isArray(field.value) && field.value.length === 0 ? [] : setOf(read)(field);

export const atMost =
  <Item>(limit: number, read: Reader<Item[]>): Reader<Item[]> =>
  (field) =>
    field.items.length > limit ? field.expected(`a list of up to ${limit}`, []) : read(field);

/** A name that `checkDefinitions` looks up. */
export const reference =
  (kind: DefinitionKind): Reader<string> =>
  (field) => {
    const target = name(field);
    field.reading.references.push({ kind, name: target, field });
    return target;
  };

export function withinRoster<Item>(items: Item[], field: Field): Item[] {
  const { maxRoster } = field.reading.limits;
  if (items.length > maxRoster)
    field.report(`It has ${items.length} agents, over the limit of ${maxRoster}.`);
  return items;
}

export const roster: Reader<string[]> = (field) => withinRoster(setOf(reference('Agent'))(field), field);

const retry = map((keys): AttemptOptions => {
  const attempts = keys.optional('attempts', whole(1, MAX_ATTEMPTS));
  const backoffMs = keys.optional('backoff', durationOrZero);
  const maxBackoffMs = keys.optional('maxBackoff', duration);
  if ((backoffMs ?? 0) > (maxBackoffMs ?? Infinity))
    keys.field.at('backoff').report('It is above maxBackoff.');
  return { attempts, backoffMs, maxBackoffMs };
});

export const attemptOptions = (keys: Keys): AttemptOptions => ({
  timeoutMs: keys.optional('timeout', duration),
  leaseMs: keys.optional('lease', duration),
  ...keys.optional('retry', retry),
});
