import { type Form, matching } from './forms.js';

const LOOPBACK_HOSTS = ['localhost', '127.0.0.1', '[::1]'];
/** None that signs with a shared secret: the keys come from a public document. */
const ALGORITHMS = 'RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519'.split(' ');

/** One that nobody on the way can answer for. It is kept as written, since an issuer is compared as text. */
export const privateUrl: Form<string> = {
  expected: 'an https:// URL with no password, or an http:// one on loopback',
  parse(text) {
    if (!URL.canParse(text)) return undefined;
    const { protocol, hostname, username, password } = new URL(text);
    const isPrivate = protocol === 'https:' || (protocol === 'http:' && LOOPBACK_HOSTS.includes(hostname));
    return isPrivate && username + password === '' ? text : undefined;
  },
};

export const algorithms: Form<string[]> = {
  expected: `some of ${ALGORITHMS.join(', ')}, separated by commas`,
  parse(text) {
    const names = text.split(',').map((name) => name.trim());
    return names.every((name) => ALGORITHMS.includes(name)) ? names : undefined;
  },
};

export const claim = matching(/^[!-~]{1,255}$/, "a claim's name, or a path such as realm_access.roles");
