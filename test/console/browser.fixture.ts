import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { BrowserContextOptions, Locator, Page } from 'playwright-core';
import { launchChromium } from '../support/chromium.js';

export { findChromium } from '../support/chromium.js';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

/** Text that would show itself, were a page ever to take it for HTML. */
export const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

export const PHONE: BrowserContextOptions = {
  viewport: { width: 375, height: 740 },
  hasTouch: true,
  isMobile: true,
};

export type Browser = Awaited<ReturnType<typeof startBrowser>>;

export async function startBrowser(executablePath: string) {
  const browser = await launchChromium(executablePath);
  const troubles: string[] = [];

  /** A new profile, signed in by the link if there is a token. */
  async function open(url: string, token?: string, options: BrowserContextOptions = {}) {
    const page = await browser.newPage({
      viewport: { width: 1360, height: 860 },
      reducedMotion: 'reduce',
      ...options,
    });
    page.setDefaultTimeout(30_000);
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) troubles.push(message.text());
    });
    page.on('request', (request) => {
      if (!request.url().replace('blob:', '').startsWith(url))
        troubles.push(`It asked for ${request.url()}.`);
    });
    await page.goto(token ? `${url}/#/sign-in?token=${token}` : url);
    return Object.assign(page, { visit: (route: string) => page.goto(`${url}/#${route}`) });
  }

  /** Closes every page, and fails if one of them threw, broke the content security policy or called elsewhere. */
  async function closePages() {
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(troubles.splice(0)).toEqual([]);
  }

  return { open, closePages, stop: () => browser.close() };
}

/**
 * Fails if axe finds anything serious, in light or dark, or if the page is wider than its window. With SCREENSHOTS
 * set to a folder, it leaves pictures there.
 */
export async function inspect(page: Page, name: string) {
  await page.locator('[aria-busy=true]').first().waitFor({ state: 'detached' });
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(AXE);
  const folder = process.env.SCREENSHOTS;
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    if (folder) await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`), fullPage: true });
    const options = {
      preload: false,
      resultTypes: ['violations'],
      runOnly: colorScheme === 'dark' ? 'color-contrast' : undefined,
    };
    const { violations }: any = await page.evaluate(`axe.run(${JSON.stringify(options)})`);
    const serious = violations.filter(({ impact }: any) => impact === 'serious' || impact === 'critical');
    expect(serious.map(({ id, nodes }: any) => `${name}, ${colorScheme}: ${id} at ${nodes[0].html}`)).toEqual(
      [],
    );
  }
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(
    page.viewportSize()!.width,
  );
}

export const button = (within: Page | Locator, name: string) =>
  within.getByRole('button', { name, exact: true });
export const link = (within: Page | Locator, name: string) => within.getByRole('link', { name, exact: true });
