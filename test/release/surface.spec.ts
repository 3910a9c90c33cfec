import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { inProject } from '../../scripts/schemas/types.js';
import { describeWith } from '../support/further-programs.js';
import { findPython } from '../support/python.js';
import { freshFolder } from '../support/services.js';
import { Declarations } from './declarations.js';
import { breaksBetween } from './surface/compare.js';
import { type Area, areaOf, type Shape, type Side, type Surface } from './surface/shape.js';
import { readSurface, Snapshot } from './surface/snapshot.js';
import { commandsIn } from './surface/tables.js';
import { protoBreaks, pythonPackage } from './surface/tools.js';
import { exportsOf, faultsInPrograms, readDeclarations } from './surface/types.js';

const ADVICE = 'This would break programs that were written for a release: see docs/upgrading.md';
const snapshot = new Snapshot();
const { python: promisedInPython, ...promised } = snapshot.read();

const between = (then: Area, now: Area): string[] =>
  breaksBetween({ it: then }, { it: now }).map((line) => line.slice('it: '.length));

describe('The public surface', () => {
  let declarations: Declarations;
  let surface: Surface;
  beforeAll(async () => void (surface = await readSurface((declarations = readDeclarations()))));

  it('has all that the snapshot promises', async () => {
    expect([...breaksBetween(promised, surface), ...(await snapshot.protoBreaks())], ADVICE).toEqual([]);
  });

  it('has no part that the snapshot lacks', () => {
    expect(Object.keys(promised).sort()).toEqual(Object.keys(surface).sort());
  });

  it('still compiles the programs of earlier releases', () => {
    expect(faultsInPrograms(declarations), ADVICE).toEqual([]);
  });

  it.each<[string, (now: any) => unknown, string]>([
    ['a route goes', (now) => delete now.routes.entries['GET /v1/runs/*'], 'routes: GET /v1/runs/* is gone'],
    [
      'an answer loses a field',
      (now) => delete now.routes.shapes.RunView.properties.output,
      'routes: GET /v1/runs/* > 200 > application/json > output is gone',
    ],
    [
      'a route needs a higher role',
      (now) => (now.access.entries['GET /v1/runs'].takes.properties.caller.enum = ['admin']),
      'access: GET /v1/runs > caller can no longer be "viewer"',
    ],
    [
      'a reply needs a new field',
      (now) => now.wire.shapes.AckReply.required.push('region'),
      'wire: message replies > body > { type: "ack" } > region is now required',
    ],
    [
      'a definition loses a key',
      (now) => delete now.definitions.shapes.Agent.properties.ceiling,
      'definitions: a document > { kind: "Agent" } > ceiling is gone',
    ],
    [
      'the chart loses a value',
      (now) => delete now.chart.entries.values.takes.properties.gateways,
      'chart: values > gateways is gone',
    ],
    [
      "a ceiling's default falls",
      (now) => (now.settings.entries.MUSTER_MAX_HOPS.takes.properties.default.maximum = 1),
      'settings: MUSTER_MAX_HOPS > default has the maximum 1, which was 16',
    ],
  ])('is found broken if %s', (_, change, expected) => {
    const now = structuredClone(surface);
    change(now);
    expect(breaksBetween(surface, now)).toContain(expected);
  });

  it('lets a task and the client gain members, though programs hand them back', () => {
    const now = structuredClone(surface);
    const grown = Object.values(now.sdk!.shapes!).filter(
      ({ properties = {} }) => 'delegate' in properties || 'whoami' in properties,
    );
    for (const shape of grown) shape.required!.push('more');
    expect([grown.length > 1, breaksBetween(surface, now)]).toEqual([true, []]);
  });

  it('is written to a snapshot if it adds, and with a break only if that is allowed', async () => {
    const draft = new Snapshot(await freshFolder());
    const having = (...names: string[]) => ({ it: areaOf(names.map((name) => [name, {}])) });
    expect([await draft.update(having('a')), await draft.update(having('a', 'b'))]).toEqual([[], []]);
    expect(await draft.update(having('b'))).toEqual(['it: a is gone']);
    expect(draft.read()).toEqual(having('a', 'b'));
    await draft.update(having('b'), { allowsBreaks: true });
    expect(draft.read()).toEqual(having('b'));
  });
});

