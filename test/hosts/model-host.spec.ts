import { type Hosting, hosting } from '../fleet/hosts.fixture.js';
import { eventually } from '../support/eventually.js';
import { type RealFleet, realFleet } from '../support/real-fleet.js';
import { mcpServer } from './mcp.fixture.js';
import { modelServer, type Move, TOKENS } from './model.fixture.js';

const KEY = 'a-long-secret-key';
const TRIAGE = {
  type: 'object',
  required: ['priority'],
  properties: { priority: { enum: ['low', 'high'] } },
};
const TREE = {
  type: 'array',
  items: { anyOf: [{ $ref: '#/$defs/leaf' }, { $ref: '#' }] },
  $defs: { leaf: { type: 'string' } },
};
const BRIEF = {
  objective: 'Add up.',
  outputFormat: 'A number.',
  tools: ['add'],
  sources: [],
  boundaries: ['Buy nothing.'],
  callBudget: 1,
};

let fleet: RealFleet;
let hosts: Hosting;
let model: Awaited<ReturnType<typeof modelServer>>;
let mcp: Awaited<ReturnType<typeof mcpServer>>;

beforeAll(async () => {
  [fleet, model, mcp] = await Promise.all([realFleet(), modelServer(), mcpServer()]);
  const tools = { mcp: { sums: { url: `${mcp.url}/mcp`, tools: ['add', 'reply', 'letters'] } }, maxCalls: 4 };
  const common = {
    kind: 'Model',
    url: `${model.url}/v1`,
    apiKey: { env: 'MODEL_KEY' },
    price: { input: 10, cacheRead: 1, output: 20 },
  };
  const openai = { ...common, model: 'small' };
  const anthropic = { ...common, api: 'anthropic', model: 'claude-sonnet-4-5' };
  const hosted = {
    openai: { ...openai, prompt: 'Be brief.' },
    anthropic: { ...anthropic, prompt: 'Be brief.' },
    'openai-triage': openai,
    'anthropic-triage': anthropic,
    'openai-tools': { ...openai, ...tools },
    'anthropic-tools': { ...anthropic, ...tools },
    older: { ...anthropic, model: 'claude-3-haiku-20240307', output: TRIAGE },
    keyless: {
      kind: 'Model',
      url: `${model.url}/v1?v=2`,
      model: 'small',
      output: 'verdict',
      structuredOutput: false,
      options: { seed: 7 },
    },
    planner: { ...openai, output: 'plan' },
    shade: { ...openai, ...tools },
    tree: openai,
    untold: openai,
    lead: { ...openai, ...tools },
  };
  hosts = await hosting(fleet, hosted, { env: { MODEL_KEY: KEY } });
  const agent = (name: string, more = {}) => ({
    kind: 'Agent',
    name,
    breaker: false,
    retry: { attempts: 2, backoff: '1ms' },
    ...more,
  });
  await hosts.space.apply(
    JSON.stringify([
      { kind: 'Contract', name: 'triage', version: '1.0.0', output: TRIAGE },
      {
        kind: 'Contract',
        name: 'tree',
        version: '1.0.0',
        output: TREE,
        declaration: { required: true, minConfidence: 0.5 },
      },
      ...['openai-triage', 'anthropic-triage'].map((name) =>
        agent(name, { model: 'any', serves: ['triage@1'] }),
      ),
      agent('tree', { model: 'small', serves: ['tree@1'] }),
      agent('untold', { serves: ['triage@1'] }),
      agent('billing', { description: 'Knows invoices.' }),
      agent('senior'),
      { kind: 'Contract', name: 'any', version: '1.0.0' },
      agent('real', { serves: ['any@1'] }),
      agent('shade', { model: 'small', serves: ['any@1'] }),
      {
        kind: 'Route',
        name: 'any',
        contract: 'any@1',
        weights: { real: 1 },
        shadow: { agent: 'shade', share: 1 },
      },
      { kind: 'Workflow', name: 'routed', steps: { work: { contract: 'any@1' } } },
      {
        kind: 'Workflow',
        name: 'cycle',
        steps: { work: { cycle: { planner: 'planner', roster: ['billing'] } } },
      },
      agent('lead', { roster: ['openai-tools', 'billing'], advisor: 'senior' }),
      { kind: 'Workflow', name: 'crew', steps: { help: { crew: { members: ['openai', 'billing'] } } } },
    ]),
  );
  await hosts.space.serve({
    billing: (input) => ({ billed: input }),
    senior: () => 'Go on.',
    real: () => null,
  });
}, 120_000);
afterAll(async () => {
  await fleet.stop();
  for (const server of [model, mcp]) server.stop();
});

