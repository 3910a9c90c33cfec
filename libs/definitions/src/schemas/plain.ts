import type { Json } from '#contracts';

/** The schema that a `$ref` leads to. Ajv and `JSON.stringify` pass over a key that is a symbol. */
export const TARGET = Symbol('target');
export const DESCRIPTION = Symbol('description');

export type TypeName = 'null' | 'boolean' | 'integer' | 'number' | 'string' | 'array' | 'object';

/**
 * A schema of either draft, restated in a small part of 2020-12 with its references resolved. Validating,
 * comparing versions and writing types all start from this form, so they agree on what a schema means.
 */
export type Plain = boolean | Keywords;

export interface Keywords {
  [TARGET]?: Plain;
  [DESCRIPTION]?: string;
  $ref?: string;
  type?: TypeName[];
  enum?: Json[];
  allOf?: Plain[];
  anyOf?: Plain[];
  oneOf?: Plain[];
  not?: Plain;
  if?: Plain;
  then?: Plain;
  else?: Plain;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  multipleOf?: number;
  minLength?: number;
  maxLength?: number;
  pattern?: string;
  /** Only where formats are asserted. */
  format?: string;
  prefixItems?: Plain[];
  items?: Plain;
  unevaluatedItems?: Plain;
  contains?: Plain;
  minContains?: number;
  maxContains?: number;
  minItems?: number;
  maxItems?: number;
  uniqueItems?: boolean;
  properties?: Record<string, Plain>;
  patternProperties?: Record<string, Plain>;
  additionalProperties?: Plain;
  unevaluatedProperties?: Plain;
  propertyNames?: Plain;
  required?: string[];
  minProperties?: number;
  maxProperties?: number;
  dependentRequired?: Record<string, string[]>;
  dependentSchemas?: Record<string, Plain>;
}

export interface PlainSchema {
  root: Plain;
  /** By the `$ref` that leads to each. */
  targets: Map<string, Plain>;
  /** Every subschema that is not just true or false. */
  parts: Keywords[];
}

export const isPresent = <Value>(value: Value | undefined): value is Value => value !== undefined;

/** A name such as `constructor` is only there if the schema has it. */
export const own = <Value>(byName: Record<string, Value> | undefined, name: string): Value | undefined =>
  byName && Object.hasOwn(byName, name) ? byName[name] : undefined;

/** The subschemas that every value must also fit. */
export const conjunctsOf = (schema: Keywords): Plain[] =>
  [schema[TARGET], ...(schema.allOf ?? [])].filter(isPresent);

/** The subschemas that may apply to the value itself, rather than to its items or members. */
export const inPlaceOf = (schema: Keywords): Plain[] =>
  [
    ...conjunctsOf(schema),
    ...(schema.anyOf ?? []),
    ...(schema.oneOf ?? []),
    ...Object.values(schema.dependentSchemas ?? {}),
    schema.not,
    schema.if,
    schema.then,
    schema.else,
  ].filter(isPresent);

/** The schema and all that `next` leads to from it, each once. */
export function closureOf(schema: Plain, next: (schema: Keywords) => Plain[]): Keywords[] {
  const found = new Set([schema]);
  for (const one of found) if (typeof one === 'object') for (const more of next(one)) found.add(more);
  return [...found].filter((one) => typeof one === 'object');
}
