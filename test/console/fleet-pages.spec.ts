import { text } from 'node:stream/consumers';
import { connect } from 'amqplib';
import type { Locator, Page } from 'playwright-core';
import { type Fleet, startFleet, TOKEN } from '../api/fleet.fixture.js';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import {
  type Browser,
  button,
  findChromium,
  inspect,
  link,
  MARKUP,
  PHONE,
  startBrowser,
} from './browser.fixture.js';
import { AGENTS, DEFINITIONS } from './fleet-pages.fixture.js';

const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const row = (within: Page | Locator, hasText: string | RegExp) => within.getByRole('row').filter({ hasText });

/** Opens a form by its button, fills it in by its labels, and sends it. */
async function act(opener: Locator, fields: Record<string, string> = {}) {
  await opener.click();
  const dialog = opener.page().getByRole('dialog');
  for (const [label, words] of Object.entries(fields)) await dialog.getByLabel(label).fill(words);
  await dialog.getByRole('button').last().click();
  await dialog.waitFor({ state: 'detached' });
}

async function expectInert(page: Page) {
  await page.getByText(MARKUP).first().waitFor();
  expect(await page.locator('main img, main b').count()).toBe(0);
}

await describeWith("the console's agents, contracts and audits", findChromium, ({ file }) => {
  let fleet: Fleet;
  let browser: Browser;
  let page: Awaited<ReturnType<Browser['open']>>;
  let billed: string;
  const read = async (route: string) => (await fleet.coordinator.get(`/v1${route}`)).body;
  const run = async (request: object) =>
    fleet.coordinator.finish((await fleet.coordinator.start(request)).id);

  beforeAll(async () => {
    [fleet, browser] = await Promise.all([
      startFleet({ agents: AGENTS, definitions: DEFINITIONS }),
      startBrowser(file),
    ]);
    await Promise.all([
      run({ agent: 'flaky' }),
      ...Array.from({ length: 52 }, () => run({ workflow: 'sort' })),
    ]);
    await eventually(async () => expect((await read('/deviations')).items).toHaveLength(52));
    // Last, since the map and the leaks read the latest 100 runs, and with their shadows those are more.
    billed = (await run({ workflow: 'bill' })).id;
    page = await browser.open(fleet.coordinator.url, TOKEN);
  });
  afterAll(async () => {
    await browser.closePages().finally(() => Promise.all([fleet.stop(), browser.stop()]));
  });

  it('offers a viewer nothing that changes the fleet, on a phone', async () => {
    const { token } = (await fleet.coordinator.post('/v1/tokens', { name: 'looker', roles: ['viewer'] }))
      .body;
    const viewer = await browser.open(fleet.coordinator.url, token, PHONE);
    for (const [route, sign] of Object.entries({
      '/agents/flaky': 'Its breaker is open.',
      '/agents/quoter': 'in use',
      '/audit?view=parked': 'Sign in as an operator',
      '/audit': 'Promotion is refused.',
    })) {
      await viewer.visit(route);
      await viewer.getByText(sign).first().waitFor();
      const buttons = await viewer.getByRole('main').getByRole('button').allTextContents();
      expect(buttons.filter((name) => name !== 'Export CSV')).toEqual([]);
    }
    await inspect(viewer, 'routes-phone');
    await viewer.close();
  });

  it('puts an open breaker first, shows its incident, and resets it', async () => {
    await page.visit('/agents?view=incidents');
    await link(row(page, 'flaky: ledger-down'), 'flaky').first().click();
    await row(region(page, 'Tool use'), `${MARKUP}1`).waitFor();
    await expectInert(page);
    await link(page, 'Agents').click();
    const first = page.getByRole('group', { name: 'Agents' }).getByRole('row').nth(1);
    expect(await first.textContent()).toMatch(/^flaky.*breaker open/);
    await row(page, /^flaky.*boundary holding/).waitFor();
    await inspect(page, 'agents');
    await act(button(first, 'Reset breaker'));
    await row(page, /^flaky.*ready/).waitFor();
    expect(await read('/agents/flaky')).toMatchObject({ breaker: 'closed' });
  });

  it('maps who works with whom, and leads from a leak to its step', async () => {
    await page.visit('/agents?view=map');
    await row(page, /quoter.*passed a result to.*biller.*1/).waitFor();
    const biller = link(page.getByRole('group', { name: 'Map of the team of quoter' }), 'biller');
    await biller.waitFor();
    await inspect(page, 'map');
    await biller.click();
    await page.getByRole('heading', { name: 'biller' }).waitFor();

    await page.visit('/audit?view=leaks');
    expect(await link(row(page, 'repeated call'), 'quote').getAttribute('href')).toBe(
      `#/runs/${billed}?step=quote`,
    );
    await inspect(page, 'leaks');
    expect(await page.getByLabel('Runs to examine').getByRole('option').last().textContent()).toBe(
      'Latest 500 runs',
    );
    await page.getByLabel('Workflow').selectOption('sort');
    await page.getByText('No leaks found').waitFor();
  });

  it("reads a contract's versions, in the order of their numbers", async () => {
    await page.visit('/contracts');
    await row(page, /price\.quote.*1\.10\.0.*absent, quoter.*bill/).waitFor();
    await inspect(page, 'contracts');
    await link(page, 'price.quote').click();
    await row(page, /cents.*whole number.*required.*changed since 1\.2\.0.*at least 0/).waitFor();
    await row(page, /payer.*sensitive.*new since 1\.2\.0/).waitFor();
    await expectInert(page);
    await inspect(page, 'contract');
    await link(page, '1.2.0').click();
    await page.getByText('Version 1.2.0 is deprecated.').waitFor();
    await page.visit('/contracts/price.quote@1.1');
    await page.getByText('no such version').waitFor();
  });

  it('promotes on evidence, and without it only for a reason', async () => {
    await page.visit('/audit');
    const [won, running] = [
      page.getByRole('region', { name: 'sorting' }),
      page.getByRole('region', { name: 'quoting' }),
    ];
    await row(won, /Success.*better.*\+100 pts/)
      .getByRole('img', { name: /^Success: \+\d+.* to \+100 pts/ })
      .waitFor();
    await row(won, /Cost.*too little data/).waitFor();
    await inspect(page, 'routes');
    await act(button(won, 'Promote'));
    await row(page, /sorter 0%.*sorter-next 100%/).waitFor();

    expect(await button(running, 'Promote').count()).toBe(0);
    await button(running, 'Override').click();
    await button(page, 'Promote anyway').click();
    await page.getByLabel('Reason').and(page.locator(':invalid')).waitFor();
    await page.keyboard.press('Escape');
    await act(button(running, 'Override'), { Reason: 'The old one is being shut down.' });
    await running.getByText(/Promoted against the audit.*The old one is being shut down/).waitFor();
  });

  it('pages, groups, assigns, resolves, searches and exports the register', async () => {
    await page.visit('/audit?view=deviations');
    const entries = row(page, 'Contract breach');
    await button(page, 'Next').click();
    await eventually(async () => expect(await entries.count()).toBe(2));
    await entries.first().getByRole('link').first().press('Enter');
    const panel = region(page, 'Deviation');
    await act(button(panel, 'Assign'), { Owner: 'sorting-team' });
    await inspect(page, 'deviations');
    await act(button(panel, 'Resolve'), { Correction: MARKUP });
    await expectInert(page);
    await button(panel, 'Close').click();

    await page.getByLabel('Words').fill('ONERROR');
    await page.keyboard.press('Enter');
    await eventually(async () =>
      expect(await entries.allTextContents()).toEqual([expect.stringMatching(/corrected.*sorting-team/)]),
    );
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Export CSV').click()]);
    expect((await text(await download.createReadStream())).trim().split('\n')).toHaveLength(2);
    await button(page, 'Clear').click();
    await eventually(async () => expect(await page.getByLabel('Words').inputValue()).toBe(''));
    await page.getByLabel('Group repeats').click();
    await row(page, /sorter5251/).waitFor();
  });

  it('marks the drift that publishing brings, and drains the stale build', async () => {
    await page.visit('/agents?view=worlds');
    await act(button(row(page, 'tariff'), 'Publish'), { Version: '2030.2' });
    await row(page, /tariff.*2030\.1.*quoter.*drift.*2030\.2/).waitFor();
    await inspect(page, 'worlds');
    await link(row(page, 'tariff'), 'quoter').click();
    await region(page, 'Instances').getByText('drift: should be 2030.2').waitFor();
    // Its contract has a sensitive field, so its tools go unnamed.
    await row(region(page, 'Tool use'), 'Not listed by name32').waitFor();
    await expectInert(page);
    await inspect(page, 'agent');

    await button(page, 'Freeze').click();
    await button(page, 'Resume').first().waitFor();
    await act(button(page, 'Drain'));
    expect(await read('/agents/quoter')).toMatchObject({ frozen: true, retiredBuilds: ['b41'] });
    await act(button(page, 'Undo drain'));
    expect((await read('/agents/quoter')).retiredBuilds ?? []).toEqual([]);
  });

  it('masks a parked message until a recorded reveal, resends it and drops it', async () => {
    const { id: hidden } = await run({ workflow: 'private', input: { passport: 'X1234567' } });
    const connection = await connect(fleet.amqpUrl);
    const channel = await connection.createConfirmChannel();
    const forged = {
      type: 'result',
      id: `default.${hidden}.5`,
      token: 'guessed',
      output: 'Passport X1234567',
    };
    for (const body of [MARKUP, JSON.stringify(forged)])
      channel.publish('muster.replies', 'partition-0', Buffer.from(body));
    await channel.waitForConfirms();
    await connection.close();
    await eventually(async () => expect((await read('/parked')).items).toHaveLength(2));

    await page.visit('/audit?view=parked');
    const secret = row(page, 'sensitive').getByRole('link');
    await secret.click();
    await button(page, 'Reveal').waitFor();
    expect(await page.content()).not.toContain('X1234567');
    await act(button(page, 'Reveal'), { Reason: 'Who sent it?' });
    await page.getByText('X1234567').waitFor();
    await inspect(page, 'parked');
    expect((await read('/fleet/actions?action=reveal-parked')).items).toMatchObject([
      { reason: 'Who sent it?' },
    ]);
    await button(page, 'Close').click();
    await secret.click();
    await button(page, 'Reveal').waitFor();
    await act(button(page, 'Drop'));
    await secret.waitFor({ state: 'detached' });

    const [{ id }] = (await read('/parked')).items;
    await row(page, 'reply').getByRole('link').click();
    await expectInert(page);
    await act(button(page, 'Resend'));
    await page.getByText('It was sent again.').waitFor();
    expect((await read('/parked')).items).toMatchObject([{ id: expect.not.stringContaining(id) }]);
  });
});
