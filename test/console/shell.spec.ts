import { type Fleet, startFleet, TOKEN } from '../api/fleet.fixture.js';
import { describeWith } from '../support/further-programs.js';
import { type Browser, findChromium, inspect, PHONE, startBrowser } from './browser.fixture.js';

await describeWith("the console's shell", findChromium, ({ file }) => {
  let fleet: Fleet;
  let browser: Browser;
  beforeAll(async () => {
    [fleet, browser] = await Promise.all([startFleet(), startBrowser(file)]);
  });
  afterEach(() => browser.closePages());
  afterAll(() => Promise.all([fleet.stop(), browser.stop()]));

  it('signs in by a link, takes the token out of the address, and signs out', async () => {
    const page = await browser.open(fleet.coordinator.url, TOKEN);
    await page.getByRole('button', { name: 'admin in default' }).click();
    expect(page.url()).toBe(`${fleet.coordinator.url}/#/`);
    await inspect(page, 'account');
    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();
    expect(await page.evaluate('JSON.stringify([localStorage, sessionStorage])')).not.toContain(TOKEN);
  });

  it('refuses a wrong token, says when it is cut off, and asks again once a token is revoked', async () => {
    const { token, id } = (await fleet.coordinator.post('/v1/tokens', { name: 'on-call', roles: ['viewer'] }))
      .body;
    const page = await browser.open(fleet.coordinator.url, undefined, PHONE);
    const signIn = async (text: string) => {
      await page.getByLabel('Token').fill(text);
      await page.keyboard.press('Enter');
    };
    await signIn('wrong');
    await page.getByRole('alert').waitFor();
    await inspect(page, 'sign-in');
    await signIn(token);
    await page.getByRole('button', { name: 'token:on-call in default' }).waitFor();
    await page.context().setOffline(true);
    await page.getByText('Reconnecting.').waitFor();
    await inspect(page, 'reconnecting');
    await fleet.coordinator.delete(`/v1/tokens/${id}`);
    await page.context().setOffline(false);
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();
  });

  it('lets no string become markup', async () => {
    const page = await browser.open(fleet.coordinator.url);
    const policy = (await fetch(fleet.coordinator.url)).headers.get('content-security-policy');
    expect(policy).toMatch(/default-src 'none'; script-src 'self';.*require-trusted-types-for 'script'/);
    await expect(page.evaluate('document.body.innerHTML = "<b>"')).rejects.toThrow('TrustedHTML');
    await expect(browser.closePages()).rejects.toThrow();
  });
});
