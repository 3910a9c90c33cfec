import { randomBytes } from 'node:crypto';
import { TaskError } from '#contracts';
import { defineAgent } from '#sdk';
import { type Fleet, startFleet, TOKEN } from '../api/fleet.fixture.js';
import { describeWith } from '../support/further-programs.js';
import { type Browser, findChromium, inspect, PHONE, startBrowser } from './browser.fixture.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const IBAN = 'BR0000815';

const AGENTS = [
  defineAgent({ name: 'quoter', run: () => ({ fee: 15, note: MARKUP }) }),
  defineAgent({ name: 'asker', run: (_input, task) => task.ask('which', MARKUP) }),
  defineAgent({
    name: 'spender',
    run: (_input, task) => task.spend({ inputTokens: 1200, costUsd: 0.25 }),
  }),
  defineAgent({
    name: 'broken',
    run() {
      throw new TaskError(MARKUP, { code: 'upstream-down' });
    },
  }),
];

const DEFINITIONS = `
- { kind: Agent, name: quoter }
- { kind: Agent, name: asker }
- { kind: Agent, name: spender }
- { kind: Agent, name: idle }
- { kind: Agent, name: broken, breaker: { failures: 1, cooldown: 1h }, retry: { attempts: 1 } }
- kind: Workflow
  name: sync
  steps: { push: { agent: broken, onFailure: escalate } }
- kind: Workflow
  name: costly
  budget: { tokens: 1000 }
  steps: { first: { agent: spender }, second: { agent: spender, needs: [first], onFailure: escalate } }
- kind: Workflow
  name: priced
  sensitive: [input.iban]
  steps:
    quote: { agent: quoter }
    fees:
      review:
        expected: { fee: 27, iban: '\${{ input.iban }}' }
        actual: { fee: '\${{ steps.quote.output.fee }}', iban: '\${{ input.iban }}', note: '\${{ steps.quote.output.note }}' }
        assignees: [token:first, token:second]
        quorum: 2
  output: \${{ steps.fees.output.fee }}
- kind: Workflow
  name: order
  input:
    type: object
    required: [item, count]
    properties:
      item: { type: string, pattern: '^[a-z]+$' }
      count: { type: integer, default: 1 }
      size: { enum: [small, large] }
      address: { type: object, required: [city] }
      tags: { type: array }
  steps: { pause: { wait: { signal: go } } }
`;

