import { once } from 'node:events';
import type { MusterClient } from 'muster-bus';
import { inCheckout, type Running, SLOW_MS, stopAll, User } from '../cli/cli.fixture.js';
import { modelServer, TOKENS } from '../hosts/model.fixture.js';
import { eventually } from '../support/eventually.js';

const AGENTS = ['langgraph-clerk', 'openai-clerk'];
const input = { question: 'Where is order A-17?' };
const LOOKS_UP = { calls: [['find_order', { id: 'A-17' }]] as [string, unknown][] };
const usageOf = (responses: number) => ({
  inputTokens: responses * TOKENS.input,
  outputTokens: responses * TOKENS.output,
});
const refusal = (status: number, headers = {}) =>
  Response.json({ error: { message: 'Not now.' } }, { status, headers });

/** Libraries fetch more than they are asked to, such as traces' uploads and tokenizers. */
const FENCE = `const open = fetch;
globalThis.fetch = (target, ...rest) => {
  const url = String(target.url ?? target);
  if (url.startsWith(process.env.MODEL_URL)) return open(target, ...rest);
  console.error('Fenced off: ' + url);
  return Promise.reject(new DOMException('Fenced off.', 'AbortError'));
};`;

let dev: Running;
let model: Awaited<ReturnType<typeof modelServer>>;
let client: MusterClient;

beforeAll(async () => {
  model = await modelServer();
  const user = await User.create();
  const env = {
    NODE_OPTIONS: `--import=${await user.write('fence.mjs', FENCE)}`,
    MODEL_URL: `${model.url}/v1`,
    MODEL_NAME: 'scripted',
    MUSTER_LEASE: '2s',
    OPENAI_AGENTS_DISABLE_TRACING: '1',
    LANGSMITH_TRACING: 'false',
    LANGSMITH_TRACING_V2: 'false',
    LANGCHAIN_TRACING: 'false',
    LANGCHAIN_TRACING_V2: 'false',
  };
  ({ client, running: dev } = await user.dev([inCheckout('examples/frameworks/agents'), '--memory'], {
    env,
  }));
}, SLOW_MS);
beforeEach(() => void model.requests.splice(0));
afterEach(() => expect(dev.stderr).not.toContain('Fenced off'));
afterAll(async () => {
  await stopAll();
  model.stop();
}, SLOW_MS);

describe.each(AGENTS)('%s', (agent) => {
  it('calls its tool, answers, and reports what it used', async () => {
    model.will(LOOKS_UP, ({ body }) => ({ says: `It was ${body.messages.at(-1).content}.` }));
    const run = await client.start({ agent, input }, { wait: '30s' });
    expect(run).toMatchObject({ output: { answer: 'It was shipped on Monday.' }, usage: usageOf(2) });
    expect((await client.followProgress(run.id).next()).done).toBe(false);
  });

  it('hangs up on the model at a cancel, and keeps what it had used', async () => {
    model.will(LOOKS_UP, { says: 'It was', ends: 'never' });
    const { id } = await client.start({ agent, input });
    await eventually(async () => expect((await client.run(id)).usage).toMatchObject(usageOf(1)));
    await eventually(() => expect(model.requests).toHaveLength(2));
    await Promise.all([once(model.requests[1]!.signal, 'abort'), client.cancel(id)]);
    expect(await client.run(id)).toMatchObject({ state: 'canceled', usage: usageOf(1) });
  });

  it('comes back after a 429 at no cost, and does not retry a 401', async () => {
    model.will(refusal(429, { 'retry-after': '0.01' }), refusal(401));
    const run = await client.start({ agent, input }, { wait: '30s' });
    expect(run.steps[agent]).toMatchObject({ attempts: 1, error: { code: 'provider-error' } });
    expect(model.requests).toHaveLength(2);
  });
});
