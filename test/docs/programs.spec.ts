// The docs' programs that need no broker. Others are run beside the tests of what they show.
import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { defineAgent, type Task } from 'muster-bus';
import { createTestFleet, runAgent } from 'muster-bus/testing';
import ts from 'typescript';
import { definitionsIn } from '#cli/input';
import { DEFAULT_LIMITS } from '#contracts';
import { contractViews, EMPTY_CATALOG, typescriptFor, withDefinitions } from '#definitions';
import { describeWith } from '../support/further-programs.js';
import { findPython } from '../support/python.js';
import { freshFolder } from '../support/services.js';
import { runSample, sample } from './samples.fixture.js';

type Scope = Record<string, unknown>;

/** An agent whose handler is these statements. */
const agentAround = (name: string, code: string, scope: Scope = {}) =>
  defineAgent({ name, run: async (input, task) => (await runSample(code, { input, task, ...scope })).value });

/** An agent whose handler is this `run` method. */
const agentWith = async (name: string, code: string, scope: Scope = {}) =>
  defineAgent({ name, run: (await runSample(code, scope)).exports.run });

const exported = async (code: string, scope?: Scope) => (await runSample(code, scope)).exports.default;

const BRIEF = {
  objective: 'Look.',
  outputFormat: 'Text.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 1,
};
const LEAD = '{ kind: Agent, name: lead, roster: [researcher] }';

test("the README's agent runs its workflow, on its command's input", async () => {
  const agents = [await exported(sample('README.md', 'defineAgent'))];
  const fleet = await createTestFleet({ agents, yaml: sample('README.md', 'kind: Workflow') });
  const [, workflow, input] = /run (\S+) --input '(.*)'/.exec(sample('README.md', 'muster run'))!;
  const { output } = await fleet.run({ workflow, input: JSON.parse(input!) });
  expect(output).toEqual([{ summary: 'First text.' }, { summary: 'Second text.' }]);
});

describe('agents.md', () => {
  test('the first agent', async () => {
    const agent = await exported(sample('docs/agents.md', "name: 'summarise'"));
    expect((await runAgent(agent, { text: 'x'.repeat(99) })).output).toEqual({ summary: 'x'.repeat(80) });
  });

  test('the two ways to fail', async () => {
    const code = sample('docs/agents.md', 'card-declined');
    const second = code.replace(/^throw.*\n/m, '');
    expect(await runAgent(agentAround('a', code), null)).toMatchObject({
      error: { code: 'card-declined' },
      retryable: false,
    });
    expect(await runAgent(agentAround('a', second), null)).toMatchObject({ retryAfterMs: 20_000 });
  });

  test('a step is not done again after a failure', async () => {
    let searches = 0;
    let drafts = 0;
    const agent = await agentWith('writer', sample('docs/agents.md', "task.step('search'"), {
      search: (topic: string) => [topic, ++searches],
      draft: (sources: unknown) => (drafts++ === 0 ? Promise.reject(new Error('Once.')) : sources),
    });
    const fleet = await createTestFleet({ agents: [agent] });
    expect((await fleet.run({ agent: 'writer', input: { topic: 'tea' } })).output).toEqual(['tea', 1]);
  });

  test('delegating several subtasks', async () => {
    const scope = {
      chooseAngles: () => ['a', 'b'],
      brief: BRIEF,
      summarise: (parts: string[]) => parts.join(),
    };
    const agents = [await agentWith('lead', sample('docs/agents.md', 'chooseAngles'), scope)];
    const fleet = await createTestFleet({
      agents,
      yaml: LEAD,
      fakes: { researcher: (angle: string) => `${angle}!` },
    });
    const { error, output } = await fleet.run({ agent: 'lead', input: {} });
    expect([error, output]).toEqual([undefined, 'a!,b!']);
  });

  test('handing off', async () => {
    const agent = agentAround('a', sample('docs/agents.md', 'isAboutMoney'), { isAboutMoney: () => true });
    expect((await runAgent(agent, 5)).handoff).toEqual({ to: 'billing', input: 5 });
  });
});

test('authority.md: a grant that is refused', async () => {
  const fleet = await createTestFleet({
    agents: [agentAround('a', sample('docs/authority.md', 'task.authorize'))],
  });
  const run = await fleet.start({ agent: 'a' }, { as: { name: 'token:branch', grants: [] } });
  await run.decide({ verdict: 'reject', reason: 'Not today.' });
  expect((await run.wait()).output).toEqual({ paid: false });
});

