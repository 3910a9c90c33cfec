import type { Json } from '#contracts';
import { isObject } from '#contracts/is-object';
import { MASK } from '#contracts/privacy';

/** One field of two values. A side that lacks it is undefined. */
export interface FieldPair {
  name: string;
  expected: Json | undefined;
  actual: Json | undefined;
  /** Never, where one side is masked. */
  differs: boolean;
}

function membersOf(value: Json | undefined): Map<string, Json> | undefined {
  if (Array.isArray(value)) return new Map(value.map((item, index) => [`[${index}]`, item]));
  return isObject(value) ? new Map(Object.entries(value).map(([key, one]) => [`.${key}`, one])) : undefined;
}

const shapeOf = (value: Json): string => (Array.isArray(value) ? 'list' : typeof value);

/** Every innermost field of either value, equal or not, in the order in which they stand. */
export function pairFields(expected: Json | undefined, actual: Json | undefined): FieldPair[] {
  const pairs: FieldPair[] = [];
  const visit = (one: Json | undefined, other: Json | undefined, name: string): void => {
    const [ones, others] = [membersOf(one), membersOf(other)];
    const areAlike =
      one === undefined || other === undefined || (ones && others && shapeOf(one) === shapeOf(other));
    const keys = new Set(areAlike ? [...(ones?.keys() ?? []), ...(others?.keys() ?? [])] : []);
    for (const key of keys) visit(ones?.get(key), others?.get(key), name + key);
    if (keys.size > 0) return;
    const differs = one !== MASK && other !== MASK && JSON.stringify(one) !== JSON.stringify(other);
    pairs.push({ name: name.replace(/^\./, ''), expected: one, actual: other, differs });
  };
  visit(expected, actual, '');
  return pairs;
}

/** A text as the part that it shares with another at the start, the part that is its own, and the shared end. */
export function splitAround(text: string, other: string): [string, string, string] {
  const [words, others] = [text.split(/(\s+)/), other.split(/(\s+)/)];
  const most = Math.min(words.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && words[start] === others[start]) start++;
  while (start + end < most && words.at(-1 - end) === others.at(-1 - end)) end++;
  const part = (from: number, to?: number): string => words.slice(from, to).join('');
  return [part(0, start), part(start, words.length - end), part(words.length - end)];
}