describe('A change of shape', () => {
  const TEXT = { type: 'string' };
  const object = (properties: Record<string, Shape>, ...required: string[]) => ({
    type: 'object',
    properties,
    required,
  });
  const tagged = (tag: string, more = {}) => object({ type: { enum: [tag] }, ...more }, 'type');
  const fault = (then: Shape, now: Shape, side: Side) =>
    between(areaOf([['x', { [side]: then }]]), areaOf([['x', { [side]: now }]])).join('; ');

  // prettier-ignore
  it.each<[string, then: Shape, now: Shape, ifTaken: string, ifGiven: string]>([
    ['a new optional field', object({}), object({ a: TEXT }), '', ''],
    ['a new required field', object({}), object({ a: TEXT }, 'a'), 'x > a is now required', ''],
    ['a renamed field', object({ a: TEXT }), object({ b: TEXT }), 'x > a is gone', 'x > a is gone'],
    ['a field that becomes optional', object({ a: TEXT }, 'a'), object({ a: TEXT }), '', 'x > a can now be absent'],
    ['a new value', { enum: ['a'] }, { enum: ['a', 'b'] }, '', ''],
    ['a lost value', { enum: ['a', 'b'] }, { enum: ['a'] }, 'x can no longer be "b"', 'x can no longer be "b"'],
    ['text that becomes a choice', TEXT, { enum: ['a'] }, 'x can no longer be string', ''],
    ['a new null', TEXT, { type: ['string', 'null'] }, '', 'x can now be null'],
    ['a number that must be whole', { type: 'number' }, { type: 'integer' }, 'x can no longer be number', ''],
    ['anything that becomes text', {}, TEXT, 'x can no longer be any value', ''],
    ['text that becomes anything', TEXT, {}, '', 'x can now be any value'],
    ['a wider range', { minimum: 1, maximum: 5 }, { maximum: 6 }, '', ''],
    ['a narrower range', { minimum: 1 }, { minimum: 2 }, 'x has the minimum 2, which was 1', ''],
    ['a closed object', object({}), { ...object({}), additionalProperties: false }, 'x no longer takes other keys', ''],
    ['a new variant', { anyOf: [tagged('a'), tagged('b')] }, { anyOf: [tagged('c'), tagged('b'), tagged('a')] }, '', ''],
    ['a lost variant', { anyOf: [tagged('a'), tagged('b')] }, tagged('a'), 'x can no longer be { type: "b" }', 'x can no longer be { type: "b" }'],
    ['a field lost in a map', { patternProperties: { '.': object({ a: TEXT }) } }, { patternProperties: { '.': object({}) } }, 'x > * > a is gone', 'x > * > a is gone'],
    ['a field lost in a part', { allOf: [object({ a: TEXT })] }, { allOf: [object({})] }, 'x > a is gone', 'x > a is gone'],
    ['a field lost in a list', { items: object({ a: TEXT }) }, { items: object({}) }, 'x > [] > a is gone', 'x > [] > a is gone'],
  ])('%s', (_, then, now, ifTaken, ifGiven) => {
    expect([fault(then, now, 'takes'), fault(then, now, 'gives')]).toEqual([ifTaken, ifGiven]);
  });

  it('is a break if it is by a keyword that the judge does not know', () => {
    expect(fault(TEXT, { ...TEXT, pattern: '^a' }, 'takes')).toContain('has the pattern "^a"');
    expect(fault({ ...TEXT, pattern: '^a' }, TEXT, 'takes')).toBe('');
  });

  it('is followed through shapes that hold themselves, whatever they are named', () => {
    const tree = (name: string, more = {}) =>
      areaOf([['x', { gives: { $ref: name } }]], { [name]: object({ child: { $ref: name }, ...more }) });
    expect(between(tree('Old', { a: TEXT }), tree('New', { a: TEXT }))).toEqual([]);
    expect(between(tree('Old', { a: TEXT }), tree('New'))).toEqual(['x > a is gone']);
  });
});

