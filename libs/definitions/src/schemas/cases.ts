import { canonicalJson, isObject, type Json } from '#contracts';
import type { Meter } from '../meter.js';
import { matches } from '../regex.js';
import { closureOf, conjunctsOf, inPlaceOf, isPresent, own, type Keywords, type Plain } from './plain.js';
import { names } from './unevaluated.js';

/** JSON's types, with the numbers split so that no two kinds overlap. */
const KINDS = ['object', 'array', 'string', 'integer', 'fraction', 'boolean', 'null'] as const;
export type Kind = (typeof KINDS)[number];

/** Values of one kind that fit all of some schemas, with one choice made for each `anyOf` and `oneOf`. */
export interface Case {
  kind: Kind;
  schemas: readonly Keywords[];
  /** Where they can be listed, no value of the case is missing here. */
  values?: readonly Json[];
}

const FEW_VALUES: Partial<Record<Kind, Json[]>> = { boolean: [true, false], null: [null] };
const ANYTHING = KINDS.map((kind): Case => ({ kind, schemas: [], values: FEW_VALUES[kind] }));

function kindOf(value: Json): Kind {
  if (typeof value === 'number') return Number.isInteger(value) ? 'integer' : 'fraction';
  if (typeof value === 'object') return isObject(value) ? 'object' : value ? 'array' : 'null';
  return typeof value === 'string' ? 'string' : 'boolean';
}

const isNumeric = (kind: Kind): boolean => kind === 'integer' || kind === 'fraction';

export const admits = ({ type }: Keywords, kind: Kind): boolean =>
  type?.some((name) => name === kind || (name === 'number' && isNumeric(kind))) ?? true;

function valuesLeft({ kind, values }: Case, allowed: Json[], meter: Meter): Json[] {
  const textOf = (value: Json): string => {
    const text = canonicalJson(value);
    meter.spend(10 + text.length);
    return text;
  };
  meter.spend(allowed.length);
  const known = values && new Set(values.map(textOf));
  return allowed.filter((value) => kindOf(value) === kind && (known?.has(textOf(value)) ?? true));
}

function narrowBy(one: Case, schema: Plain, meter: Meter): Case[] {
  meter.spend(10 + one.schemas.length);
  if (typeof schema === 'boolean') return schema ? [one] : [];
  if (!admits(schema, one.kind)) return [];
  const values = schema.enum ? valuesLeft(one, schema.enum, meter) : one.values;
  if (values?.length === 0) return [];
  let cases = narrowed([{ ...one, schemas: [...one.schemas, schema], values }], conjunctsOf(schema), meter);
  for (const choices of [schema.anyOf, schema.oneOf].filter(isPresent))
    cases = cases.flatMap((each) => choices.flatMap((choice) => narrowBy(each, choice, meter)));
  return cases;
}

/** What is left of these cases once a value must also fit the schemas. It may hold too much, never too little. */
export const narrowed = (cases: Case[], schemas: readonly Plain[], meter: Meter): Case[] =>
  schemas.reduce((left, schema) => left.flatMap((one) => narrowBy(one, schema, meter)), cases);

export const casesOf = (schemas: readonly Plain[], meter: Meter): Case[] =>
  narrowed(ANYTHING, schemas, meter);

/** What the case's schemas give for one keyword. */
export const stated = <Key extends keyof Keywords>({ schemas }: Case, keyword: Key) =>
  schemas.map((schema) => schema[keyword]).filter(isPresent) as NonNullable<Keywords[Key]>[];

export const requiredIn = (one: Case): Set<string> => new Set(stated(one, 'required').flat());

export const namesIn = (one: Case): string[] => stated(one, 'properties').flatMap(Object.keys);

/** What one schema's `properties`, `patternProperties` and `additionalProperties` ask of a member. */
export function askedOfMember(schema: Keywords, key: string, meter: Meter): Plain[] {
  const patterned = Object.entries(schema.patternProperties ?? {}).filter(([pattern]) =>
    matches(key, pattern, meter),
  );
  const named = [own(schema.properties, key), ...patterned.map(([, member]) => member)].filter(isPresent);
  meter.spend(5);
  return named.length > 0 ? named : [schema.additionalProperties].filter(isPresent);
}

/** The schema's `unevaluatedProperties`, unless `mayEvaluate` or a catch-all within it could get there first. */
export function unevaluatedBy(
  schema: Keywords,
  mayEvaluate: (part: Keywords) => boolean,
  meter: Meter,
): Plain[] {
  if (schema.unevaluatedProperties === undefined) return [];
  const parts = closureOf(schema, inPlaceOf);
  meter.spend(20 * parts.length);
  const catchesAll = (part: Keywords) =>
    part.additionalProperties !== undefined || (part !== schema && part.unevaluatedProperties !== undefined);
  return parts.some((part) => catchesAll(part) || mayEvaluate(part)) ? [] : [schema.unevaluatedProperties];
}

/** Schemas that this member of the case's objects surely fits. */
export const memberOf = ({ schemas }: Case, key: string, meter: Meter): Plain[] =>
  schemas.flatMap((schema) => [
    ...askedOfMember(schema, key, meter),
    ...unevaluatedBy(schema, (part) => names(part, key, meter), meter),
  ]);

/** Schemas that this item of the case's lists surely fits. */
export const itemOf = ({ schemas }: Case, index: number): Plain[] =>
  schemas.map((schema) => schema.prefixItems?.[index] ?? schema.items).filter(isPresent);

/** From this index on, all items are held to the same schemas. */
export const prefixLength = (one: Case): number =>
  Math.max(0, ...stated(one, 'prefixItems').map(({ length }) => length));
