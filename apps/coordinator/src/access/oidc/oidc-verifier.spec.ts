import { SignJWT, UnsecuredJWT } from 'jose';
import { FakeClock } from '#clock';
import { silentLogger } from '#contracts';
import { type Environment, readSettings } from '#service';
import { PAUSE_MS, REFRESH_AFTER_MS, USABLE_FOR_MS } from './issuer-keys.js';
import { AUDIENCE, newKey, startIssuer } from './issuer.fixture.js';
import { OidcVerifier, TOLERANCE_SECONDS } from './oidc-verifier.js';
import { oidcSettingsIn } from './settings.js';

let clock: FakeClock;
let issuer: Awaited<ReturnType<typeof startIssuer>>;
let warnings: any[];

beforeEach(async () => {
  clock = new FakeClock();
  issuer = await startIssuer(() => clock.now());
  warnings = [];
});
afterEach(() => issuer.stop());

const settingsOf = (env: Environment) => oidcSettingsIn(readSettings('dev', env));

function verifier(env: Environment = {}) {
  const settings = settingsOf({ MUSTER_OIDC_ISSUER: issuer.url, MUSTER_OIDC_AUDIENCE: AUDIENCE, ...env });
  return new OidcVerifier(settings!, clock, {
    ...silentLogger,
    warn: (fields) => void warnings.push(fields),
  });
}

const BAD = { code: 'unauthorized', because: 'bad-token' };
const DOWN = { code: 'unavailable' };

describe('a JWT', () => {
  it('stands for its subject, with the keys found once by discovery', async () => {
    const oidc = verifier();
    const jwt = await issuer.sign({ sub: 'admin', muster_roles: ['reviewer', 'librarian'] });
    const [identity] = await Promise.all([oidc.identify(jwt), oidc.identify(jwt)]);
    await oidc.identify(jwt);
    expect(identity).toEqual({
      name: 'oidc:admin',
      roles: ['reviewer'],
      namespaces: ['default'],
      expiresAt: '2030-01-01T00:10:30.000Z',
    });
    expect(issuer.requests).toEqual(['/.well-known/openid-configuration', '/keys']);
  });

  it('is read by the claims that are set, and a missing one gives nothing', async () => {
    const oidc = verifier({
      MUSTER_OIDC_JWKS_URL: `${issuer.url}keys`,
      MUSTER_OIDC_ROLES_CLAIM: 'realm_access.roles',
      MUSTER_OIDC_NAMESPACES_CLAIM: 'https://example.com/teams',
      MUSTER_OIDC_GRANTS_CLAIM: 'scope',
    });
    const identify = async (claims: object) => oidc.identify(await issuer.sign(claims));
    const claims = {
      realm_access: { roles: ['operator', 7] },
      'https://example.com/teams': ['a', 'Not One'],
    };
    expect(await identify({ ...claims, scope: 'pay:read pay:write' })).toMatchObject({
      roles: ['operator'],
      namespaces: ['a'],
      grants: ['pay:read', 'pay:write'],
    });
    expect(await identify({})).toMatchObject({ roles: [], namespaces: [], grants: [] });
    expect((await identify({ scope: '*' })).grants).toBeUndefined();
    expect(issuer.requests).toEqual(['/keys']);
  });

  it.each([
    ['another audience', { aud: 'other' }, '"aud" does not hold MUSTER_OIDC_AUDIENCE'],
    ['another issuer', { iss: 'https://example.com/' }, '"iss" is not exactly MUSTER_OIDC_ISSUER'],
    ['no expiry', { exp: undefined }, '"exp"'],
    ['a start in the future', { nbf: 4e9 }, '"nbf"'],
    ['no subject', { sub: undefined }, '"sub"'],
    ['a subject that only looks like another', { sub: 'us\u0435r-17' }, '"sub"'],
  ])('is refused with %s', async (_, claims, cause) => {
    const refusal = { ...BAD, message: expect.stringContaining(cause) };
    await expect(verifier().identify(await issuer.sign(claims))).rejects.toMatchObject(refusal);
  });

  it('expires', async () => {
    const [oidc, jwt] = [verifier({ MUSTER_OIDC_JWKS_URL: `${issuer.url}keys` }), await issuer.sign()];
    await clock.advance((600 + TOLERANCE_SECONDS - 1) * 1000);
    await oidc.identify(jwt);
    await clock.advance(1000);
    await expect(oidc.identify(jwt)).rejects.toMatchObject({
      code: 'unauthorized',
      because: 'expired-token',
    });
  });

  it("is refused unless one of the issuer's keys signed it by an allowed algorithm", async () => {
    const unlisted = await newKey('unlisted', 'ES384');
    issuer.keys.push(unlisted);
    const publicKeyAsSecret = Buffer.from(JSON.stringify(issuer.keys[0]!.jwk));
    const jwts = [
      new UnsecuredJWT(issuer.claims()).encode(),
      await new SignJWT(issuer.claims())
        .setProtectedHeader({ alg: 'HS256', kid: 'first' })
        .sign(publicKeyAsSecret),
      await issuer.sign({}, await newKey('first')),
      await issuer.sign({}, unlisted),
      'not.a.jwt',
    ];
    for (const jwt of jwts) await expect(verifier().identify(jwt)).rejects.toMatchObject(BAD);
    await verifier({ MUSTER_OIDC_ALGORITHMS: 'ES384' }).identify(jwts[3]!);
  });
});

