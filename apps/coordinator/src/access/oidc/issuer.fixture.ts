import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';

export const AUDIENCE = 'muster-api';

export async function newKey(kid: string, alg = 'ES256') {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  return { kid, alg, privateKey, jwk: { ...(await exportJWK(publicKey)), kid, alg } };
}

/** An OIDC issuer on loopback. A test changes its fields as it goes. */
export async function startIssuer(now: () => number = Date.now) {
  const server = createServer(({ url: path = '' }, response) => {
    issuer.requests.push(path);
    const body = path === '/keys' ? { keys: issuer.keys.map(({ jwk }) => jwk) } : issuer.discovery;
    if (issuer.isDown) response.destroy();
    else response.end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const first = await newKey('first');
  const issuer = {
    url,
    keys: [first],
    discovery: { issuer: url, jwks_uri: `${url}keys` } as object,
    isDown: false,
    requests: [] as string[],
    claims: (more: object = {}) => ({
      iss: url,
      aud: AUDIENCE,
      sub: 'user-17',
      exp: Math.floor(now() / 1000) + 600,
      muster_roles: ['viewer'],
      muster_namespaces: ['default'],
      ...more,
    }),
    sign: (more: object = {}, { kid, alg, privateKey } = first): Promise<string> =>
      new SignJWT(issuer.claims(more)).setProtectedHeader({ kid, alg }).sign(privateKey),
    async stop() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
  return issuer;
}
