import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import type { Locator } from 'playwright-core';
import { TaskError } from '#contracts';
import { defineAgent } from '#sdk';
import { type Fleet, NO_RUN, startFleet, TOKEN } from '../api/fleet.fixture.js';
import { describeWith } from '../support/further-programs.js';
import { type Browser, findChromium, inspect, PHONE, startBrowser } from './browser.fixture.js';

const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';
const SSN = '078-05-1120';
const BRIEF = {
  objective: 'Help.',
  outputFormat: 'Any.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 1,
};

const HANDLERS: Record<string, (input: any, task: any) => unknown> = {
  echo: (input) => input,
  against: () => 'no',
  async quoter(_input, task) {
    await task.tool('tariff', { country: 'DE' }, () => MARKUP);
    await task.note('why', MARKUP);
    task.believe({ sources: { tariff: '1' } });
    task.declare({ confidenceScore: 0.82 });
    task.spend({ inputTokens: 40, costUsd: 0.25 });
    return { [MARKUP]: MARKUP };
  },
  screener: (_input, task) => task.believe({ sources: { tariff: '2' } }),
  sender(input) {
    if (input === 'bad') throw new TaskError(MARKUP, { code: 'bounced' });
  },
  desk: (input, task) => task.handoff('echo', input),
  planner: ({ round }) =>
    round === 1
      ? { tasks: [{ key: 'look', agent: 'echo', input: 1 }], conflict: MARKUP }
      : { output: 'done' },
  judge: () => ({ score: 0.9, pass: true }),
  async lead(input, task) {
    await task.mail.send('tell', { to: 'postbox', body: 'On my way.' });
    return (await task.delegate(input?.ssn ?? 'help', { ...BRIEF, agent: 'echo', input })).output;
  },
};

const DEFINITIONS = `
${['echo', 'against', 'quoter', 'screener', 'desk', 'planner', 'judge'].map((name) => `- { kind: Agent, name: ${name} }`).join('\n')}
- { kind: Agent, name: sender, retry: { attempts: 2, backoff: 1ms } }
- { kind: Agent, name: lead, roster: [echo] }
- { kind: Agent, name: postbox, mailbox: true }
- { kind: Agent, name: idle, ceiling: 1 }
- kind: Workflow
  name: transfer
  steps:
    quote: { agent: quoter }
    screen: { agent: screener, needs: [quote] }
    hold: { wait: { signal: go }, needs: [screen] }
    pay: { agent: echo, needs: [hold], input: "\${{ steps.quote.output }}" }
- kind: Workflow
  name: mailshot
  steps:
    notify: { agent: sender, forEach: "\${{ input }}", input: "\${{ item }}", concurrency: 1 }
- kind: Workflow
  name: campaign
  steps:
    send: { workflow: mailshot }
- kind: Workflow
  name: crowded
  steps:
    each: { agent: idle, forEach: [1, 2] }
- kind: Workflow
  name: patterns
  steps:
    poll: { vote: { agents: [echo, against], majority: 1 }, input: "yes", fallback: { value: none } }
    agree: { vote: { agents: [echo, against], majority: 1 }, input: "no" }
    help: { crew: { members: [desk, echo] } }
    plan: { cycle: { planner: planner, roster: [echo] } }
    draft: { agent: lead, verify: { objective: Draft., artefact: "\${{ output }}", verifiers: [judge] } }
- kind: Workflow
  name: private
  sensitive: [input.ssn]
  steps:
    check: { agent: lead }
`;

const says = (place: Locator, words: string | RegExp) => place.getByText(words).first().waitFor();

