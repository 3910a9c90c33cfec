import { z } from 'zod';
import { Meter, OutOfWork } from '../meter.js';
import { gapBetween } from './subset.js';

const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';
const [STRING, NUMBER] = [{ type: 'string' }, { type: 'number' }];
const open = (properties, required: string[] = []) => ({ type: 'object', properties, required });
const closed = (properties, required?) => ({ ...open(properties, required), additionalProperties: false });
const tree = (value) => ({
  $ref: '#/$defs/tree',
  $defs: { tree: open({ value, children: { type: 'array', items: { $ref: '#/$defs/tree' } } }) },
});
const extended = (properties) => ({ allOf: [open({ a: STRING })], properties, unevaluatedProperties: false });
const when = (then) => ({ type: 'object', if: { required: ['a'] }, then });

function gap(narrow, wide) {
  const found = gapBetween(narrow, wide, new Meter());
  return found && `${found.path.join('.')} may ${found.may}`.trim();
}

describe('gapBetween', () => {
  it.each([
    ['an optional field', closed({ a: STRING }), closed({ a: STRING, b: NUMBER }), 'b may be present'],
    ['a field in an open object', open({ a: STRING, b: NUMBER }), open({ a: STRING }), 'b may be an object'],
    ['required', open({ a: STRING }, ['a']), open({ a: STRING }), 'a may be absent'],
    ['closing', closed({}), open({}), 'may have fields that are not listed'],
    ['an enum', { enum: ['a'] }, { type: 'string', enum: ['b', 'a'] }, 'may be "b"'],
    ['a const', { const: 'a' }, { type: 'string', maxLength: 1 }, 'may be other than "a"'],
    ['a range', { minimum: 1, maximum: 5 }, { exclusiveMinimum: 0, maximum: 5 }, 'may be below 1'],
    [
      'whole numbers',
      { type: 'integer', exclusiveMaximum: 6 },
      { ...NUMBER, maximum: 5 },
      'may be a fraction',
    ],
    ['a step', { multipleOf: 0.1 }, { multipleOf: 0.01 }, 'may be no multiple of 0.1'],
    ['a length', { maxLength: 5 }, { maxLength: 9 }, 'may have more than 5 characters'],
    ['a pattern', { pattern: '^a' }, {}, 'may miss the pattern "^a"'],
    [
      'a format',
      { $schema: DRAFT_7, format: 'email' },
      { format: 'email' },
      'may be outside the format "email"',
    ],
    ['nullable', STRING, { ...STRING, nullable: true }, 'may be null'],
    [
      'anyOf',
      { type: ['string', 'null'] },
      { anyOf: [STRING, NUMBER, { type: 'null' }] },
      'may be a whole number',
    ],
    ['items', { items: open({ a: STRING }, ['a']) }, { items: open({ a: STRING }) }, '*.a may be absent'],
    ['unique items', { uniqueItems: true, minItems: 1 }, { minItems: 1 }, 'may hold the same item twice'],
    [
      'tuples, across drafts',
      { $schema: DRAFT_7, items: [STRING], additionalItems: false },
      { prefixItems: [STRING, NUMBER] },
      '1 may be present',
    ],
    ['a recursive $ref', tree(STRING), tree({ type: ['string', 'null'] }), 'value may be null'],
    [
      'a map',
      { additionalProperties: { type: 'integer' } },
      { additionalProperties: NUMBER },
      '* may be a fraction',
    ],
    ['unevaluatedProperties', extended({}), extended({ b: NUMBER }), 'b may be present'],
    ['a condition', when({ required: ['b', 'c'] }), when({ required: ['b'] }), 'c may be absent'],
    ['not', { not: { enum: [1, 2] } }, { not: { const: 1 } }, 'may fail "not"'],
  ])('proves a change of %s one way, and names the gap the other way', (_what, narrow, wide, reverse) => {
    expect(gap(narrow, wide)).toBeUndefined();
    expect(gap(wide, narrow)).toBe(reverse);
  });

  const tagged = (...options) => z.discriminatedUnion('by', options as any);
  const card = (digits) => z.strictObject({ by: z.literal('card'), digits });
  const cash = z.strictObject({ by: z.literal('cash') });

  describe.each(['draft-2020-12', 'draft-07'])('as Zod writes %s', (target) => {
    it.each([
      [z.strictObject({ to: z.email() }), z.strictObject({ to: z.email(), cc: z.email().optional() })],
      [z.object({ a: z.int(), b: z.uuid() }), z.object({ a: z.number().default(1) })],
      [z.object({ a: z.enum(['x']) }), z.object({ a: z.enum(['x', 'y']).nullable() })],
      [z.array(z.string().min(2)).max(3), z.array(z.union([z.string(), z.number()]))],
      [z.record(z.string(), z.int().positive()), z.record(z.string(), z.int().min(1).nullish())],
      [z.tuple([z.string()]), z.tuple([z.string().nullable()])],
      [tagged(card(z.string())), tagged(cash, card(z.string()))],
      [tagged(cash, card(z.string().max(4))), tagged(cash, card(z.string()))],
    ])('proves widening %#, and only that way', (...sides) => {
      const [narrow, wide] = sides.map((side) => z.toJSONSchema(side, { target, io: 'input' }));
      expect(gap(narrow, wide)).toBeUndefined();
      expect(gap(wide, narrow)).toBeDefined();
    });
  });

  it('does not let a failed choice leave behind what it assumed', () => {
    const list = (id, tag) => ({ $id: id, ...open({ next: open({ list: { $ref: id } }), tag }) });
    const narrow = list('narrow', STRING);
    const wide = {
      anyOf: [
        { properties: { next: { properties: { list: { $ref: 'wide' } } }, tag: false } },
        { properties: { next: { $ref: 'wide#/properties/next' } } },
      ],
      $defs: { wide: list('wide', NUMBER) },
    };
    expect(gap(narrow, wide)).toBeDefined();
  });

  it('gives up on choices that multiply', () => {
    const choice = (at) => ({ anyOf: [{ required: [`a${at}`] }, { required: [`b${at}`] }] });
    const narrow = { allOf: Array.from({ length: 40 }, (_, at) => choice(at)) };
    expect(() => gap(narrow, { minProperties: 1 })).toThrow(OutOfWork);
    expect(gap(narrow, { ...narrow, description: 'The same.' })).toBeUndefined();
  });

  it('has the work for wide objects and big unions', () => {
    const fields = (most) =>
      Array.from({ length: 400 }, (_, at) => [`f${at}`, { enum: ['a', 'b'].slice(0, most) }]);
    expect(gap(closed(Object.fromEntries(fields(1))), closed(Object.fromEntries(fields(2))))).toBeUndefined();
    const union = (length) => ({
      oneOf: Array.from({ length }, (_, at) => closed({ by: { const: at }, text: STRING }, ['by', 'text'])),
    });
    expect(gap(union(50), union(51))).toBeUndefined();
  });
});
