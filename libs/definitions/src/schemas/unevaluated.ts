import type { ErrorObject, SchemaValidateFunction } from 'ajv';
import type { Ajv2020 } from 'ajv/dist/2020.js';
import { isObject, type Json, type JsonObject } from '#contracts';
import type { Meter } from '../meter.js';
import { matches } from '../regex.js';
import type { Fits } from './keywords.js';
import { closureOf, conjunctsOf, isPresent, own, type Keywords, type Plain } from './plain.js';

/** Whether `properties` or `patternProperties` speaks of this key. */
export const names = (schema: Keywords, key: string, meter: Meter): boolean =>
  own(schema.properties, key) !== undefined ||
  Object.keys(schema.patternProperties ?? {}).some((pattern) => matches(key, pattern, meter));

/** The schema, and those of its subschemas that hold for this very value. */
function inForce(schema: Keywords, value: Json, fits: Fits, meter: Meter): Keywords[] {
  return closureOf(schema, (one) => {
    const { anyOf = [], oneOf = [], dependentSchemas = {} } = one;
    meter.spend(20);
    return [
      ...conjunctsOf(one),
      ...[...anyOf, ...oneOf].filter((choice) => fits(choice, value)),
      ...(one.if === undefined ? [] : fits(one.if, value) ? [one.if, one.then] : [one.else]),
      ...meter
        .keysOf(dependentSchemas)
        .map((key) => (isObject(value) && Object.hasOwn(value, key) ? dependentSchemas[key] : undefined)),
    ].filter(isPresent);
  });
}

/** Ajv's own lose track of what `contains`, a lone `if` and nested `items` have evaluated. */
export function replaceUnevaluated(ajv: Ajv2020, fits: Fits, meter: () => Meter): void {
  function add(
    keyword: 'unevaluatedItems' | 'unevaluatedProperties',
    type: 'array' | 'object',
    evaluates: (schema: Keywords, key: string, member: Json) => boolean,
  ): void {
    const validate: SchemaValidateFunction = (rest: Plain, value: Json[] | JsonObject, parent = {}) => {
      const schemas = inForce(parent as Keywords, value, fits, meter());
      if (schemas.some((one) => one !== parent && one[keyword] !== undefined)) return true;
      const stray = Object.entries(value).find(([key, member]) => {
        meter().spend(8 + schemas.length);
        return !schemas.some((one) => evaluates(one, key, member)) && !fits(rest, member);
      });
      const error: Partial<ErrorObject> | undefined = stray && {
        params: { unevaluated: type === 'array' ? Number(stray[0]) : stray[0] },
      };
      validate.errors = error && [error];
      return !stray;
    };
    ajv.removeKeyword(keyword).addKeyword({ keyword, type, validate });
  }

  add(
    'unevaluatedItems',
    'array',
    ({ items, prefixItems = [], contains }, index, item) =>
      items !== undefined ||
      Number(index) < prefixItems.length ||
      (contains !== undefined && fits(contains, item)),
  );
  add(
    'unevaluatedProperties',
    'object',
    (schema, key) => schema.additionalProperties !== undefined || names(schema, key, meter()),
  );
}
