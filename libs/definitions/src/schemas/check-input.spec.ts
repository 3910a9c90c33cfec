import { parse, refused, workflowWith } from '../definitions.fixture.js';
import { checkInput } from './check-input.js';

const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';
const check = (schema, input) => checkInput({ name: 'w', input: schema } as any, input);
const apply = (schema) => parse(`${workflowWith('a: { script: 1 }')}input: ${JSON.stringify(schema)}`);

const ASSERTED = { 'x-assert-format': true };

/** A generic list, whose user supplies the type of its items. */
const listOf = (type) => ({
  $id: 'https://example.com/typed',
  $ref: 'list',
  $defs: {
    item: { $dynamicAnchor: 'item', type },
    list: { $id: 'list', items: { $dynamicRef: '#item' }, $defs: { item: { $dynamicAnchor: 'item' } } },
  },
});

function doubling(keyword, leaf) {
  const $defs = { d0: leaf };
  for (let n = 1; n <= 50; n++) $defs[`d${n}`] = { [keyword]: Array(2).fill({ $ref: `#/$defs/d${n - 1}` }) };
  return { $defs, properties: { a: { $ref: '#/$defs/d50' } } };
}

describe('checkInput', () => {
  it.each([
    [undefined, 1],
    [true, 1],
    [{ type: 'object', 'x-owner': 'billing', properties: { a: { default: 1 } } }, {}],
    [{ properties: { toString: { type: 'string' } } }, {}],
    [{ enum: [{ valueOf: 1, constructor: {} }] }, { constructor: {}, valueOf: 1 }],
    [{ uniqueItems: true }, [1, '1', { valueOf: 1 }, { valueOf: 2 }]],
    [{ multipleOf: 0.01 }, 19.99],
    [{ multipleOf: 0.01 }, 123456789012.07],
    [{ format: 'email' }, 'only a note in 2020-12'],
    [{ type: 'string', nullable: true }, null],
    [{ $schema: DRAFT_7, definitions: { any: true }, $ref: '#/definitions/any', type: 'string' }, 1],
    [{ if: { properties: { a: true } }, unevaluatedProperties: false }, { a: 1 }],
    [listOf('string'), ['a']],
    [{ pattern: '^\\u00e9\\d$' }, 'é1'],
    [{ $defs: { n: { $anchor: 'n', type: 'number' } }, items: { $ref: '#n' } }, [1]],
    [{ ...ASSERTED, format: 'url' }, 'https://example.com'],
  ])('%j accepts %j, and leaves it unchanged', (schema, input) => {
    const before = JSON.stringify(input);
    expect(check(schema, input)).toBeUndefined();
    expect(JSON.stringify(input)).toBe(before);
  });

  it.each([
    [false, 1, 'input is not allowed'],
    [{ required: ['toString'] }, {}, 'input.toString is required'],
    [{ additionalProperties: false }, { 'a b': 1 }, 'input["a b"] is not allowed'],
    [{ properties: { 0: { items: { type: 'string' } } } }, { 0: ['a', 1] }, 'input["0"][1] must be string'],
    [{ prefixItems: [{ const: 1 }] }, [2], 'input[0] must be 1'],
    [{ $schema: DRAFT_7, items: [{ enum: ['a', 1] }] }, ['b'], 'input[0] must be one of ["a",1]'],
    [
      { uniqueItems: true },
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
      'the same item twice',
    ],
    [{ ...ASSERTED, format: 'email' }, 'nobody', 'must match format "email"'],
    [{ $schema: DRAFT_7, format: 'email' }, 'nobody', 'must match format "email"'],
    [{ $schema: DRAFT_7, items: [true], additionalItems: false }, [1, 2], 'more than 1 items'],
    [{ $schema: DRAFT_7, dependencies: { a: ['b'] } }, { a: 1 }, 'input.b is required'],
    [
      { $schema: DRAFT_7, definitions: { n: { $id: '#n', const: 1 } }, items: { $ref: '#n' } },
      [2],
      'must be 1',
    ],
    [{ const: 1, enum: [1, 2] }, 2, 'must be 1'],
    [{ multipleOf: 1 }, 1e-12, 'must be a multiple of 1'],
    [{ $defs: { no: false }, items: { $ref: '#/$defs/no' } }, [1], 'input[0] is not allowed'],
    [{ contains: { type: 'string' }, unevaluatedItems: false }, ['a', 1], 'input[1] is not allowed'],
    [
      { items: { anyOf: [{ properties: { a: { const: 1 } } }, true], unevaluatedProperties: false } },
      [{ a: 2 }],
      'input[0].a is not allowed',
    ],
    [{ items: { contains: { const: 1 } } }, [[1], []], 'input[1] must have the right number'],
    [{ prefixItems: [{ const: 1 }], contains: { const: 1 } }, [], 'input must have the right number'],
    [{ prefixItems: [true, true, { const: 1 }], uniqueItems: true }, [1, 1], 'the same item twice'],
    [listOf('string'), [1], 'input[0] must be string'],
    [
      { properties: { a: { pattern: '^a' }, b: { pattern: '^b' } } },
      { a: 'a', b: 'a' },
      'input.b must match',
    ],
    [
      { type: 'object', properties: { next: { $ref: '#' } } },
      { next: { next: 1 } },
      'input.next.next must be',
    ],
  ])('%j refuses %j', (schema, input, cause) => {
    expect(check(schema, input)).toMatchObject({
      code: 'invalid-input',
      message: expect.stringContaining(cause),
    });
  });

  it('keeps apart schemas that share an $id', () => {
    expect(check({ $id: 'https://example.com/a', type: 'string' }, 'a')).toBeUndefined();
    expect(check({ $id: 'https://example.com/a', type: 'number' }, 'a')?.details.errors).toEqual([
      { path: 'input', message: 'input must be number.' },
    ]);
  });

  it('does not backtrack in a pattern or a format', () => {
    const text = `${'a'.repeat(5000)}!`;
    expect(check({ pattern: '^(a+)+$' }, text)?.message).toContain('must match pattern');
    expect(
      check({ patternProperties: { '^(a+)+$': false }, properties: { [text]: true } }, { [text]: 1 }),
    ).toBeUndefined();
    expect(check({ ...ASSERTED, format: 'url' }, `http://${':'.repeat(500_000)}`)?.message).toContain(
      'must match format',
    );
  });

  it('bounds references that multiply, and works again afterwards', () => {
    for (const schema of [doubling('allOf', { type: 'number' }), doubling('anyOf', { type: 'string' })]) {
      expect(check(schema, { a: 1 })?.message).toContain('limit of 10000000 operations');
      expect(check(schema, {})).toBeUndefined();
    }
  });
});

