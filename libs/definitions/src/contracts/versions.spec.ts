import { definitionsIn, parse, refused } from '../definitions.fixture.js';
import { agent, closed, contract, open, Registry, saying, STRING, workflow } from './contracts.fixture.js';
import { agentsServing, contractFor, resolveContract } from './lookup.js';
import { contractViews } from './users.js';

describe('reading', () => {
  it.each([
    ['kind: Contract, name: a..b, version: 1.0.0', 'such as ticket.triage'],
    ['kind: Contract, name: a, version: 1.0', 'three numbers'],
    ['kind: Contract, name: a, version: 1.0.0, sensitive: ["input.a[0]"]', 'with .* for every item'],
    ['kind: Contract, name: a, version: 1.0.0, deprecated: { sunset: 2030-02-30 }', 'a date such as'],
    ['kind: Contract, name: a, version: 1.0.0, declaration: { minConfidence: 80 }', 'from 0 to 1'],
    ['kind: Agent, name: a, serves: [a.b]', 'a contract and its version'],
    ['kind: Agent, name: a, serves: [a@1, a@1.2.0]', 'a@1 twice'],
    ['kind: Workflow, name: a, steps: { a: { script: 1 } }, sensitive: [output.a]', 'a path in input,'],
    ['kind: Workflow, name: a, steps: { a: { script: 1 } }, subject: "${{ run.id }}"', 'Unknown variable'],
    ['kind: Namespace, name: a, maxBytes: 2GB', 'a size above 0'],
  ])('refuses { %s }', (keys, cause) => {
    expect(refused(parse(`{ ${keys} }`)).details.errors.map(({ message }) => message)).toEqual(saying(cause));
  });

  it('keeps an empty list apart from none, and reads sizes', () => {
    const text =
      '[{ kind: Agent, name: a, mayHandOffTo: [], mayWriteTo: ["@client"], identity: false }, { kind: Namespace, name: a, maxBytes: 2GiB }]';
    expect(definitionsIn(text)).toEqual([
      { kind: 'Agent', name: 'a', mayHandOffTo: [], mayWriteTo: ['@client'] },
      { kind: 'Namespace', name: 'a', maxBytes: 2 ** 31 },
    ]);
  });
});

describe('lookups', () => {
  const { catalog } = new Registry(
    ...['1.10.0', '1.2.0', '1.2.1', '2.0.0'].map((version) => contract(`a.b@${version}`)),
    agent('pinned', ['a.b@1.2.0']),
    agent('latest', ['a.b@1']),
    agent('both', ['a.b@1', 'a.b@2']),
    workflow({ first: { agent: 'pinned' } }),
  );

  it('take the highest version that matches', () => {
    const versions = ['1', '1.2', '1.2.0', '1.1', '3'].map(
      (one) => resolveContract(catalog, `a.b@${one}`)?.version,
    );
    expect(versions).toEqual(['1.10.0', '1.2.1', '1.2.0', undefined, undefined]);
  });

  it('hold a task to the version that both its step and its agent know', () => {
    expect(contractFor(catalog, 'pinned', 'a.b@1')?.version).toBe('1.2.0');
    expect(contractFor(catalog, 'latest', 'a.b@1.2.0')?.version).toBe('1.2.0');
    expect(contractFor(catalog, 'latest')?.version).toBe('1.10.0');
    expect(contractFor(catalog, 'both')).toBeUndefined();
    expect(agentsServing(catalog, 'a.b@1')).toEqual(['both', 'latest', 'pinned']);
    expect(agentsServing(catalog, 'a.b@1.10')).toEqual(['both', 'latest']);
  });

  it('list who relies on each version', () => {
    expect(contractViews(catalog)).toMatchObject([
      { version: '1.2.0', servedBy: ['pinned'], usedBy: [{ workflow: 'flow', step: 'first' }] },
      { version: '1.2.1', servedBy: [], usedBy: [] },
      { version: '1.10.0', servedBy: ['both', 'latest'] },
      { version: '2.0.0', servedBy: ['both'] },
    ]);
  });
});

describe('a new version', () => {
  const FIRST = {
    input: open({ text: STRING }),
    output: closed({ priority: { enum: ['low', 'high'] } }),
    declaration: { required: true, minConfidence: 0.5 },
    sensitive: ['input.text'],
    financial: true,
  };
  const version = (number, changes = {}) => contract(`triage@${number}`, { ...FIRST, ...changes });
  const released = () =>
    new Registry(
      version('1.1.0'),
      agent('sorter', ['triage@1']),
      workflow({ sort: { agent: 'sorter' }, page: { script: '${{ steps.sort.output.priority }}' } }),
    );

  it('names the field that breaks, and whom', () => {
    expect(
      released().refuse(version('1.2.0', { output: closed({ priority: { enum: ['low', 'urgent'] } }) })),
    ).toEqual([
      'triage@1.2.0 is a breaking change from 1.1.0: output.priority may be "urgent" in 1.2.0, but not in 1.1.0. ' +
        'The field is read by flow (step page). The contract is used by flow (step sort). It is served by sorter. ' +
        'Such a change needs a new major version.',
    ]);
  });

  it.each([
    [{ input: { ...FIRST.input, required: ['text'] } }, 'input.text may be absent in 1.1.0'],
    [{ input: open({ text: STRING, lang: STRING }) }, 'z.strictObject'],
    [{ output: closed({ ...FIRST.output.properties, why: STRING }) }, 'Leave it open'],
    [{ output: undefined }, 'output.priority may'],
    [{ declaration: { minConfidence: 0.5 } }, 'a declaration is required in 1.1.0'],
    [{ declaration: { required: true } }, 'minConfidence is at least 0.5'],
    [{ sensitive: undefined }, 'input.text is sensitive'],
    [{ financial: false }, 'it is financial'],
  ])('with %j needs a new major', (changes, cause) => {
    const registry = released();
    expect(registry.refuse(version('1.2.0', changes))).toContainEqual(expect.stringContaining(cause));
    expect(registry.apply(version('2.0.0', changes))).toEqual([]);
  });

  it('may widen the input, narrow the output and promise more', () => {
    const registry = released();
    const changes = {
      input: open({ text: STRING, lang: {} }),
      output: closed({ priority: { const: 'low' } }),
    };
    registry.apply(
      version('1.2.0', {
        ...changes,
        declaration: { required: true, minConfidence: 0.9 },
        sensitive: ['input.*'],
      }),
    );
    expect(contractFor(registry.catalog, 'sorter')?.version).toBe('1.2.0');
  });

  it('is also held against the version above it, and against those applied with it', () => {
    expect(released().refuse(version('1.0.0', { input: true }))).toEqual(
      saying('1.1.0 is a breaking change from 1.0.0'),
    );
    expect(new Registry().refuse(version('1.0.0', { input: true }), version('1.0.1'))).toEqual(
      saying('breaking'),
    );
  });

  it('is refused when a workflow reads a field that it drops', () => {
    expect(released().refuse(version('1.2.0', { output: closed({}) }))).toContainEqual(
      expect.stringContaining(
        '"page" of the workflow "flow" reads an unknown field: triage@1.2.0 has no "output.priority"',
      ),
    );
  });

  it('never changes, but for its description and deprecation', () => {
    const registry = released();
    expect(
      registry.apply(
        version('1.1.0', { description: 'Sorts.', input: { properties: { text: STRING }, type: 'object' } }),
      ),
    ).toEqual([]);
    expect(registry.refuse(version('1.1.0', { input: true }))).toEqual(
      saying('another "input", and a version is immutable'),
    );
  });
});
