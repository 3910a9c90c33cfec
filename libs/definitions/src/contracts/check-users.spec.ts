import { refused } from '../definitions.fixture.js';
import { agent, closed, contract, open, Registry, saying, STRING, workflow } from './contracts.fixture.js';

const OUTPUT = closed({
  label: STRING,
  tags: { type: 'array', items: closed({ name: STRING }) },
  loose: open({ known: STRING }),
  free: { type: 'object' },
  counts: { type: 'object', additionalProperties: closed({ total: true }) },
  either: { anyOf: [closed({ a: true }), closed({ b: true })] },
});
const SORT = contract('sort@1.0.0', { input: open({ text: STRING, old: STRING }), output: OUTPUT });
const fleet = () =>
  new Registry(
    SORT,
    contract('mail@1.0.0'),
    agent('sorter', ['sort@1']),
    agent('both', ['sort@1', 'mail@1']),
    agent('plain'),
  );
const reading = (expression, first = {}) =>
  workflow({
    a: { agent: 'sorter', ...first },
    b: { script: `\${{ ${expression.replaceAll('OUT', 'steps.a.output')} }}` },
  });

describe('steps', () => {
  it.each([
    [agent('new', ['srot@1']), 'Unknown contract "srot@1". Did you mean "sort"?'],
    [agent('new', ['sort@2']), 'Its versions are 1.0.0.'],
    [workflow({ a: { agent: 'both' } }), 'serves several: sort@1, mail@1'],
    [workflow({ a: { agent: 'sorter', contract: 'mail@1' } }), '"sorter" does not serve. It serves sort@1.'],
    [workflow({ a: { contract: 'post@1' } }), 'Unknown contract'],
  ])('refuses %j', (document, cause) => {
    expect(fleet().refuse(document)).toEqual(saying(cause));
  });

  it('keeps a route from losing its last agent', () => {
    const registry = fleet();
    expect(
      registry.apply(workflow({ a: { contract: 'mail@1' }, b: { agent: 'both', contract: 'sort@1' } })),
    ).toEqual([]);
    expect(registry.refuse(agent('both', ['sort@1']))).toEqual(saying('needs mail@1, which no agent serves'));
  });
});

describe('an expression', () => {
  it.each([
    ['OUT.tags[0].name + OUT["label"] + OUT.loose.known'],
    ['OUT.free.anything.at.all + OUT.counts.x.total + OUT.either.b'],
    ['[{"x": 1}].map(input, input.x) + steps.a.error.code'],
    ['OUT[0].label', { forEach: [1] }],
    ['OUT.other', { fallback: { value: { other: 1 } } }],
  ])('may read %s', (expression, first = {}) => {
    expect(fleet().apply(reading(expression, first))).toEqual([]);
  });

  it.each([
    ['OUT.lable', 'has no "output.lable". Did you mean "label"?'],
    ['OUT.label.text', 'has no "output.label.text"'],
    ['OUT.tags.exists(tag, tag.nmae == "x")', 'has no "output.tags.*.nmae"'],
    ['cel.bind(o, OUT, {"k": [o.either.c]})', 'has no "output.either.c"'],
    ['input[OUT.counts.x.sum]', 'has no "output.counts.x.sum"'],
    ['OUT[0].output.x', 'has no "output.x"', { forEach: [1], minSuccess: 1 }],
    ['OUT.x', 'has no "output.x"', { agent: undefined, contract: 'sort@1', critical: true }],
    ['OUT.x', 'has no "output.x"', { fallback: { agent: 'sorter' } }],
  ])('may not read %s', (expression, cause, first = {}) => {
    expect(fleet().refuse(reading(expression, first))).toEqual(saying(cause));
  });

  it.each([
    ['OUT.loose.other', 'does not list "output.loose.other"'],
    ['has(OUT.x) ? OUT.x : OUT.?x.orValue(1)', 'has no "output.x"'],
  ])('is warned of %s', (expression, cause) => {
    expect(fleet().apply(reading(expression))).toEqual(saying(cause));
  });

  it("is checked against the workflow's input, through items and within loops, and its place is named", () => {
    const refusal = fleet().inspect(`kind: Workflow
name: flow
input: { properties: { people: { type: array, items: { type: object, additionalProperties: false } } } }
steps:
  again:
    loop:
      max: 1
      until: true
      steps:
        each:
          forEach: \${{ input.people }}
          script: { to: "\${{ item.email }}" }`);
    expect(refused(refusal).details.errors).toMatchObject([
      {
        line: 12,
        path: 'steps.again.loop.steps.each.script.to',
        message: saying('no "input.people.*.email"')[0],
      },
    ]);
  });
});

describe('a schema', () => {
  const marking = (path) => ({ ...SORT, sensitive: [path] });

  it('must have the sensitive paths', () => {
    expect(new Registry().apply(marking('output.tags.*.name'))).toEqual([]);
    expect(new Registry().apply(marking('input.txet'))).toEqual(saying('Did you mean "text"?'));
    expect(new Registry().refuse(marking('output.tags.name'))).toEqual(saying('has no "output.tags.name"'));
    expect(
      fleet().refuse(workflow({ a: { script: 1 } }, { input: closed({}), sensitive: ['input.a'] })),
    ).toHaveLength(1);
  });

  it('says so when its choices are too many to follow', () => {
    const allOf = Array.from({ length: 40 }, () => ({ anyOf: [{ minProperties: 1 }, { maxProperties: 9 }] }));
    expect(new Registry().apply({ ...marking('input.a'), input: { allOf } })).toEqual(
      saying('too much work'),
    );
  });

  it('is warned of a format that nothing checks', () => {
    const input = open({ to: { format: 'email' } });
    expect(new Registry().apply(contract('a@1.0.0', { input }))).toEqual(saying('x-assert-format'));
    expect(
      new Registry().apply(contract('a@1.0.0', { input: { ...input, 'x-assert-format': true } })),
    ).toEqual([]);
  });
});

describe('a deprecation', () => {
  const deprecating = (field, sunset = '2030-06-30') => ({
    ...SORT,
    deprecated: { field, sunset, note: 'Use 2.' },
  });
  const user = reading('OUT.tags[0].name', { input: { old: 'x' } });

  it.each([
    [
      undefined,
      ['"sorter" serves sort@1.0.0', '"both" serves', '"a" of the workflow "flow" uses sort@1.0.0'],
    ],
    [
      'output.tags',
      [
        '"b" of the workflow "flow" reads output.tags of sort@1.0.0, which is deprecated. From its sunset on 2030-06-30',
      ],
    ],
    ['input.old', ['sends input.old']],
    ['input.text', []],
    ['output.label', []],
  ])('of %s warns those who use it', (field, warnings) => {
    const registry = fleet();
    registry.apply(user);
    expect(registry.apply(deprecating(field))).toEqual(saying(...warnings));
  });

  it('refuses only what is new or changed, from the day of its sunset', () => {
    const registry = fleet();
    registry.apply(user);
    expect(registry.apply(deprecating('input.old', '2030-01-01'))).toEqual(
      saying('Its sunset was on 2030-01-01'),
    );
    expect(registry.apply(user)).toEqual(saying('Use 2.'));
    expect(registry.refuse({ ...user, ttl: '1h' })).toEqual(saying('Its sunset was'));
  });
});

it('cuts the warnings off at a hundred', () => {
  const script = Array.from({ length: 130 }, (_, at) => `\${{ input.f${at} }}`);
  const warnings = fleet().apply(workflow({ a: { script } }, { input: open({ a: true }) }));
  expect(warnings).toHaveLength(101);
  expect(warnings.at(-1)).toBe('And 30 more.');
});
