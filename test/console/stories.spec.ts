import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { inRepository } from '../../examples/catalogue.js';
import { OFFICER, SUPERVISOR, TELLER } from '../../examples/kyc/staff.js';
import { SLOW_MS } from '../cli/cli.fixture.js';
import { requestOf } from '../examples/kyc.fixture.js';
import { describeWith } from '../support/further-programs.js';
import { button, findChromium, inspect, link, MARKUP, PHONE } from './browser.fixture.js';
import { byKeyboard, runIn, type Stage, startStage, submit } from './stories.fixture.js';

/** A story has up to three people, each with a browser, and axe reads each page that they pass. */
const STORY = { timeout: SLOW_MS };
const WAIT = { wait: '45s' };

const shows = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
const need = (page: Page, text: string | RegExp) =>
  page.getByRole('list', { name: 'What needs you' }).getByRole('listitem').filter({ hasText: text });
const previewed = async (page: Page, name: string) => {
  const items = page.getByRole('list', { name }).getByRole('listitem');
  await items.first().waitFor();
  return items.allTextContents();
};

await describeWith('a person at the console', findChromium, ({ file }) => {
  let stage: Stage;
  beforeAll(async () => {
    stage = await startStage(file);
  }, SLOW_MS);
  afterEach(() => stage.browser.closePages());
  afterAll(() => stage.stop(), SLOW_MS);

  it('follows a transfer from its drift to a rewind, which a second person approves', STORY, async () => {
    const { customer, payee, cents } = await requestOf('invoice');
    const expectMasks = async (page: Page) => {
      const text = await page.evaluate<string>(
        'document.body.textContent + JSON.stringify([localStorage, sessionStorage])',
      );
      for (const value of [customer.name, customer.passport, payee.iban]) expect(text).not.toContain(value);
    };
    const look = (page: Page, name: string) => inspect(page, `kyc-${name}`).then(() => expectMasks(page));
    await copyFile(inRepository('examples/kyc/new-rules.json'), stage.rulesFile);

    const teller = await stage.arrive(TELLER);
    await link(teller, 'Start a run').click();
    await teller.getByLabel('Workflow or agent').selectOption({ label: 'transfer' });
    await button(teller, 'Edit as JSON').click();
    await teller
      .getByRole('region', { name: 'Input' })
      .getByRole('textbox')
      .fill(JSON.stringify({ customer, payee, cents }));
    await button(teller, 'Start run').click();
    await shows(teller, 'Check the result of “fees”');
    const first = runIn(teller);
    await look(teller, 'teller');
    expect(await teller.getByRole('button', { name: /Freeze|Rewind|Reveal/ }).count()).toBe(0);
    await teller.close();

    const supervisor = await stage.arrive(SUPERVISOR);
    await link(need(supervisor, 'fees'), 'Review').waitFor();
    await look(supervisor, 'home');
    await link(need(supervisor, 'fees'), 'Review').click();
    await supervisor.getByRole('row', { name: /correspondent.*differs.*1200/ }).waitFor();
    await look(supervisor, 'review');
    await link(supervisor, 'Open the run').click();
    await shows(supervisor, /Corrected drift of assistant/);
    await button(supervisor, 'Freeze').click();
    await shows(supervisor, /Frozen by token:supervisor/);
    await look(supervisor, 'frozen');

    const [download] = await Promise.all([
      supervisor.waitForEvent('download'),
      button(supervisor, 'Download evidence').click(),
    ]);
    const evidence = join(stage.user.folder, '.evidence', download.suggestedFilename());
    await download.saveAs(evidence);
    const { publicKey } = await stage.admin.evidence.key();
    const verifying = stage.user.muster(['evidence', 'verify', evidence, '--key', publicKey]);

    await button(supervisor, 'Rewind').click();
    expect(await previewed(supervisor, 'Kept')).toEqual(['screen']);
    expect(await previewed(supervisor, 'Runs again')).toEqual(['statement', 'fees']);
    await supervisor.getByRole('row', { name: /correspondent.*1200/ }).waitFor();
    await look(supervisor, 'rewind');
    await submit(supervisor, 'Rewind', { Reason: 'The correspondent fee was missing' });
    await shows(supervisor, 'This is a rewind of');
    const second = runIn(supervisor);
    await shows(supervisor, '“pay” needs approval');

    const officer = await stage.arrive(OFFICER, PHONE);
    await link(need(officer, 'pay'), 'Review').click();
    await button(officer, 'Reveal').waitFor();
    await look(officer, 'approval');
    await button(officer, 'Reveal').click();
    await submit(officer, 'Reveal', { Reason: 'To check the account' });
    await shows(officer, payee.iban);
    await button(officer, 'Approve').click();
    await shows(officer, 'Approved.');
    await link(officer, 'Open the run').click();
    await shows(officer, /correspondent 12\.00 = 4167\.00/);
    await look(officer, 'paid');
    expect(await officer.getByRole('button', { name: /Freeze|Rewind|Cancel/ }).count()).toBe(0);

    await button(supervisor, 'Reveal').click();
    await submit(supervisor, 'Reveal', { Reason: 'To call the customer' });
    await shows(supervisor, customer.name);
    await supervisor.goBack();
    await link(supervisor, 'Open the new run').waitFor();
    await button(supervisor, 'Download evidence').waitFor();
    await look(supervisor, 'rewound');

    expect(await verifying).toMatchObject({ code: 0 });
    expect(stage.bank.callsIn(first)).toEqual({ assistant: 2, compliance: 1, statements: 1 });
    expect(stage.bank.callsIn(second)).toEqual({ statements: 1, payments: 1 });
    expect(stage.bank.ledger()).toMatchObject([{ totalCents: 416_700 }]);
    const { items } = await stage.admin.events(second, { limit: 1000 });
    expect(items.filter(({ type }) => type === 'run-revealed')).toMatchObject([
      { actor: 'token:officer', data: { reason: 'To check the account' } },
      { actor: 'token:supervisor', data: { reason: 'To call the customer' } },
    ]);
  });

  it("ends a trip's deadlock by keyboard alone", STORY, async () => {
    const page = await stage.arrive(SUPERVISOR);
    await byKeyboard(link(page, 'Start a run'));
    await byKeyboard(page.getByLabel('Workflow or agent'), 'trip');
    for (const [name, value] of Object.entries({
      from: 'New York',
      to: 'Paris',
      nights: '4',
      budget: '1000',
    }))
      await byKeyboard(page.getByLabel(name, { exact: true }), value);
    await byKeyboard(button(page, 'Start run'));
    await shows(page, 'is in a deadlock');
    const id = runIn(page);
    await byKeyboard(button(page, 'Freeze'));
    await button(page, 'Resume').waitFor();
    await page.keyboard.press('Enter');
    await byKeyboard(page.getByRole('dialog').getByLabel('Reason'), 'Nothing is broken.');
    await byKeyboard(button(page.getByRole('dialog'), 'Resume'));
    await button(page, 'Freeze').and(page.locator(':focus')).waitFor();
    await inspect(page, 'trip-deadlock');

    await byKeyboard(page.getByRole('link', { name: /^Needs you/ }));
    await byKeyboard(link(need(page, 'deadlock'), 'Decide'));
    await shows(page, 'Porte Lointaine is against the policy');
    await inspect(page, 'trip-review');
    await byKeyboard(page.getByLabel('Reason'), 'Overrule policy: the metro is quick.');
    await byKeyboard(button(page, 'Approve'));
    await shows(page, 'Approved.');
    await byKeyboard(link(page, 'Open the run'));
    await page.locator('.page-head').getByText('completed').waitFor();
    await inspect(page, 'trip-planned');
    expect((await stage.admin.run(id)).output).toMatchObject({
      hotel: 'Porte Lointaine',
      overruled: ['policy'],
    });
  });

  async function openStep(id: string, step: string, options = {}) {
    const page = await stage.arrive(SUPERVISOR, options);
    await page.visit(`/runs/${id}?step=${step}`);
    return page;
  }

  it('takes a stuck run over, compares, resumes, and sends the signal that it waits for', STORY, async () => {
    const { id } = await stage.admin.start({ workflow: 'stuck' });
    const page = await openStep(id, 'price');
    const act = async (step: string, label: string) => {
      await page.visit(`/runs/${id}?step=${step}`);
      await button(page.getByRole('region', { name: `Step ${step}` }), label).click();
    };
    await button(page, 'Freeze and take over').click();
    await button(page, 'Supply output').click();
    await page.getByRole('dialog').getByLabel('Output').fill('{"total": 12');
    await button(page.getByRole('dialog'), 'Supply output').click();
    await page.getByRole('alert').getByText('JSON').waitFor();
    await submit(page, 'Supply output', { Output: JSON.stringify({ total: 12, note: MARKUP }) });
    await act('draft', 'Edit input');
    expect(JSON.parse(await page.getByRole('dialog').getByLabel('Input').inputValue())).toEqual({
      tone: 'curt',
    });
    await submit(page, 'Edit input', { Input: '{"tone":"warm"}' });
    await act('draft', 'Reassign');
    await page.getByRole('dialog').getByLabel('Agent').selectOption('stand-in');
    await submit(page, 'Reassign');
    await act('extra', 'Retry');
    await submit(page, 'Retry');
    await shows(page, 'A takeover has made 4 changes.');
    await inspect(page, 'takeover');

    await button(page, 'Compare and close').click();
    await page.getByRole('row', { name: /tone.*warm.*curt/ }).waitFor();
    await page.getByRole('dialog').getByText('<b>bold</b>').waitFor();
    expect(await page.locator('main img, main b').count()).toBe(0);
    await inspect(page, 'takeover-comparison');
    await submit(page, 'Close takeover', { Reason: 'Its agent is gone.' });
    await act('extra', 'Skip');
    await submit(page, 'Skip');
    await shows(page, 'A takeover has made 1 change.');
    await button(page, 'Resume').click();
    await page.getByRole('heading', { name: 'extra is skipped' }).waitFor();
    await submit(page, 'Resume', { Reason: 'It can go on.' });

    await button(page, 'Send signal').click();
    await submit(page, 'Send', { 'Body (optional)': '{"ok":true}' });
    expect(await stage.admin.run(id, WAIT)).toMatchObject({
      output: { price: { total: 12 }, draft: { by: 'stand-in', input: { tone: 'warm' } }, go: { ok: true } },
      steps: { extra: { state: 'skipped' } },
    });
  });

  it('repeats a side effect only with consent, and cancels the new run', STORY, async () => {
    const { id } = await stage.admin.start({ workflow: 'letter', input: MARKUP }, WAIT);
    await stage.admin.decide((await stage.admin.reviews({ run: id })).items[0]!.id, { verdict: 'approve' });
    await stage.admin.run(id, WAIT);
    const page = await openStep(id, 'write', PHONE);
    await button(page, 'Rewind to here').click();
    await page.getByLabel('Correct its output').check();
    await page.getByRole('table', { name: 'Your correction' }).getByText('<b>bold</b>').first().waitFor();
    expect(await page.locator('main img, main b').count()).toBe(0);
    await page.getByLabel('Corrected output').fill('{');
    await page.getByRole('dialog').getByText('not valid JSON').waitFor();
    await page.getByLabel('Run it again').check();
    const consent = page.getByRole('checkbox', { name: /side effects of send/ });
    await consent.waitFor();
    await page.getByLabel('Reason').fill('It went to the wrong address.');
    await button(page.getByRole('dialog'), 'Rewind').click();
    await consent.and(page.locator(':focus:invalid')).waitFor();
    await inspect(page, 'rewind-consent');
    await consent.check();
    await submit(page, 'Rewind');
    await shows(page, 'This is a rewind of');
    await button(page, 'Cancel run').click();
    await submit(page, 'Cancel run');
    expect(await stage.admin.run(runIn(page))).toMatchObject({ state: 'canceled', rewindOf: id });
  });
});