const bodiesOf = (run: { id: string }) => model.of(run).map(({ body }) => body);
const mcpCallsOf = (run: { id: string }) => mcp.notes.filter(({ meta }) => meta.traceparent.includes(run.id));
const toolNames = (body: any) => body.tools?.map((tool) => tool.function?.name ?? tool.name);
const toolResults = ({ messages }: any) =>
  messages.flatMap(({ role, content }) =>
    role === 'tool'
      ? content
      : [content].flat().flatMap((block) => (block?.type === 'tool_result' ? block.content : [])),
  );
const busy = (status = 429, body = '') => new Response(body, { status, headers: { 'retry-after-ms': '1' } });
const add: Move = { calls: [['add', { a: 1, b: 2 }]] };

describe.each(['openai', 'anthropic'])("a model behind %s's API", (api) => {
  it('answers text, streams it, and has its tokens and cost counted', async () => {
    const says = `Hello ${'😀"'.repeat(2000)}`;
    model.will({ says });
    const run = await hosts.run(api, 'Say hello.');
    // 600 new tokens at $10 a million, 400 cached at $1, and 50 at $20.
    expect(run).toMatchObject({
      output: says,
      usage: { inputTokens: 1000, outputTokens: 50, costUsd: 0.0074 },
    });
    expect((await hosts.progressOf(run)).map(({ text }) => text).join('')).toBe(says);
    const [{ headers, body }] = model.of(run) as any;
    expect(headers).toMatchObject(
      api === 'openai' ? { authorization: `Bearer ${KEY}` } : { 'x-api-key': KEY },
    );
    expect(JSON.stringify([body.system, body.messages])).toMatch(/Be brief\..*"Say hello\."/);
  });

  it("is held to its contract's schema, and repairs a breach", async () => {
    model.will({ says: '{"priority":"urgent"}' }, { says: '```json\n{"priority":"high"}\n```' });
    const run = await hosts.run(`${api}-triage`, { text: 'Help!' });
    expect(run).toMatchObject({
      output: { priority: 'high' },
      attempts: 2,
      usage: { outputTokens: 2 * TOKENS.output },
    });
    const [first, second] = bodiesOf(run);
    expect(first.response_format?.json_schema.schema ?? first.output_config.format.schema).toMatchObject(
      TRIAGE,
    );
    expect(JSON.stringify(second.messages.at(-1))).toMatch(/urgent.*The output breaks triage@1\.0\.0/);
  });

  it('calls MCP tools, hears of its mistakes, and repeats nothing after a 429', async () => {
    const mistakes: Move['calls'] = [
      ['ad', {}],
      ['add', { a: 'one' }],
      ['reply', { content: [{ type: 'text', text: KEY }] }],
    ];
    model.will(add, busy(), { says: 'Let me see.', calls: mistakes }, busy(529), { says: '3' });
    const run = await hosts.run(`${api}-tools`, 'What is 1 + 2?');
    expect(run).toMatchObject({ output: '3', attempts: 1, usage: { outputTokens: 3 * TOKENS.output } });
    expect(mcpCallsOf(run).map(({ tool }) => tool)).toEqual(['add', 'reply']);
    const recorded = (await hosts.space.events(run.id)).filter(({ type }) => type === 'tool-called');
    expect(recorded).toHaveLength(3);
    expect(recorded[0].data).toMatchObject({ tool: 'add', args: { a: 1, b: 2 }, result: { sum: 3 } });
    expect(toolNames(bodiesOf(run)[0])).toEqual(['add', 'reply', 'letters']);
    expect(toolResults(bodiesOf(run).at(-1))).toEqual([
      '{"sum":3}',
      'There is no tool "ad". Did you mean "add"?',
      expect.stringContaining('expected number'),
      '$MODEL_KEY',
    ]);
  });

  it.each([
    ['a wrong key', () => new Response(`Wrong key ${KEY}`, { status: 401 }), 'http-401', 1],
    ['no credit', () => busy(429, '{"error":{"code":"insufficient_quota"}}'), 'http-429', 1],
    ['a fault', () => new Response('', { status: 500 }), 'http-500', 2],
    ['its limit of tokens', () => ({ says: 'Hal', ends: 'at-limit' }), 'model-cut-off', 1],
    [
      'a stream that breaks off',
      () => ({ says: 'Hal', ends: 'abruptly' }),
      expect.stringMatching(/-failed$/),
      2,
    ],
  ])('fails on %s', async (_cause, move: () => any, code, attempts) => {
    model.will(move(), move());
    const run = await hosts.run(api, 'Hi.');
    expect(run).toMatchObject({ error: { code }, attempts });
    expect(JSON.stringify(await hosts.space.events(run.id)) + hosts.gateway.output()).not.toContain(KEY);
  });
});

