import { join } from 'node:path';
import { Writable } from 'node:stream';
import type { TokenRequest } from 'muster-bus';
import type { Locator, Page } from 'playwright-core';
import { copyAgents } from '../../examples/catalogue.js';
import { Bank } from '../../examples/kyc/agents/bank/bank.js';
import { prepare } from '../../examples/kyc/demo.js';
import { Shell } from '../../examples/shell.js';
import { stopAll, User } from '../cli/cli.fixture.js';
import { freshVhost } from '../support/services.js';
import { button, startBrowser } from './browser.fixture.js';

const AGENTS = `
import { defineAgent } from 'muster-bus';
export default ['stand-in', 'writer'].map((name) => defineAgent({ name, run: (input) => ({ by: name, input }) }));
`;

/** Nothing serves `absent`, so its steps wait for a person to take them over. */
const DEFINITIONS = `
- { kind: Agent, name: absent }
- { kind: Agent, name: stand-in }
- { kind: Agent, name: writer }
- kind: Workflow
  name: stuck
  steps:
    price: { agent: absent }
    draft: { agent: absent, input: { tone: curt } }
    extra: { agent: absent }
    go: { wait: { signal: go } }
  output: { price: "\${{ steps.price.output }}", draft: "\${{ steps.draft.output }}", go: "\${{ steps.go.output }}" }
- kind: Workflow
  name: letter
  steps:
    write: { agent: writer, input: "\${{ input }}" }
    send: { agent: stand-in, critical: true, input: "\${{ steps.write.output }}" }
`;

export type Stage = Awaited<ReturnType<typeof startStage>>;

/** `muster dev` on real servers, with the KYC and trip examples and the definitions above, and a browser. */
export async function startStage(chromium: string) {
  const user = await User.create();
  const [kyc, vhost] = await Promise.all([
    copyAgents('kyc', user.folder),
    freshVhost(),
    copyAgents('trip', user.folder),
    user.write('others/agents.mjs', AGENTS),
    user.write('others/others.yaml', DEFINITIONS),
  ]);
  const shell = new Shell(user.folder, new Writable({ write: (_text, _encoding, done) => done() }));
  const [browser] = await Promise.all([startBrowser(chromium), prepare(shell, kyc)]);
  const { KYC_CHECKER, MUSTER_ENCRYPTION_KEYS } = shell.env;
  const env = { KYC_CHECKER, MUSTER_ENCRYPTION_KEYS, MUSTER_AMQP_URL: vhost.url };
  const { ready, client: admin } = await user.dev(['.'], { env });

  return {
    user,
    admin,
    browser,
    bank: new Bank(join(kyc, 'bank')),
    rulesFile: join(kyc, 'bank/rules.json'),
    /** Someone at the home page of a browser of their own. */
    async arrive(person: TokenRequest, options?: Parameters<typeof browser.open>[2]) {
      const { token } = await admin.tokens.create({ ...person, rotate: true });
      return browser.open(ready.url, token, options);
    },
    async stop() {
      admin.close();
      await Promise.all([browser.stop(), shell.stopAll(), stopAll()]);
    },
  };
}

/** Fills in the open dialog by its labels, and sends it. */
export async function submit(page: Page, verb: string, fields: Record<string, string> = {}) {
  const dialog = page.getByRole('dialog');
  for (const [label, text] of Object.entries(fields))
    await dialog.getByLabel(label, { exact: true }).fill(text);
  await button(dialog, verb).click();
  await dialog.waitFor({ state: 'detached' });
}

/** Reaches a control by the Tab key alone, and presses Enter on it or types into it. */
export async function byKeyboard(target: Locator, text?: string) {
  const { keyboard } = target.page();
  await target.waitFor();
  for (let presses = 0; !(await target.evaluate((element: any) => element.matches(':focus'))); presses++) {
    if (presses === 80) throw new Error(`The Tab key does not reach ${target}.`);
    await keyboard.press('Tab');
  }
  await (text === undefined ? keyboard.press('Enter') : keyboard.type(text));
}

export const runIn = (page: Page) => /\/runs\/([\da-f]{24})/.exec(page.url())![1]!;