await describeWith("a run's page", findChromium, ({ file }) => {
  let fleet: Fleet;
  let browser: Browser;
  beforeAll(async () => {
    const agents = Object.entries(HANDLERS).map(([name, run]) => defineAgent({ name, run }));
    const settings = { MUSTER_ENCRYPTION_KEYS: randomBytes(32).toString('base64') };
    [fleet, browser] = await Promise.all([
      startFleet({ agents, definitions: DEFINITIONS, settings }),
      startBrowser(file),
    ]);
  });
  afterEach(() => browser.closePages());
  afterAll(() => Promise.all([fleet.stop(), browser.stop()]));

  async function show(request: object, { wait = '?wait=60s', options = {} } = {}) {
    const [{ body }, page] = await Promise.all([
      fleet.coordinator.post(`/v1/runs${wait}`, request),
      browser.open(fleet.coordinator.url, TOKEN, options),
    ]);
    await page.visit(`/runs/${body.id}`);
    const graph = page.getByRole('group', { name: "The run's steps" });
    return {
      id: body.id,
      page,
      node: (name: string) => graph.getByRole('link', { name: new RegExp(`^${name}`) }),
      panel: (path: string) => page.getByRole('region', { name: `Step ${path}`, exact: true }),
      view: (name: string) => page.getByRole('link', { name, exact: true }).click(),
    };
  }

  it('follows a run live, marks the stale result, and shows all that a step rests on, as text', async () => {
    const { id, page, node, panel, view } = await show({ workflow: 'transfer' }, { wait: '' });
    await says(node('hold'), 'Waits for a signal');
    await node('pay pending').click();
    await says(panel('pay'), 'It waits for hold.');
    expect(await node('screen').innerText()).not.toContain('drift');

    await node('quote completed.*drift').press('Enter');
    const step = panel('quote');
    await step.getByText('Attempt 1').click();
    await step.getByRole('group', { name: 'Tool calls' }).getByText('tariff').click();
    for (const words of [
      /worked from tariff 1, but screener has 2/,
      '82%',
      '40 tokens · $0.25',
      'as it was sent',
    ])
      await says(step, words);
    for (const name of ['Output', 'Notes', 'Result']) await says(step.getByRole('group', { name }), MARKUP);
    expect(await page.locator('main img, main b').count()).toBe(0);
    await inspect(page, 'run-graph');

    await node('pay').click();
    await fleet.coordinator.post(`/v1/runs/${id}/signals/go`, {});
    await node('pay completed').waitFor();
    await says(panel('pay').getByRole('group', { name: 'Output' }), MARKUP);
    await panel('pay').getByText('Why this result?').click();
    await says(panel('pay'), 'fed pay');

    await view('Timeline');
    await page.getByRole('link', { name: /^hold.*Timer or signal.*on the critical path/ }).waitFor();
    await inspect(page, 'run-timeline');
    await view('Events');
    await says(page.locator('main'), 'drift detected');
  });

  it('opens a failed run on its cause, through a child run, and draws only the rows in view', async () => {
    const input = [...Array(59).fill('good'), 'bad', 'never'];
    const { page, node, panel, view } = await show({ workflow: 'campaign', input });
    await panel('send').getByRole('link', { name: /^…/ }).click();
    await says(panel('notify/59'), 'Attempt 2');
    await page.getByText('child of').waitFor();
    await says(node('notify failed'), '59 completed, 1 failed, 1 skipped');

    await node('notify').click();
    const items = panel('notify').getByRole('listitem');
    await items.first().waitFor();
    expect(await items.count()).toBeLessThan(30);
    await panel('notify').getByLabel('Show').selectOption('failed');
    await says(items, 'bounced');

    await view('Sequence');
    const sequence = page.getByRole('group', { name: 'Sequence' });
    await says(sequence, 'mailshot submitted');
    await sequence.evaluate((list) => list.scrollTo(0, list.scrollHeight));
    await says(sequence, `notify/59 failed, bounced - ${MARKUP}`);
    await inspect(page, 'run-sequence');

    await panel('notify').getByRole('link', { name: 'Close' }).click();
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('button', { name: 'Mermaid' }).click(),
    ]);
    expect(await text(await download.createReadStream())).toMatch(/^sequenceDiagram/);
  });

  it('gives votes, crews, cycles, verifications and conversations their own views', async () => {
    const { page, node, panel } = await show({ workflow: 'patterns' });
    const wanted = {
      poll: ['no-consensus', 'fallback-1'],
      agree: ['Decided: 100% agreed', '2 of 2'],
      help: ['handed off to echo', 'answered'],
      draft: [
        'passed it, score 0.9',
        'lead to postbox · inform',
        'On my way.',
        'lead asks echo',
        'From echo',
      ],
      plan: [MARKUP, '@look', 'gave the output'],
    };
    for (const [name, phrases] of Object.entries(wanted)) {
      await node(name).press('Enter');
      for (const words of phrases) await says(panel(name), words);
    }
    await inspect(page, 'run-cycle');
    await node('poll').press('Enter');
    await panel('poll')
      .getByRole('link', { name: /^try-1/ })
      .click();
    await says(panel('poll/try-1'), 'No decision: 50% agreed, and it takes 100%.');
  });

  it('says on a phone what each task waits for, and where to go if there is no such run', async () => {
    const { page } = await show({ workflow: 'crowded' }, { wait: '', options: PHONE });
    const summary = page.getByRole('region', { name: 'This run' });
    await says(summary, 'No instance of idle has taken the task.');
    await says(summary, 'idle is at its ceiling.');
    await inspect(page, 'run-phone');
    await page.visit(`/runs/${NO_RUN}`);
    await page.getByRole('link', { name: 'Search the runs' }).waitFor();
  });

  it('shows a run of one agent as its one step', async () => {
    const { node, panel } = await show({ agent: 'lead', input: 'Hello' });
    await node('@help completed').waitFor();
    await node('lead completed').click();
    await says(panel('lead').getByRole('group', { name: 'Output' }), 'Hello');
  });

  it('masks what is sensitive in every view, until a reveal and again after it', async () => {
    const { page, node, panel, view } = await show({ workflow: 'private', input: { ssn: SSN } });
    await node('check').click();
    await says(panel('check'), 'lead asks echo');
    for (const [name, words] of Object.entries({
      Timeline: 'Agent at work',
      Sequence: 'private completed',
      Events: 'run closed',
    })) {
      await view(name);
      await says(page.locator('main'), words);
      expect(await page.content()).not.toContain(SSN);
    }
    await page.getByRole('button', { name: 'Reveal' }).click();
    await page.getByLabel('Reason').fill('A complaint.');
    await page.getByRole('dialog').getByRole('button', { name: 'Reveal' }).click();
    await says(panel('check').getByRole('group', { name: 'Input' }), SSN);
    await page.getByRole('button', { name: 'Mask again' }).click();
    await page.getByText(SSN).first().waitFor({ state: 'detached' });
  });
});
