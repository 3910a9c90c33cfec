import type { Json } from '#contracts';
import type { Meter } from '../meter.js';
import type { Path } from '../path.js';
import type { Case } from '../schemas/cases.js';
import type { Keywords, Plain } from '../schemas/plain.js';

/** Why the values of one schema are not known to fit another. */
export interface Gap {
  /** From the value down to the part in question, with `*` for any item or any other key. */
  path: Path;
  /** What the narrow side allows and the wide one doesn't. It completes "It may …". */
  may: string;
  /** No value need show it: the proof just doesn't reach that far. */
  isUnproven?: true;
  /** Only one side names this field, and the other lets it be anything, or nothing. */
  onlyNamedBy?: 'narrow' | 'wide';
}

/** What a rule can ask in turn. */
export interface Prover {
  meter: Meter;
  /** For an item or a member that fits all of `narrow`. */
  below(key: string | number, narrow: readonly Plain[], wide: Plain): Gap | undefined;
  /** For the value itself. */
  within(cases: Case[], wide: Plain): Gap | undefined;
  isSame(a: unknown, b: unknown): boolean;
  isEmpty(one: Case): boolean;
  fits(schema: Plain, value: Json): boolean;
}

/** Proves that every value of a case meets some keywords of `wide`, or says why it can't. */
export type Rule = (one: Case, wide: Keywords, prover: Prover) => Gap | undefined;

export const may = (what: string, ...path: Path): Gap => ({ path, may: what });

export const unproven = (keyword: string): Gap => ({ path: [], may: `fail "${keyword}"`, isUnproven: true });

export function firstGap<Item>(
  items: Iterable<Item>,
  gapOf: (item: Item) => Gap | undefined,
): Gap | undefined {
  for (const item of items) {
    const gap = gapOf(item);
    if (gap) return gap;
  }
  return undefined;
}

/** For a count that the narrow side keeps between `least` and `most`. */
export function countGap(
  noun: string,
  [least, most]: [number, number],
  min = 0,
  max = Infinity,
): Gap | undefined {
  if (least < min) return may(`have fewer than ${min} ${noun}`);
  return most > max ? may(`have more than ${max} ${noun}`) : undefined;
}
