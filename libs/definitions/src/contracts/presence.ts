import { didYouMean, isObject, quoted, type Json } from '#contracts';
import { type Meter, OutOfWork } from '../meter.js';
import {
  casesOf,
  itemOf,
  memberOf,
  namesIn,
  prefixLength,
  requiredIn,
  stated,
  type Case,
} from '../schemas/cases.js';
import { closureOf, inPlaceOf, type Plain } from '../schemas/plain.js';
import { restate } from '../schemas/restate.js';
import { names } from '../schemas/unevaluated.js';
import { EVERY } from './field-path.js';

/** Where a path leaves what its schema describes. */
export interface Absence {
  /** No value can have the field. Otherwise the schema merely doesn't list it. */
  isCertain: boolean;
  /** The index of the key in question. */
  at: number;
  /** The fields that are listed there. */
  listed: string[];
}

const roots = new WeakMap<object, Plain>();

function rootOf(schema: Json): Plain {
  if (!isObject(schema)) return schema !== false;
  if (!roots.has(schema)) roots.set(schema, restate(schema).root);
  return roots.get(schema) ?? true;
}

/** For each part that the key may lead to, the schemas that it fits. */
function partsAt(one: Case, key: string, meter: Meter): Plain[][] {
  if (one.kind === 'array' && key === EVERY)
    return Array.from({ length: prefixLength(one) + 1 }, (_, index) => itemOf(one, index));
  if (one.kind === 'array') return /^\d+$/.test(key) ? [itemOf(one, Number(key))] : [];
  if (one.kind !== 'object') return [];
  const patterned = stated(one, 'patternProperties').flatMap((byPattern) => Object.values(byPattern));
  return key === EVERY
    ? [
        ...[...namesIn(one), EVERY].map((name) => memberOf(one, name, meter)),
        ...patterned.map((part) => [part]),
      ]
    : [memberOf(one, key, meter)];
}

function isSpokenOf(one: Case, key: string, meter: Meter): boolean {
  const parts = one.schemas.flatMap((schema) => closureOf(schema, inPlaceOf));
  meter.spend(20 * parts.length);
  return parts.some(
    (part) =>
      part.required?.includes(key) ||
      names(part, key, meter) ||
      Object.keys(part.additionalProperties ?? {}).length > 0,
  );
}

function search(cases: Case[], keys: readonly string[], at: number, meter: Meter): Absence | undefined {
  const key = keys[at];
  if (key === undefined) return undefined;
  const listedIn = (one: Case) => (one.kind === 'object' ? [...namesIn(one), ...requiredIn(one)] : []);
  const listed = [...new Set(cases.flatMap(listedIn))];
  meter.spend(5 * listed.length);
  let nearest: Absence = { isCertain: true, at, listed };
  for (const one of cases) {
    for (const schemas of partsAt(one, key, meter)) {
      const inner = casesOf(schemas, meter);
      if (inner.length === 0) continue;
      const isUnlisted = key !== EVERY && listedIn(one).length > 0 && !isSpokenOf(one, key, meter);
      const absence = isUnlisted ? { isCertain: false, at, listed } : search(inner, keys, at + 1, meter);
      if (!absence) return undefined;
      if (nearest.isCertain && (!absence.isCertain || absence.at > nearest.at)) nearest = absence;
    }
  }
  return nearest;
}

/** Undefined if the schema has the path, says nothing at all of that part, or is too involved to tell. */
export function absenceOf(
  schema: Json | undefined,
  keys: readonly string[],
  meter: Meter,
): Absence | undefined {
  try {
    return schema === undefined ? undefined : search(casesOf([rootOf(schema)], meter), keys, 0, meter);
  } catch (error) {
    if (error instanceof OutOfWork) return undefined;
    throw error;
  }
}

/** Such as `has no "output.priorty". Did you mean "priority"?` */
export function describeAbsence(
  { isCertain, at, listed }: Absence,
  side: string,
  keys: readonly string[],
): string {
  const path = quoted([side, ...keys.slice(0, at + 1)].join('.'));
  return `${isCertain ? 'has no' : 'does not list'} ${path}.${didYouMean(keys[at] ?? '', listed)}`;
}