test('blobs.md: an agent that compresses a file, in a fleet and alone', async () => {
  const agent = await exported(sample('docs/blobs.md', 'createGzip'));
  const fleet = await createTestFleet({ agents: [agent] });
  const input = await fleet.blobs.write('Some text.');
  const ends = [
    await fleet.run({ agent: 'compress', input }),
    await runAgent(agent, input, { blobs: fleet.blobs }),
  ];
  for (const { output } of ends)
    expect(gunzipSync(await buffer(await fleet.blobs.read(output as any))).toString()).toBe('Some text.');
  expect((await runAgent(agent, input)).error?.message).toContain('{ blobs: fleet.blobs }');
});

await describeWith('hosts.md', findPython, (python) => {
  test('a command in Python', () => {
    const code = sample('docs/hosts.md', 'agents/count.py');
    const printed = execFileSync(python.file, ['-c', code], {
      input: '{"text":"one two"}',
      encoding: 'utf8',
    });
    expect(JSON.parse(printed)).toEqual({ words: 2 });
  });
});

describe('contracts.md', () => {
  test('a contract in Zod', async () => {
    const fleet = await createTestFleet({
      agents: [await exported(sample('docs/contracts.md', 'z.strictObject'))],
    });
    expect((await fleet.run({ agent: 'triage', input: { text: 'Help!' } })).output).toEqual({
      priority: 'high',
    });
  });

  test('the types that muster types writes', async () => {
    const folder = await freshFolder();
    const definitions = definitionsIn(
      [{ file: 'page', text: sample('docs/contracts.md', 'kind: Contract') }],
      DEFAULT_LIMITS,
    );
    await writeFile(
      join(folder, 'contracts.ts'),
      typescriptFor(contractViews(withDefinitions(EMPTY_CATALOG, definitions))),
    );
    const use = "const pair: [Ticket, Verdict] = [{ text: '' }, { priority: 'urgent' }];";
    await writeFile(join(folder, 'use.ts'), sample('docs/contracts.md', 'type Ticket') + use);
    const program = ts.createProgram([join(folder, 'use.ts')], {
      lib: ['lib.es5.d.ts'],
      types: [],
      skipLibCheck: true,
    });
    const errors = ts.getPreEmitDiagnostics(program).map(({ messageText }) => messageText);
    expect(errors).toEqual([expect.stringContaining('"urgent"')]);
  });
});

test('drift.md: an agent that reloads its rules', async () => {
  const agent = await exported(sample('docs/drift.md', 'onReload'), {
    defineAgent,
    loadTaxRules: (version = '2030.1') => ({ version }),
    quote: (_input: unknown, rules: unknown) => rules,
  });
  await agent.onReload({ sources: { tax: '2030.2' } });
  expect([agent.worldModel().sources, (await runAgent(agent, null)).output]).toEqual([
    { tax: '2030.2' },
    { version: '2030.2' },
  ]);
});

test('mail.md: answering a request', async () => {
  const fleet = await createTestFleet({
    yaml: sample('docs/mail.md', 'mailbox: true'),
    agents: [await agentWith('billing', sample('docs/mail.md', 'mail.unread'))],
    fakes: {
      asker: async (_, task: Task) => (await task.mail.request('refund', { to: 'billing' })).output?.body,
    },
  });
  const asking = await fleet.start({ agent: 'asker' });
  await fleet.skip('1s');
  await fleet.run({ agent: 'billing' });
  expect((await asking.wait()).output).toEqual({ refunded: true });
});

test('notes.md: a pointer that is handed on', async () => {
  const { exports } = await runSample(sample('docs/notes.md', "task.note('why'"), {
    findInvoices: () => ['I-1', 'I-2'],
  });
  const fleet = await createTestFleet({
    agents: [exports.general, exports.billing],
    yaml: '{ kind: Workflow, name: desk, steps: { help: { crew: { members: [general, billing] } } } }',
  });
  const { error, output } = await fleet.run({ workflow: 'desk', input: { customer: 'C-1' } });
  expect([error, output]).toEqual([undefined, { help: { refunded: 'I-2' } }]);
});

test('patterns.md: a brief', async () => {
  const agents = [agentAround('lead', `${sample('docs/patterns.md', 'task.delegate')} return answer;`)];
  const fleet = await createTestFleet({
    agents,
    yaml: LEAD,
    fakes: { researcher: (_, task) => task.brief?.tools },
  });
  expect((await fleet.run({ agent: 'lead' })).output).toMatchObject({
    state: 'completed',
    output: ['search'],
  });
});

test('testing.md: both samples hold their own assertions', async () => {
  const file = join(await freshFolder(), 'invoice.yaml');
  await writeFile(file, sample('docs/testing.md', 'name: invoice'));
  await runSample(sample('docs/testing.md', 'createTestFleet').replace('agents/invoice.yaml', file));
  await runSample(sample('docs/testing.md', 'runAgent'));
});