it('takes an overload within a stream for "later"', async () => {
  model.will({ says: 'Hal', ends: 'overloaded' }, { says: 'Hello.' });
  expect(await hosts.run('anthropic', 'Hi.')).toMatchObject({ output: 'Hello.', attempts: 1 });
});

it('tells a model that answers in prose that it broke its contract', async () => {
  model.will({ says: 'It is high.' }, { says: '{"priority":"high"}' });
  const run = await hosts.run('openai-triage');
  expect(run.output).toEqual({ priority: 'high' });
  expect(bodiesOf(run)[1].messages.at(-1).content).toMatch(/It is high.*must be object/s);
});

it('wraps an answer that is no object, and has the model declare its confidence', async () => {
  model.will(
    { says: '{"answer":["a"],"confidence":0.1}' },
    { says: '{"answer":["a",["b"]],"confidence":0.9}' },
  );
  const run = await hosts.run('tree');
  expect(run).toMatchObject({ output: ['a', ['b']], attempts: 2 });
  expect(await hosts.declarationOf(run.id)).toMatchObject({ confidenceScore: 0.1, sourceVersion: 'small' });
  expect(bodiesOf(run)[0].response_format.json_schema.schema).toMatchObject({
    $defs: TREE.$defs,
    properties: { answer: { items: { anyOf: [{ $ref: '#/$defs/leaf' }, { $ref: '#/properties/answer' }] } } },
  });
});

it('has a model with no structured output of its own answer through a tool', async () => {
  model.will({ calls: [['json', { priority: 'low' }]] });
  expect((await hosts.run('older')).output).toEqual({ priority: 'low' });
});

it("checks the file's own schema, with one repair in each attempt, and can leave it to the prompt", async () => {
  model.will(
    { says: 'Fine.' },
    { says: 'Fine!' },
    { says: '{"score":1}' },
    { says: '{"score":1,"pass":true}' },
  );
  const run = await hosts.run('keyless');
  expect(run).toMatchObject({ output: { score: 1, pass: true }, attempts: 2 });
  const [{ path, headers, body }] = model.of(run) as any;
  expect([path, headers.authorization, body.response_format, body.seed]).toEqual([
    '/v1/chat/completions?v=2',
    undefined,
    undefined,
    7,
  ]);
  expect(body.messages[0].content).toContain('"required":["score","pass"]');
  expect(bodiesOf(run)[3].messages.at(-1).content).toMatch(/\{"score":1\}.*does not fit.*pass/s);
});

it('says what to do when the schema of its contract was not sent', async () => {
  expect((await hosts.run('untold')).error.message).toContain('Add "model: small" to the Agent "untold".');
});

it('cuts a long result short, and tells of arguments that are no JSON', async () => {
  model.will(
    {
      calls: [
        ['letters', { count: 100_000 }],
        ['add', '{"a":'],
      ],
    },
    { says: 'Oh.' },
  );
  const [long, broken] = toolResults(bodiesOf(await hosts.run('openai-tools')).at(-1));
  expect(long).toMatch(/^x{30000}\n\[Cut short: 70000 more characters\.\]$/);
  expect(broken).toBe('The arguments must be one JSON object.');
});

