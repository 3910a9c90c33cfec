import fc from 'fast-check';
import { stringify } from 'yaml';
import { DEFAULT_LIMITS, Refusal } from '#contracts';
import { accepted, ALIAS_BOMB, definitionsIn, parse, refused, workflowWith } from './definitions.fixture.js';
import { parseDefinitions } from './parse-definitions.js';

const DOCUMENTS = [
  [
    {
      kind: 'Agent',
      name: 'a',
      description: 'Sorts.',
      ceiling: 5,
      ceilingPerKey: 1,
      rate: { tasksPerMinute: 6 },
      retriesPerMinute: 0,
      handshake: false,
      breaker: { failures: 2, window: 9, cooldown: '1s', probes: 3 },
      timeout: '1m',
      lease: '2s',
      retry: { attempts: 1 },
    },
    {
      kind: 'Agent',
      name: 'a',
      description: 'Sorts.',
      ceiling: 5,
      ceilingPerKey: 1,
      rate: { tasksPerMinute: 6 },
      retriesPerMinute: 0,
      handshake: false,
      breaker: { failures: 2, window: 9, cooldownMs: 1000, probes: 3 },
      timeoutMs: 60_000,
      leaseMs: 2000,
      attempts: 1,
    },
  ],
  [
    { kind: 'Agent', name: 'b', rate: 'shared', breaker: false },
    { kind: 'Agent', name: 'b', rate: 'shared', breaker: false },
  ],
  [
    {
      kind: 'Workflow',
      name: 'a',
      ttl: '1s',
      maxOpenRuns: 2,
      maxOpenRunsPerKey: 1,
      budget: { costUsd: 0.5 },
      priority: 1,
      input: { type: 'object' },
      steps: { s: { agent: 'a', needs: [], forEach: [1], retry: { backoff: '1s' } } },
      output: '${{ steps.s.output }}',
    },
    {
      kind: 'Workflow',
      name: 'a',
      ttlMs: 1000,
      maxOpenRuns: 2,
      maxOpenRunsPerKey: 1,
      budget: { costUsd: 0.5 },
      priority: 1,
      input: { type: 'object' },
      root: expect.objectContaining({ kind: 'graph', output: '${{ steps.s.output }}' }),
    },
  ],
  [
    { kind: 'Schedule', name: 's', cron: '@daily', agent: 'a' },
    {
      kind: 'Schedule',
      name: 's',
      cron: '@daily',
      agent: 'a',
      timezone: 'UTC',
      overlap: 'skip',
      input: null,
    },
  ],
  [
    { kind: 'Boundary', name: 'one', agents: ['a'] },
    { kind: 'Boundary', name: 'one', agents: ['a'], trips: 1, policy: 'hold' },
  ],
  [
    { kind: 'Boundary', name: 'three', agents: ['b', 'c', 'd'], policy: 'shed' },
    { kind: 'Boundary', name: 'three', agents: ['b', 'c', 'd'], trips: 2, policy: 'shed' },
  ],
  [
    { kind: 'RateLimit', name: 'shared', tokensPerMinute: 9 },
    { kind: 'RateLimit', name: 'shared', tokensPerMinute: 9 },
  ],
  [
    { kind: 'Webhook', name: 'h', url: 'https://example.com/h', events: 'run-closed', workflows: ['a'] },
    { kind: 'Webhook', name: 'h', url: 'https://example.com/h', events: ['run-closed'], workflows: ['a'] },
  ],
  [
    { kind: 'Namespace', name: 'n', maxOpenRuns: 1, maxBytes: 2 ** 33, retention: '1d' },
    { kind: 'Namespace', name: 'n', maxOpenRuns: 1, maxBytes: 2 ** 33, retentionMs: 86_400_000 },
  ],
];
const SOURCES = DOCUMENTS.map(([source]) => source);
const YAML = SOURCES.map((source) => stringify(source)).join('---\n');

