import { _, Name, type FuncKeywordDefinition, type KeywordDefinition } from 'ajv';
import type { Ajv2020 } from 'ajv/dist/2020.js';
import { canonicalJson, isObject, type Json } from '#contracts';
import { isEqual } from '../equality.js';
import type { Meter } from '../meter.js';
import { isMultiple } from './multiple.js';
import type { Keywords, Plain } from './plain.js';

export type Fits = (schema: Plain, value: Json) => boolean;

/** Keywords that go through all of a value's characters, items or keys. */
const WALKS = /^(?:m..Length|.*Properties|propertyNames|items|format)$/;

/** In Ajv's generated code: how many errors are gathered so far. Each failing reference copies them all. */
const ERROR_COUNT = new Name('errors');

function payForWalk(value: Json, meter: Meter): void {
  if (typeof value === 'string') meter.scan(value);
  else if (Array.isArray(value)) meter.spend(value.length);
  else if (isObject(value)) meter.keysOf(value);
}

function areUnique(items: Json[], meter: Meter): boolean {
  const texts = items.map((item) => {
    const text = typeof item === 'object' ? canonicalJson(item) : JSON.stringify(item);
    meter.spend(8 + text.length * (typeof item === 'object' ? 2 : 0.25));
    return text;
  });
  return new Set(texts).size === items.length;
}

const shown = (value: unknown): string => JSON.stringify(value).slice(0, 200);

const mustBeOneOf = (allowed: Json[]): string =>
  allowed.length === 0
    ? 'is not allowed'
    : `must be ${allowed.length === 1 ? shown(allowed[0]) : `one of ${shown(allowed)}`}`;

/** Ajv's own equality calls a `valueOf` that it finds in the data, its `uniqueItems` is quadratic, and its `multipleOf` rounds. */
export function replaceComparisons(ajv: Ajv2020, meter: () => Meter): void {
  const keywords: (FuncKeywordDefinition & { keyword: string })[] = [
    {
      keyword: 'multipleOf',
      type: 'number',
      validate(step: number, value: number) {
        meter().spend(20);
        return isMultiple(value, step);
      },
      error: { message: ({ schema }) => `must be a multiple of ${shown(schema)}` },
    },
    {
      keyword: 'enum',
      validate: (allowed: Json[], value: Json) => allowed.some((one) => isEqual(one, value, meter())),
      error: { message: ({ schema }) => mustBeOneOf(schema as Json[]) },
    },
    {
      keyword: 'uniqueItems',
      type: 'array',
      validate: (isAsked: boolean, items: Json[]) => !isAsked || areUnique(items, meter()),
      error: { message: 'must not hold the same item twice' },
    },
  ];
  for (const keyword of keywords)
    ajv.removeKeyword(keyword.keyword).addKeyword({ ...keyword, errors: false });
}

/**
 * Ajv's `contains` lets an empty list inherit the verdict on the list before it. Its `prefixItems` skips the
 * keywords after it when a list is short, so it goes last.
 */
export function mendLists(ajv: Ajv2020, fits: Fits): void {
  const prefixItems = ajv.getKeyword('prefixItems') as KeywordDefinition;
  ajv.removeKeyword('prefixItems').addKeyword({ ...prefixItems, before: undefined });
  ajv.removeKeyword('contains').addKeyword({
    keyword: 'contains',
    type: 'array',
    before: 'prefixItems',
    errors: false,
    validate(sought: Plain, items: Json[], parent = {}) {
      const { minContains = 1, maxContains = Infinity } = parent as Keywords;
      const { length } = items.filter((item) => fits(sought, item));
      return length >= minContains && length <= maxContains;
    },
    error: { message: 'must have the right number of items that fit "contains"' },
  });
}

/** Makes every keyword pay before it runs. A few lines of `$ref` can otherwise take 2^n steps. */
export function meterKeywords(ajv: Ajv2020, meter: () => Meter): void {
  for (const name of Object.keys(ajv.RULES.all)) {
    const definition = ajv.getKeyword(name);
    if (typeof definition !== 'object' || !('code' in definition)) continue;
    const { code } = definition;
    const [walks, refers] = [WALKS.test(name), name === '$ref'];
    const pay = (value: Json, work: number, errors: number): void => {
      meter().spend(refers ? 20 + errors : work);
      if (walks) payForWalk(value, meter());
    };
    definition.code = (context, ruleType) => {
      const { gen, data } = context;
      const schema = context.schema as Json;
      const work = 2 + (typeof schema === 'object' && schema !== null ? Object.keys(schema).length : 0);
      gen.code(_`${gen.scopeValue('func', { ref: pay })}(${data}, ${work}, ${ERROR_COUNT})`);
      code(context, ruleType);
    };
  }
}