it('stops a model that ignores its budget', async () => {
  model.will(...Array<Move>(10).fill(add));
  const run = await hosts.run('openai-tools');
  expect(run).toMatchObject({ error: { code: 'call-budget-spent' }, attempts: 1 });
  expect(mcpCallsOf(run)).toHaveLength(4);
  expect(bodiesOf(run).map((body) => body.tool_choice)).toEqual(['auto', 'auto', 'auto', 'auto', 'none']);
});

it("delegates and consults, and a subtask's model keeps to its brief", async () => {
  const subtask = { agent: 'openai-tools', input: [1, 2], ...BRIEF };
  model.will(
    { calls: [['delegate', { ...subtask, objective: undefined }]] },
    { calls: [...add.calls!, ['delegate', subtask], ['consult', { question: 'Well?' }]] },
    { calls: [...add.calls!, ...add.calls!] },
    { says: 'Three.' },
    { says: 'It is three.' },
  );
  const run = await hosts.run('lead');
  expect(run).toMatchObject({ output: 'It is three.', usage: { outputTokens: 5 * TOKENS.output } });
  expect(mcpCallsOf(run)).toHaveLength(2);
  const [lead, , briefed, spent, resumed] = bodiesOf(run);
  expect(toolNames(lead)).toEqual(['delegate', 'consult', 'add', 'reply', 'letters']);
  expect(toolNames(briefed)).toEqual(['add']);
  expect(briefed.messages[0].content).toMatch(/Add up\..*Buy nothing\..*# The input\n\[1,2\]$/s);
  expect(toolResults(spent)).toEqual(['{"sum":3}', expect.stringContaining('budget is spent')]);
  expect(toolResults(resumed)).toEqual([
    expect.stringContaining('objective'),
    '{"sum":3}',
    'Three.',
    'Go on.',
  ]);
});

it('hands off in a crew, and is told of a wrong name', async () => {
  const handoff = (to: string): Move => ({ calls: [['handoff', { to, input: { invoice: 7 } }]] });
  model.will(handoff('biling'), handoff('billing'));
  const run = await hosts.space.finish((await hosts.space.start({ workflow: 'crew', input: 'Help.' })).id);
  expect(run).toMatchObject({
    output: { help: { billed: { invoice: 7 } } },
    usage: { outputTokens: 2 * TOKENS.output },
  });
  const [first, second] = bodiesOf(run);
  expect(first.tools[0].function).toMatchObject({
    description: expect.stringContaining('billing: Knows invoices.'),
    parameters: { properties: { to: { enum: ['billing'] } } },
  });
  expect(toolResults(second)).toEqual([expect.stringContaining('Did you mean "billing"?')]);
});

it('plans for a cycle, knowing its roster', async () => {
  model.will(
    { says: '{"tasks":[{"key":"a","agent":"billing","input":7}]}' },
    { says: '{"output":"Billed."}' },
  );
  const run = await hosts.space.finish((await hosts.space.start({ workflow: 'cycle', input: 'Bill.' })).id);
  expect(run.output).toEqual({ work: 'Billed.' });
  const [, { tools, messages }] = bodiesOf(run);
  expect(tools).toBeUndefined();
  expect(messages[1].content).toMatch(/Knows invoices.*"billed":7/s);
});

it('as a shadow, calls only the tools that change nothing', async () => {
  const callsBefore = mcp.notes.length;
  let last: any;
  model.will({ calls: [...add.calls!, ['reply', {}]] }, (heard) => {
    last = heard;
    return { says: 'Done.' };
  });
  await hosts.space.start({ workflow: 'routed', input: 'Go.' });
  await eventually(() => expect(last).toBeDefined());
  expect(last.headers['muster-shadow']).toBe('true');
  expect(toolResults(last.body)).toEqual(['{"sum":3}', expect.stringContaining('not marked as read-only')]);
  expect(mcp.notes.slice(callsBefore).map(({ tool }) => tool)).toEqual(['add']);
});