await describeWith("the console's desk", findChromium, ({ file }) => {
  let fleet: Fleet;
  let browser: Browser;
  let http: Fleet['coordinator'];
  beforeAll(async () => {
    const settings = { MUSTER_ENCRYPTION_KEYS: randomBytes(32).toString('base64') };
    [fleet, browser] = await Promise.all([
      startFleet({ agents: AGENTS, definitions: DEFINITIONS, settings }),
      startBrowser(file),
    ]);
    http = fleet.coordinator;
  });
  afterEach(() => browser.closePages());
  afterAll(() => Promise.all([fleet.stop(), browser.stop()]));

  type Page = Awaited<ReturnType<Browser['open']>>;
  const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).last().click();
  const read = async (route: string) => (await http.get(`/v1${route}`)).body;
  const tokenFor = async (name: string, role: string, more = {}): Promise<string> =>
    (await http.post('/v1/tokens', { name, roles: [role], ...more })).body.token;
  async function untilAsked(request: object) {
    const { id } = await http.finish((await http.start(request)).id);
    return (await read(`/reviews?run=${id}`)).items[0];
  }

  it('says how to begin, then lists what needs a person by urgency, and leads to each decision', async () => {
    const page = await browser.open(http.url, `${TOKEN}&namespace=empty`);
    await page.getByText('muster init').waitFor();
    await page.visit(`/sign-in?token=${TOKEN}`);
    await page.getByRole('link', { name: 'Start the first one' }).waitFor();

    const question = await untilAsked({ agent: 'asker' });
    const costly = await untilAsked({ workflow: 'costly' });
    const failed = await untilAsked({ workflow: 'sync' });
    await http.start({ agent: 'idle' });
    const needs = page.getByRole('list', { name: 'What needs you' }).getByRole('heading');
    await expect
      .poll(() => needs.allTextContents(), { timeout: 30_000 })
      .toEqual([
        'The breaker of broken is open',
        'Nothing serves idle',
        'The budget ran out at “second”',
        'The step “push” has failed',
        'The agent of “asker” has a question',
      ]);
    await page.getByRole('cell', { name: 'No instance of idle' }).waitFor();
    expect(await page.getByText(MARKUP).count()).toBe(2);
    await inspect(page, 'home');

    await page.getByRole('link', { name: 'Answer' }).click();
    await press(page, 'Correct');
    await page.getByLabel('Answer').fill('The blue one');
    await press(page, 'Correct');
    await page.getByText('Corrected.').waitFor();
    expect((await http.finish(question.run)).output).toMatchObject({ output: 'The blue one' });

    await page.visit(`/reviews/${costly.id}`);
    await page.getByText('How much more to allow').click();
    await page.getByLabel('More tokens').fill('5000');
    await press(page, 'Approve');
    await page.getByRole('link', { name: 'Back to Needs you' }).click();
    expect(await http.finish(costly.run)).toMatchObject({ state: 'completed', budget: { tokens: 6200 } });
    await page.getByRole('region', { name: 'The last hour' }).getByText('$0.50').waitFor();
    await page.visit(`/reviews/${costly.id}`);
    await page.getByRole('heading', { name: 'This review is not open' }).waitFor();

    await page.visit(`/reviews/${failed.id}`);
    await press(page, 'Correct');
    await press(page, 'Back');
    await page.keyboard.type('The account is closed');
    await press(page, 'Reject');
    await page.getByText('Rejected.').waitFor();
    expect((await http.finish(failed.run)).error.code).toBe('upstream-down');
  });

  it('has two assignees correct and approve a masked result, on a phone, after a recorded reveal', async () => {
    const { id, run } = await untilAsked({ workflow: 'priced', input: { iban: IBAN } });
    const open = async (token: string) => {
      const page = await browser.open(http.url, token, PHONE);
      await page.visit(`/reviews/${id}`);
      return page;
    };
    for (const role of ['viewer', 'reviewer']) {
      const bystander = await browser.open(http.url, await tokenFor(`other-${role}`, role));
      expect(await bystander.locator(`a[href$="/reviews/${id}"]`).textContent()).toBe('See the review');
      await bystander.close();
    }
    const page = await open(await tokenFor('first', 'reviewer'));
    const differing = page.getByRole('row').filter({ hasText: 'differs' });
    await differing.first().waitFor();
    expect(await differing.allTextContents()).toEqual(['fee differs2715', `note differsabsent"${MARKUP}"`]);
    await inspect(page, 'review');
    await press(page, 'Approve');
    await page.getByRole('alert').getByText('Give a reason').waitFor();

    await press(page, 'Correct');
    await press(page, 'Reveal');
    await page.getByRole('dialog').getByLabel('Reason').fill('To check the account');
    await press(page, 'Reveal');
    await page.getByRole('cell', { name: IBAN }).first().waitFor();
    expect((await read('/actions?action=reveal')).items).toMatchObject([{ by: 'token:first' }]);
    const output = page.getByLabel('Corrected output');
    expect(JSON.parse(await output.inputValue())).toEqual({ fee: 27, iban: IBAN });
    await press(page, 'Mask again');
    expect((await page.content()) + (await output.inputValue())).not.toContain(IBAN);

    await page.getByLabel('Reason').fill('A fee was missing');
    await output.fill('{"fee": 27');
    await press(page, 'Correct');
    await page.getByRole('alert').getByText('not valid JSON').waitFor();
    await output.fill(JSON.stringify({ fee: 27, iban: IBAN }));
    await press(page, 'Correct');
    await page.getByText("The next approval must be another person's.").waitFor();

    const admin = await open(TOKEN);
    await admin.getByRole('link', { name: 'Judge the new value' }).click();
    await admin.getByText('you can only reject it').waitFor();
    expect(await admin.getByRole('button', { name: /Approve|Correct/ }).count()).toBe(0);
    const second = await open(await tokenFor('second', 'reviewer'));
    await second.getByRole('link', { name: 'Judge the new value' }).click();
    await press(second, 'Approve');
    await second.getByText('Approved.').waitFor();
    expect(await http.finish(run)).toMatchObject({ state: 'completed', output: 27 });
  });

  it('starts a run from its schema, and offers only what the token may start', async () => {
    const page = await browser.open(
      http.url,
      await tokenFor('shop', 'submitter', { workflows: ['order'], agents: [] }),
    );
    await page.getByLabel('item').fill('Lamp');
    expect(await page.getByRole('navigation').getByRole('link').allTextContents()).toEqual(['Start a run']);
    expect(await page.getByLabel('Workflow or agent').getByRole('option').allTextContents()).toEqual([
      'order',
    ]);
    await page.getByLabel('size').selectOption('large');
    await page.getByLabel('tags').fill('["gift"]');
    await press(page, 'Start run');
    await page.getByRole('alert').getByText('item').waitFor();
    await inspect(page, 'start');

    await press(page, 'Edit as JSON');
    const input = { item: 'Lamp', count: 1, size: 'large', tags: ['gift'] };
    expect(JSON.parse(await page.getByLabel('Value').inputValue())).toEqual(input);
    await page.getByLabel('Value').fill(JSON.stringify({ ...input, extra: 1 }));
    await press(page, 'Edit as a form');
    await page.getByText('The form has no place').waitFor();
    await page.getByLabel('Value').fill(JSON.stringify(input));
    await press(page, 'Edit as a form');
    await page.getByLabel('item').fill('lamp');
    await page.getByLabel('city').fill('Paris');
    await press(page, 'Start run');
    await page.waitForURL(/runs\/[0-9a-f]{24}/);
    const started = await read(new URL(page.url()).hash.slice(1));
    expect(started.input).toEqual({ ...input, item: 'lamp', address: { city: 'Paris' } });
    await http.post(`/v1/runs/${started.id}/cancel`);
  });

  it('holds filters and pages in the address, and acts on many runs', async () => {
    const order = { workflow: 'order', input: { item: 'desk', count: 1 }, labels: { batch: MARKUP } };
    await Promise.all(Array.from({ length: 52 }, () => http.start(order)));
    const page = await browser.open(http.url, TOKEN);
    await page.visit('/runs?since=1h');
    await page.getByLabel('Labels').fill(`batch=${MARKUP}`);
    await page.keyboard.press('Enter');
    await page.waitForURL(/labels=/);
    await page.getByRole('link', { name: 'Older' }).click();
    await page.reload();
    await page.getByText('2 runs on this page').waitFor();
    await page.getByLabel('Select all').check();
    await inspect(page, 'runs');
    await press(page, 'Freeze 2 runs');
    await page.getByLabel('Reason').fill('To look');
    await press(page, 'Freeze');
    await page.getByText('Froze 2 runs.').waitFor();
    expect((await read('/freezes')).items).toHaveLength(2);
    expect(await page.getByRole('button', { name: 'Cancel all' }).count()).toBe(0);

    await page.getByRole('link', { name: 'Clear' }).click();
    await page.getByLabel('Workflow').selectOption('order');
    await press(page, 'Cancel all that match');
    await page.getByText('52 open runs').waitFor();
    await page.getByLabel('Reason').fill('Ordered twice');
    await press(page, 'Cancel');
    await page.getByText('Canceled 52 runs.').waitFor();
    expect((await read('/runs/stale?workflow=order')).items).toEqual([]);
  });
});