describe('parseDefinitions', () => {
  it.each(
    Object.entries({
      'YAML documents': YAML,
      'a mark, CRLF and empty documents': `\ufeff---\n# nothing\n---\n${YAML}---\nnull\n---\n`.replaceAll(
        '\n',
        '\r\n',
      ),
      'files joined together': YAML.replaceAll('---\n', '---\n\ufeff'),
      'a YAML list': stringify(SOURCES),
      'a JSON array indented with tabs': JSON.stringify(SOURCES, null, '\t'),
      'JSON documents between markers': SOURCES.map((source) => JSON.stringify(source)).join('\n---\n'),
    }),
  )('reads every kind from %s', (_form, text) => {
    expect(definitionsIn(text)).toEqual(DOCUMENTS.map(([, compiled]) => compiled));
  });

  it('gives nothing for an empty file', () => {
    expect([...definitionsIn('# nothing\n'), ...accepted(parse('', {}, 'a.json')).definitions]).toEqual([]);
  });

  it('follows anchors and merge keys', () => {
    const merged = workflowWith('a: &base { agent: a, ttl: 1m }', 'b: { <<: *base, agent: b }', 'c: *base');
    const plain = workflowWith(
      'a: { agent: a, ttl: 1m }',
      'b: { agent: b, ttl: 1m }',
      'c: { agent: a, ttl: 1m }',
    );
    expect(definitionsIn(merged)).toEqual(definitionsIn(plain));
  });

  it('gives the file, line, column and path of each mistake, in the order of the text', () => {
    const sources = [
      { file: 'a.yaml', text: 'kind: Agent\r\nname: a\r\nceilng: 1\r\nlease: 5\r\n' },
      { file: 'b.json', text: '[{"kind": "Agent",\n  "name": "a"}]' },
    ];
    const { code, message, details } = refused(parseDefinitions(sources, DEFAULT_LIMITS));
    expect(code).toBe('invalid-definition');
    expect(details.errors).toMatchObject([
      { file: 'a.yaml', line: 3, column: 1, path: 'ceilng' },
      { file: 'a.yaml', line: 4, column: 8, path: 'lease' },
      {
        file: 'b.json',
        line: 2,
        column: 11,
        path: 'name',
        message: expect.stringContaining('also defined at a.yaml, line 2'),
      },
    ]);
    expect(message.split('\n')[0]).toBe(
      'a.yaml, line 3, column 1, at ceilng: Unknown key "ceilng". Did you mean "ceiling"?',
    );
  });

  it('lists at most 20 mistakes, and 5 in the message', () => {
    const { message, details } = refused(parse('- 1\n'.repeat(100)));
    expect(details.errors).toHaveLength(20);
    expect(message.split('\n').slice(20)).toEqual(['There may be more.']);
  });

  it.each([
    ['kind: Agent\nname: a\nname: b', 'malformed-yaml', 3, 'Duplicate key "name"'],
    ['kind: Agent\nretry:\n\tattempts: 1', 'malformed-yaml', 3, 'indented with a tab'],
    [workflowWith('a: { script: ${{ input }} }'), 'malformed-yaml', 4, 'Put quotes around a ${{ }}'],
    [workflowWith('a:', '  script: ${{ input ? 1 : 2 }}'), 'malformed-yaml', 5, 'Put quotes around a ${{ }}'],
    [workflowWith('a:', '  script: {{ input }}'), 'malformed-yaml', 5, 'is written ${{ }}'],
    [workflowWith('a: { script: 1 }').replaceAll('\n', ''), 'malformed-yaml', 1, 'use --data-binary'],
    ['kind: Schedule\ncron: */5 * * * *', 'malformed-yaml', 2, 'quotes around the cron'],
    ['name: &a a\n---\nname: *a', 'malformed-yaml', 3, 'in its document'],
    [ALIAS_BOMB, 'malformed-yaml', 7, 'aliases written out'],
    ['{"kind": "Agent",\n"name": }', 'malformed-json', 2, 'Expected a value'],
    [`a: ${'['.repeat(500_000)}`, 'invalid-definition', 1, 'limit of 128 levels'],
    [workflowWith('a: { script: 9007199254740993 }'), 'invalid-definition', 4, 'beyond 2^53'],
  ])('%# refuses text that it cannot read', (text, code, line, cause) => {
    expect(refused(parse(text))).toMatchObject({
      code,
      message: expect.stringContaining(cause),
      details: { errors: [{ line }] },
    });
  });

  it.each([
    ['name: a', '"kind" is missing'],
    ['kind: agent, name: a', 'Did you mean "Agent"?'],
    ['kind: constructor, name: a', 'Unknown kind'],
    ['kind: Agent', '"name" is missing'],
    ['kind: Agent, name: a.b', 'lowercase letters'],
    ['kind: Agent, name: a, hobbies: []', 'The keys here are kind, name, description'],
    ['kind: Agent, name: a, ceiling: 1.5', 'a whole number'],
    ['kind: Agent, name: a, handshake: no', 'true or false'],
    ['kind: Agent, name: a, rate: 5', "a RateLimit's name"],
    ['kind: RateLimit, name: a', '"tasksPerMinute", "tokensPerMinute"'],
    ['kind: Workflow, name: a', '"steps" is missing'],
    ['kind: Schedule, name: a, cron: "@daily"', '"workflow", "agent"'],
    ['kind: Schedule, name: a, agent: a, cron: "* * *"', 'has 3'],
    ['kind: Schedule, name: a, agent: a, cron: "61 * * * *"', 'range 0-59'],
    ['kind: Schedule, name: a, agent: a, cron: "0 0 30 2 *"', 'day of month'],
    [
      'kind: Schedule, name: a, agent: a, cron: "@daily", timezone: Europe/Berln',
      'Did you mean "Europe/Berlin"?',
    ],
    ['kind: Boundary, name: a, agents: []', 'one or more'],
    ['kind: Boundary, name: a, agents: [a, b, b], trips: 3', 'from 1 to 2'],
    ['kind: Webhook, name: a, url: "ftp://example.com"', 'http:// or https://'],
    ['kind: Webhook, name: a, url: "https://example.com", events: [run-close]', 'Did you mean "run-closed"?'],
  ])('refuses { %s }', (keys, cause) => {
    expect(refused(parse(`{ ${keys} }`)).details.errors).toMatchObject([
      { message: expect.stringContaining(cause) },
    ]);
  });

  it('refuses credentials in a URL without repeating them', () => {
    const { message } = refused(parse('{ kind: Webhook, name: a, url: "https://u:hunter2@example.com" }'));
    expect(message).toContain('credentials');
    expect(message).not.toContain('hunter2');
  });

  it('bounds the size of all sources together', () => {
    const sources = [{ text: '# é'.padEnd(50) }, { text: ''.padEnd(50) }];
    const refusal = parseDefinitions(sources, { ...DEFAULT_LIMITS, maxDefinitionBytes: 100 });
    expect(refusal).toMatchObject({
      code: 'payload-too-large',
      message: expect.stringContaining('101 bytes'),
    });
  });

  it('answers damaged text with definitions or a refusal that has a line', () => {
    const damage = fc.constantFrom(
      '',
      '\n',
      '\t',
      ':',
      '- ',
      '[',
      '{',
      '}',
      '"',
      '*',
      '&',
      '!',
      '?',
      '|',
      '%',
      '#',
      'null',
      '${{',
    );
    const property = fc.property(fc.nat(YAML.length), fc.nat(12), damage, (at, length, text) => {
      const result = parse(YAML.slice(0, at) + text + YAML.slice(at + length));
      if (result instanceof Refusal) expect(result.message).toMatch(/^line \d+, column \d+/);
      else expect(JSON.parse(JSON.stringify(result.definitions))).toEqual(result.definitions);
    });
    fc.assert(property, { seed: 11, numRuns: 300 });
  });
});
