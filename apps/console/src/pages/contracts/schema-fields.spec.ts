import type { Json } from '#contracts';
import { fieldsOf, MAX_FIELDS } from './schema-fields.js';

const linesOf = (schema: Json): string[] =>
  fieldsOf(schema, 'input').map(({ path, type, isRequired, rules }) =>
    [`${['input', ...path].join('.')}${isRequired ? '!' : ''}: ${type}`, ...rules].join('; '),
  );

it('tells objects, lists, maps and tuples by the paths that a contract uses', () => {
  expect(
    linesOf({
      type: 'object',
      required: ['tags', 'constructor'],
      additionalProperties: false,
      properties: {
        tags: { type: 'array', minItems: 1, items: { enum: ['a', 1] } },
        fees: { type: 'object', additionalProperties: { type: 'integer', minimum: 0, nullable: true } },
        pair: { type: 'array', prefixItems: [{ type: ['string', 'null'], pattern: '^\\d$' }, false] },
      },
    }),
  ).toEqual([
    'input: object; no other fields',
    'input.tags!: list; 1 or more items',
    'input.tags.*: fixed value; one of "a", 1',
    'input.fees: object',
    'input.fees.*: whole number or null; at least 0',
    'input.pair: list',
    'input.pair.0: text or null; matches ^\\d$',
    'input.pair.1: not allowed',
    'input.constructor!: anything',
  ]);
});

it('joins what allOf and $ref name, and stops where a schema holds itself', () => {
  const node = { type: 'object', properties: { kids: { type: 'array', items: { $ref: '#/$defs/a~1b' } } } };
  expect(
    linesOf({ $defs: { 'a/b': node }, allOf: [{ $ref: '#/$defs/a~1b' }, { required: ['kids'] }] }),
  ).toEqual(['input: object', 'input.kids!: list', 'input.kids.*: object; shaped like input']);
});

it('keeps alternatives apart, and owns up to what it leaves untold', () => {
  const schema: Json = {
    oneOf: [{ properties: { a: { const: 1 } } }, { properties: { a: { not: {} } } }, { $ref: '#anchor' }],
  };
  expect(linesOf(schema)).toEqual([
    'input: one of these',
    'input: anything',
    'input.a: fixed value; always 1',
    'input: anything',
    'input.a: anything; more rules in the JSON Schema',
    'input: anything; more rules in the JSON Schema',
  ]);
  expect(new Set(fieldsOf(schema, 'input').map(({ key }) => key)).size).toBe(6);
});

it('cuts a schema whose references double at each level', () => {
  const level = (at: number): Json => ({
    properties: { a: { $ref: `#/$defs/${at + 1}` }, b: { $ref: `#/$defs/${at + 1}` } },
  });
  const $defs = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [at, level(at)]));
  expect(fieldsOf({ $defs, $ref: '#/$defs/0' }, 'input')).toHaveLength(MAX_FIELDS);
});