describe('a schema that is applied', () => {
  it.each([
    ['text', 'input', 'a schema is a map'],
    [{ type: 'strnig' }, 'input.type', 'string'],
    [{ properties: { a: { requried: ['b'] } } }, 'input.properties.a.requried', 'Did you mean "required"?'],
    [{ $async: true }, 'input.$async', 'not supported'],
    [JSON.parse('{"properties": {"__proto__": false}}'), 'input.properties.__proto__', 'not supported'],
    [{ $schema: 'http://json-schema.org/draft-04/schema#' }, 'input.$schema', 'draft-07'],
    [{ $ref: 'https://example.com/schema' }, 'input.$ref', "can't resolve reference"],
    [{ $ref: '#/%' }, 'input.$ref', 'not a valid URI reference'],
    [{ $schema: DRAFT_7, prefixItems: [true] }, 'input.prefixItems', 'no keyword'],
    [{ items: { $schema: DRAFT_7 } }, 'input.items.$schema', 'one draft'],
    [{ nullable: true }, 'input.nullable', 'beside a "type"'],
    [{ 'x-assert-format': 'yes' }, 'input.x-assert-format', 'true or false'],
    [{ anyOf: [{ $anchor: 'a' }, { $anchor: 'a' }] }, 'input.anyOf[1]', 'has the anchor "a"'],
    [{ properties: { a: { $ref: '#/properties/a', type: 'number' } } }, 'input', 'refers to itself'],
    [{ allOf: [{ $ref: '#' }] }, 'input', 'refers to itself'],
    [{ patternProperties: { '(?=a)': true } }, 'input', 'not valid in RE2'],
    [{ pattern: '(a)\\1' }, 'input', 'not valid in RE2'],
    [{ ...ASSERTED, format: 'emial' }, 'input', 'unknown format "emial"'],
    [{ anyOf: Array(1000).fill({}) }, 'input', 'limit of 1000'],
    [{ title: 'a'.repeat(70_000) }, 'input', 'limit of 65536 bytes'],
  ])('%# is refused with its place', (schema, path, cause) => {
    expect(refused(apply(schema)).details.errors).toMatchObject([
      { path, line: 5, message: expect.stringContaining(cause) },
    ]);
  });
});