describe('A change of types', () => {
  const CASES: [then: string, now: string, fault: string][] = [
    [
      'function f(o: { a: string }): { b: 1 }',
      'function f(o: { a?: string; c?: 1 }, d?: 1): { b: 1 | 2; e: 1 }',
      '',
    ],
    ['class f { private a; m(): void }', 'class f { private b; m(): void; n(): void }', ''],
    [
      'class C { m(): void }; export function f(c: C): void',
      'class C { m(): void; n(): void }; export function f(c: C): void',
      '',
    ],
    ['function f(): void', 'function g(): void', 'm f is gone'],
    ['function f(): void', 'function f(a: 1): void', 'm f > (…) > parameter 1 is now required'],
    ['function f(o: { a?: 1; b?: 1 }): void', 'function f(o: { a?: 1 }): void', 'parameter 1 > b is gone'],
    [
      'class f { m(a: 1 | 2): void }',
      'class f { m(a: 1): void }',
      'm > (…) > parameter 1 can no longer be 2',
    ],
    [
      'function f(): Promise<{ a: 1 }>',
      'function f(): Promise<{ a?: 1 }>',
      'result > <1> > a can now be absent',
    ],
    [
      'function f(run: (task: { a: 1 }) => void): void',
      'function f(run: (task: { a: 1; b: 1 }) => void): void',
      '',
    ],
    [
      'function f(run: (task: { a: 1 }) => void): void',
      'function f(run: (task: { b: 1 }) => void): void',
      'a is gone',
    ],
    ['function f(run: () => { a?: 1 }): void', 'function f(run: () => { a: 1 }): void', 'a is now required'],
    ['function f<T>(a: T): T', 'function f<T extends string>(a: T): T', 'can no longer be any value'],
    ['interface f { a?: 1; b: 1 }', 'interface f { b: 1 }', 'm type f > a is gone'],
  ];
  let shapesOf: (source: string) => Area;

  beforeAll(async () => {
    const folder = await freshFolder();
    const sources = CASES.flatMap(([then, now]) => [then, now]);
    const fileOf = (source: string) => join(folder, `${sources.indexOf(source)}.d.ts`);
    for (const source of sources) writeFileSync(fileOf(source), `export declare ${source}`);
    const declarations = new Declarations(sources.map(fileOf), []);
    shapesOf = (source) => exportsOf(declarations, [['m', fileOf(source)]]);
  });

  it.each(CASES)('from %s to %s', (then, now, fault) => {
    const [first] = between(shapesOf(then), shapesOf(now));
    expect(first).toEqual(fault ? expect.stringContaining(fault) : undefined);
  });
});

it('judges a change of the command line', () => {
  const cli = (define: (run: Command) => unknown) => {
    const program = new Command('muster');
    define(program.command('run'));
    return areaOf(commandsIn(program));
  };
  const format = (...choices: string[]) => new Option('--format <name>').choices(choices);
  const then = cli((run) => run.argument('[name]').option('-w, --wait').addOption(format('a', 'b')));
  const added = cli((run) =>
    run
      .arguments('[it] [more]')
      .option('-w, --wait [for]')
      .addOption(format('a', 'b', 'c')),
  );
  const broken = cli((run) =>
    run.argument('<name>').option('--wait <for>').addOption(format('a')).requiredOption('--why'),
  );
  expect(between(then, added)).toEqual([]);
  expect(between(then, broken)).toEqual([
    'muster run > --wait can no longer be "given alone"',
    'muster run > -w is gone',
    'muster run > --format > value can no longer be "b"',
    'muster run > argument 1 is now required',
    'muster run > --why is now required',
  ]);
});

it('judges a change of the proto', async () => {
  const folder = await freshFolder();
  cpSync(inProject('proto'), folder, { recursive: true });
  const file = join(folder, 'muster/agent/v1/agent.proto');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/string agent = (\d+);/, 'string worker = $1;'));
  expect((await protoBreaks(inProject('proto'), folder)).join()).toMatch(
    /agent\.proto:\d+.*"agent" to "worker"/,
  );
});

await describeWith('The Python package', findPython, (python) => {
  it('has all that the snapshot promises', async () => {
    expect(between(promisedInPython!, await pythonPackage(python)), ADVICE).toEqual([]);
  });

  it('is judged by its signatures', async () => {
    const folder = await freshFolder();
    const having = (name: string, parameters: string) => {
      mkdirSync(join(folder, name));
      const source = `__all__ = ["C"]\nclass C:\n    def m(self, ${parameters}) -> int: ...\n`;
      writeFileSync(join(folder, name, '__init__.py'), source);
      return pythonPackage(python, name, folder);
    };
    const [then, added, broken] = await Promise.all([
      having('then', 'a: str, b: int | None = None'),
      having('added', 'a: str | bytes = "", b: int | None = None, *, c: int = 0'),
      having('broken', 'a: str, *, b: int'),
    ]);
    expect(between(then, added)).toEqual([]);
    expect(between(then, broken)).toEqual([
      'C > m > (…) > b can no longer be None',
      'C > m > (…) > parameter 2 is gone',
      'C > m > (…) > b is now required',
    ]);
  });
});
