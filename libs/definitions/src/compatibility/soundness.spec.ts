import fc from 'fast-check';
import { Meter } from '../meter.js';
import { compileSchema } from '../schemas/schema.js';
import { gapBetween } from './subset.js';

const PAIRS = 250;

// Schemas and values draw on the same few words and numbers, so that they often meet.
const key = fc.constantFrom('a', 'b', 'ab');
const count = fc.nat(2);
const number = fc.constantFrom(-1, 0, 0.5, 1, 1.5, 2);
const pattern = fc.constantFrom('^a', 'b$');
const type = fc.constantFrom('null', 'boolean', 'integer', 'number', 'string', 'array', 'object');
const scalar = fc.oneof(number, fc.constantFrom(null, true, false, '', 'a', 'b', 'ab', 'cab'));
const some = (item) => fc.array(item, { minLength: 1, maxLength: 2 });
const byKey = (keys, item) => fc.dictionary(keys, item, { maxKeys: 3, noNullPrototype: true });

const valueOf = (depth) =>
  depth === 0
    ? scalar
    : fc.oneof(
        scalar,
        fc.array(valueOf(depth - 1), { maxLength: 3 }),
        byKey(fc.oneof(key, key, fc.constant('c')), valueOf(depth - 1)),
      );

const LEAVES = {
  type: fc.uniqueArray(type, { minLength: 1, maxLength: 3 }),
  enum: fc.uniqueArray(valueOf(1), { minLength: 1, maxLength: 3, selector: (one) => JSON.stringify(one) }),
  const: scalar,
  ...Object.fromEntries(
    ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'].map((name) => [name, number]),
  ),
  ...Object.fromEntries(
    ['Length', 'Items', 'Properties', 'Contains'].flatMap((what) => [
      [`min${what}`, count],
      [`max${what}`, count],
    ]),
  ),
  multipleOf: fc.constantFrom(0.5, 1, 2),
  pattern,
  uniqueItems: fc.boolean(),
  required: fc.uniqueArray(key, { maxLength: 2 }),
  dependentRequired: byKey(key, fc.uniqueArray(key, { maxLength: 2 })),
};

/** Keywords that bear on each other, and so are drawn together. */
const FAMILIES = [
  /type|enum|const|imum|multiple|Length|pattern$|Of$|not/,
  /type|[iI]tems|[cC]ontains|allOf|anyOf/,
  /type|ropert|equired|dependent|allOf|anyOf/,
  /roperties$|required/,
  /Of$|not|if|then|else|type|required|^properties/,
];

function keywordsOf(depth) {
  if (depth === 0) return LEAVES;
  const same = schemaOf(depth - 1);
  const below = fc.oneof(
    { arbitrary: same, weight: 5 },
    { arbitrary: fc.constant({ $ref: '#' }), weight: 1 },
  );
  const each = (names, arbitrary) => Object.fromEntries(names.split(' ').map((name) => [name, arbitrary]));
  return {
    ...LEAVES,
    ...each('allOf anyOf oneOf', some(same)),
    ...each('not if then else', same),
    ...each(
      'items contains unevaluatedItems additionalProperties unevaluatedProperties propertyNames',
      below,
    ),
    prefixItems: some(below),
    properties: byKey(key, below),
    patternProperties: byKey(pattern, below),
    dependentSchemas: byKey(key, same),
  };
}

function schemaOf(depth) {
  const entries = Object.entries<any>(keywordsOf(depth));
  const families = FAMILIES.map((family) => {
    const entry = fc.oneof(
      ...entries
        .filter(([name]) => family.test(name))
        .map(([name, value]) => fc.tuple(fc.constant(name), value)),
    );
    return fc.array(entry, { minLength: 1, maxLength: 2 + depth }).map(Object.fromEntries);
  });
  return fc.oneof(fc.boolean(), ...families);
}

/** A copy of `schema` with one keyword, at some depth, dropped or taken from `donor`. */
function edited(schema, donor, [pick = 0, ...picks]: number[]) {
  if (typeof schema !== 'object' || typeof donor !== 'object') return donor;
  const names = Object.keys({ ...schema, ...donor });
  const name = names[pick % names.length]!;
  const { [name]: old, ...rest } = schema;
  if (old === undefined || pick % 5 === 0) return name in donor ? { ...rest, [name]: donor[name] } : rest;
  if (name in LEAVES || name === '$ref') return name in donor ? { ...rest, [name]: donor[name] } : rest;
  const inside = (part) => edited(part, FRESH[pick % FRESH.length], picks);
  if (Array.isArray(old))
    return { ...rest, [name]: old.with(pick % old.length, inside(old[pick % old.length])) };
  if (!/^(properties|pattern|dependent)/.test(name)) return { ...rest, [name]: inside(old) };
  const [member = 'a'] = Object.keys(old).slice(pick % 2);
  return { ...rest, [name]: { ...old, [member]: inside(old[member] ?? true) } };
}

const FRESH = fc.sample(schemaOf(0), { seed: 1, numRuns: 500 });
const VALUES = fc.sample(valueOf(2), { seed: 2, numRuns: 300 });

it('never passes a change that the validator shows to be breaking, and proves most that are not', () => {
  const seen = { proven: 0, provenAndStrict: 0, unrefuted: 0, refuted: 0 };
  const picks = fc.array(fc.noBias(fc.nat(9999)), { minLength: 3, maxLength: 3 });
  const property = fc.property(schemaOf(2), schemaOf(1), picks, (schema, donor, path) => {
    const sides = [schema, edited(schema, donor, path)].map((source) => {
      const validate = compileSchema(source, new Meter());
      return { source, fits: VALUES.map((value) => !validate(value, new Meter())) };
    });
    for (const [narrow, wide] of [sides, sides.toReversed()] as any) {
      const witness = VALUES.findIndex((_, at) => narrow.fits[at] && !wide.fits[at]);
      seen[witness < 0 ? 'unrefuted' : 'refuted']++;
      if (gapBetween(narrow.source, wide.source, new Meter())) continue;
      if (witness >= 0)
        throw new Error(`Passed: ${JSON.stringify([narrow.source, wide.source, VALUES[witness]])}`);
      seen.proven++;
      if (narrow.fits.includes(true) && wide.fits.some((fits, at) => fits && !narrow.fits[at]))
        seen.provenAndStrict++;
    }
  });
  fc.assert(property, { seed: 7, numRuns: PAIRS, endOnFailure: true });
  expect(seen.refuted).toBeGreaterThan(PAIRS / 4);
  expect(seen.provenAndStrict).toBeGreaterThan(PAIRS / 5);
  expect(seen.proven / seen.unrefuted).toBeGreaterThan(0.85);
});
