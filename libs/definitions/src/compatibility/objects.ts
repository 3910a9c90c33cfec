import { quoted } from '#contracts';
import { EVERY } from '../contracts/field-path.js';
import {
  askedOfMember,
  casesOf,
  memberOf,
  namesIn,
  narrowed,
  requiredIn,
  stated,
  unevaluatedBy,
} from '../schemas/cases.js';
import type { Case } from '../schemas/cases.js';
import {
  closureOf,
  conjunctsOf,
  inPlaceOf,
  isPresent,
  own,
  type Keywords,
  type Plain,
} from '../schemas/plain.js';
import { names } from '../schemas/unevaluated.js';
import { countGap, firstGap, may, type Prover, type Rule } from './proof.js';

const ANY_STRING: Keywords = { type: ['string'] };

const patternsOf = (schema: Keywords): string[] => Object.keys(schema.patternProperties ?? {});

const mayHave = (one: Case, key: string, prover: Prover): boolean =>
  stated(one, 'propertyNames').every((schema) => prover.fits(schema, key)) &&
  casesOf(memberOf(one, key, prover.meter), prover.meter).length > 0;

/**
 * For a key that no `properties` names: the sets of schemas of which its member surely fits one. The key is
 * known to match `matched`, and to match none of `missed`.
 */
function othersOf(one: Case, key: { matched?: string; missed?: string[] }, { meter }: Prover): Plain[][] {
  const isPossible = (pattern: string) => !key.missed?.includes(pattern);
  const choicesIn = (schema: Keywords): Plain[] => {
    const sure = key.matched === undefined ? undefined : own(schema.patternProperties, key.matched);
    if (sure !== undefined) return [sure];
    const [unevaluated] = unevaluatedBy(schema, (part) => patternsOf(part).some(isPossible), meter);
    const patterned = Object.entries(schema.patternProperties ?? {}).filter(([pattern]) =>
      isPossible(pattern),
    );
    return [...patterned.map(([, member]) => member), schema.additionalProperties ?? unevaluated ?? true];
  };
  return one.schemas.reduce<Plain[][]>(
    (sets, schema) => {
      const choices = choicesIn(schema);
      meter.spend(sets.length * choices.length * (10 + one.schemas.length));
      return sets.flatMap((set) => choices.map((choice) => [...set, choice]));
    },
    [[]],
  );
}

/** Each key that either side names. Those under `unevaluatedProperties` include what its choices name. */
function keysOf(one: Case, wide: Keywords): Set<string> {
  const parts = one.schemas.flatMap((schema) =>
    schema.unevaluatedProperties === undefined ? [schema] : closureOf(schema, inPlaceOf),
  );
  const wideParts = wide.unevaluatedProperties === undefined ? [wide] : closureOf(wide, conjunctsOf);
  return new Set([...parts, ...wideParts].flatMap(({ properties = {} }) => Object.keys(properties)));
}

/** The parts of a schema that surely evaluate what they name, or undefined if nothing is left unevaluated. */
function evaluators(wide: Keywords): Keywords[] | undefined {
  if (wide.unevaluatedProperties === undefined) return undefined;
  const parts = closureOf(wide, conjunctsOf);
  return parts.some((part) => part.additionalProperties !== undefined) ? undefined : parts;
}

const namedMembers: Rule = (one, wide, prover) => {
  const { meter } = prover;
  const parts = evaluators(wide);
  return firstGap(keysOf(one, wide), (key) => {
    const isLeft = parts?.every((part) => !names(part, key, meter));
    const asked = [...askedOfMember(wide, key, meter), isLeft ? wide.unevaluatedProperties : undefined];
    const known = memberOf(one, key, meter);
    const gap = firstGap(asked.filter(isPresent), (schema) => prover.below(key, known, schema));
    if (!gap || !mayHave(one, key, prover)) return undefined;
    if (!names(wide, key, meter) && asked.includes(false)) return { ...gap, onlyNamedBy: 'narrow' };
    const isUnnamed =
      !namesIn(one).includes(key) && known.every((schema) => schema === true || prover.isSame(schema, {}));
    return isUnnamed ? { ...gap, onlyNamedBy: 'wide' } : gap;
  });
};

const otherMembers: Rule = (one, wide, prover) => {
  const gapFor = (key: Parameters<typeof othersOf>[1], asked: Plain | undefined) =>
    asked === undefined
      ? undefined
      : firstGap(othersOf(one, key, prover), (known) => prover.below(EVERY, known, asked));
  const parts = evaluators(wide);
  const gap =
    firstGap(Object.entries(wide.patternProperties ?? {}), ([matched, asked]) =>
      gapFor({ matched }, asked),
    ) ??
    gapFor({ missed: patternsOf(wide) }, wide.additionalProperties) ??
    (parts && gapFor({ missed: parts.flatMap(patternsOf) }, wide.unevaluatedProperties));
  return gap?.path.length === 1 && gap.may === 'be present' ? may('have fields that are not listed') : gap;
};

/** All the keys that the case's objects can have, if those can be listed. */
function onlyKeys(one: Case, prover: Prover): string[] | undefined {
  const isClosed = othersOf(one, {}, prover).every((known) => known.includes(false));
  return isClosed ? [...keysOf(one, {})].filter((key) => mayHave(one, key, prover)) : undefined;
}

const presence: Rule = (one, { required = [], dependentRequired = {} }, prover) => {
  const present = requiredIn(one);
  const absent = required.find((key) => !present.has(key));
  if (absent !== undefined) return may('be absent', absent);
  return firstGap(Object.entries(dependentRequired), ([key, needs]) => {
    const along = new Set(stated(one, 'dependentRequired').flatMap((byKey) => own(byKey, key) ?? []));
    const missing = needs.find((need) => need !== key && !present.has(need) && !along.has(need));
    return missing !== undefined && mayHave(one, key, prover)
      ? may(`be absent beside ${quoted(key)}`, missing)
      : undefined;
  });
};

const dependents: Rule = (one, { dependentSchemas = {} }, prover) =>
  firstGap(Object.entries(dependentSchemas), ([key, asked]) => {
    const known = stated(one, 'dependentSchemas').map((byKey) => own(byKey, key) ?? true);
    return mayHave(one, key, prover) ? prover.within(narrowed([one], known, prover.meter), asked) : undefined;
  });

const keys: Rule = (one, { propertyNames, minProperties, maxProperties }, prover) => {
  if ((propertyNames ?? minProperties ?? maxProperties) === undefined) return undefined;
  const only = onlyKeys(one, prover);
  const gap =
    propertyNames === undefined || only?.every((key) => prover.fits(propertyNames, key))
      ? undefined
      : prover.below(EVERY, [ANY_STRING, ...stated(one, 'propertyNames')], propertyNames);
  if (gap) return { ...gap, path: [], may: `have a key that may ${gap.may}` };
  const least = Math.max(requiredIn(one).size, ...stated(one, 'minProperties'));
  const most = Math.min(only?.length ?? Infinity, ...stated(one, 'maxProperties'));
  return countGap('fields', [least, most], minProperties, maxProperties);
};

export const OBJECTS = [presence, namedMembers, otherMembers, keys, dependents];
