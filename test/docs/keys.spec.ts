import { readFileSync } from 'node:fs';
import { COMMANDS } from '../../apps/cli/src/commands.js';
import { ROOT } from './samples.fixture.js';

// The schemas know the keys and not what they mean, so these pages are written by hand and held to them.

type Shapes = Record<string, { properties?: Record<string, unknown> }>;

const read = (path: string): string => readFileSync(ROOT + path, 'utf8');
const schema = (name: string) => JSON.parse(read(`schemas/${name}.json`));

/** The words that the pages set as code, inline or in a sample. */
function codeIn(pages: string[]): Set<string> {
  const spans = pages.flatMap((page) => read(`docs/${page}.md`).match(/```[^]*?```|`[^`]+`/g) ?? []);
  return new Set(spans.flatMap((span) => span.match(/\w+/g) ?? []));
}

/** A shape's keys belong on the main pages, unless `elsewhere` names a further one for it. */
function unnamedKeys(shapes: Shapes, main: string[], elsewhere: Record<string, RegExp> = {}): string[] {
  return Object.entries(shapes).flatMap(([shape, { properties = {} }]) => {
    const named = codeIn([...main, ...Object.keys(elsewhere).filter((page) => elsewhere[page]!.test(shape))]);
    return Object.keys(properties)
      .filter((key) => !named.has(key))
      .map((key) => `${shape}.${key}`);
  });
}

test('the manual names every key of a definition', () => {
  const elsewhere = {
    contracts: /^(Contract|declaration|deprecated)$/,
    drift: /^watches/,
    patterns: /(vote|crew|members|cycle|verify)$/,
    playbooks: /^requireValidation$/,
    reviews: /(review|critical)$/,
    routes: /^(shadow|trial)$/,
  };
  expect(unnamedKeys(schema('definitions').definitions, ['definitions'], elsewhere)).toEqual([]);
});

test('the manual names every key of a gateway file', () => {
  expect(unnamedKeys(schema('gateway').definitions, ['hosts', 'remote-hosts', 'models'])).toEqual([]);
});

test("the manual names every field of the wire's messages", () => {
  const elsewhere = {
    mail: /^(MailMessage|TopicMessage|ThreadTurn)$/,
    notes: /^Retrospective$/,
  };
  // A topic message's trace context is for the run that it starts, and says nothing to an agent.
  const { TraceContext: _, ...messages } = schema('asyncapi').components.schemas;
  expect(unnamedKeys(messages, ['protocol'], elsewhere)).toEqual([]);
});

test('cli.md names every command', () => {
  const named = codeIn(['cli']);
  const commands = Object.values(COMMANDS).flatMap((entries) => entries.map(([name]) => name));
  expect(commands.filter((name) => !named.has(name))).toEqual([]);
});

test('a key that no page names is found out', () => {
  expect(unnamedKeys({ Agent: { properties: { ceiling: {}, floor: {} } } }, ['definitions'])).toEqual([
    'Agent.floor',
  ]);
});