describe("the issuer's keys", () => {
  it('can rotate, and an unknown one is asked for at most once in a pause', async () => {
    const oidc = verifier();
    const second = await newKey('second', 'RS256');
    const [old, fresh] = [await issuer.sign(), await issuer.sign({}, second)];
    await oidc.identify(old);
    issuer.keys = [second];
    for (let count = 0; count < 5; count++) await expect(oidc.identify(fresh)).rejects.toMatchObject(BAD);
    expect(issuer.requests).toHaveLength(2);

    await clock.advance(PAUSE_MS);
    await oidc.identify(fresh);
    await expect(oidc.identify(old)).rejects.toMatchObject(BAD);
  });

  it('are fetched again in time, so that a withdrawn one stops working', async () => {
    const [oidc, jwt] = [verifier(), await issuer.sign()];
    await oidc.identify(jwt);
    issuer.keys = [await newKey('second')];
    await clock.advance(REFRESH_AFTER_MS);
    await expect(oidc.identify(jwt)).rejects.toMatchObject(BAD);
  });

  it('outlast an outage of the issuer, for a while', async () => {
    const oidc = verifier();
    await oidc.identify(await issuer.sign());
    issuer.isDown = true;
    await clock.advance(REFRESH_AFTER_MS);
    await oidc.identify(await issuer.sign());
    await expect(oidc.identify(await issuer.sign({}, await newKey('second')))).rejects.toMatchObject(DOWN);
    await clock.advance(USABLE_FOR_MS);
    await expect(oidc.identify(await issuer.sign())).rejects.toMatchObject(DOWN);
  });

  it('are waited for when the issuer is down from the start, without flooding it', async () => {
    const [oidc, jwt] = [verifier(), await issuer.sign()];
    issuer.isDown = true;
    for (let count = 0; count < 5; count++) await expect(oidc.identify(jwt)).rejects.toMatchObject(DOWN);
    expect([issuer.requests.length, warnings.length]).toEqual([1, 1]);
    issuer.isDown = false;
    await clock.advance(PAUSE_MS);
    await oidc.identify(jwt);
  });

  it.each([
    [{ issuer: 'https://example.com/' }, 'must match exactly'],
    [{ jwks_uri: 'keys.json' }, 'jwks_uri must be'],
    [{ padding: 'x'.repeat(2 ** 20) }, 'answered with over'],
  ])('are not taken from a flawed discovery document (%#)', async (flaw, cause) => {
    issuer.discovery = { ...issuer.discovery, ...flaw };
    await expect(verifier().identify(await issuer.sign())).rejects.toMatchObject(DOWN);
    expect(warnings).toMatchObject([{ reason: expect.stringContaining(cause) }]);
  });
});

test('OIDC is off by default, and settings that would be unsafe are refused', () => {
  expect(settingsOf({})).toBeUndefined();
  expect(() => settingsOf({ MUSTER_OIDC_ISSUER: issuer.url })).toThrow('MUSTER_OIDC_AUDIENCE');
  expect(() => settingsOf({ MUSTER_OIDC_ISSUER: 'http://example.com' })).toThrow('https://');
  for (const name of ['none', 'HS256'])
    expect(() => settingsOf({ MUSTER_OIDC_ALGORITHMS: `RS256,${name}` })).toThrow('MUSTER_OIDC_ALGORITHMS');
});
