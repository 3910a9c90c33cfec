import { hash, timingSafeEqual } from 'node:crypto';
import { ALL_NAMESPACES, Denied, type Identity } from '#contracts';

/** Who holds MUSTER_TOKEN. Every other name has a prefix, so none can pass for this one. */
const BOOTSTRAP_ADMIN: Identity = { name: 'admin', roles: ['admin'], namespaces: [ALL_NAMESPACES] };

export const bearerIn = (authorization = ''): string | undefined =>
  /^bearer +(\S+)$/i.exec(authorization)?.[1];

/** Digests are of one length, so comparing them tells nothing of the token's. */
const digestOf = (token: string): Buffer => hash('sha256', token, 'buffer');

/** Rejects for a token that it does not recognise. */
export interface Identifier {
  identify(token: string): Promise<Identity>;
}

/** Tells whom a request's bearer token stands for. */
export class BearerGuard {
  private readonly digest: Buffer;

  constructor(
    bootstrapToken: string,
    private readonly apiTokens: Identifier,
    private readonly jwts: Identifier | undefined,
  ) {
    this.digest = digestOf(bootstrapToken);
  }

  async identify(authorization: string | undefined): Promise<Identity> {
    const token = bearerIn(authorization);
    if (token === undefined)
      throw new Denied('no-token', 'unauthorized', 'Send the header "Authorization: Bearer TOKEN".');
    if (timingSafeEqual(digestOf(token), this.digest)) return BOOTSTRAP_ADMIN;
    return (this.jwts && token.includes('.') ? this.jwts : this.apiTokens).identify(token);
  }
}
