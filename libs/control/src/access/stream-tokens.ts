import { createHmac, timingSafeEqual } from 'node:crypto';
import {
  Denied,
  formatDuration,
  formatTime,
  type Identity,
  Refusal,
  RUN_ID,
  type StreamToken,
} from '#contracts';
import type { Run } from '#engine';
import type { Space } from '../commit/space.js';
import type { Spaces } from '../commit/spaces.js';
import { Runs } from '../operations/runs.js';
import type { ApiTokens } from './api-tokens.js';

const TTL = { byDefaultMs: 15 * 60_000, mostMs: 3_600_000 };

/** Its claims are the namespace, the expiry, and the id of the API token that asked for it, if one did. */
const TOKEN = /^(stream\.([a-z0-9][a-z0-9-]{0,62})\.(\d{1,15})\.([0-9a-f]*))\.([\w-]{43})$/;

/** Undefined for an erased run, whose secret is gone. */
const signatureOf = ({ id, terms, erasedAt }: Run, claims: string): string | undefined =>
  erasedAt === undefined
    ? createHmac('sha256', terms.secret.text).update(`${id} ${claims}`).digest('base64url')
    : undefined;

const sign = (space: Space, run: string, claims: string): Promise<string | undefined> =>
  new Runs(space, () => run).read(run, (one) => signatureOf(one, claims));

const badToken = (): Denied =>
  new Denied('bad-token', 'unauthorized', 'The token is not valid for this run.');

/**
 * Tokens that let a web page follow one run. Each is signed with its run's own secret, so every coordinator knows it,
 * nothing is stored, and one that leaks gives no hold on any key of the fleet's.
 */
export class StreamTokens {
  constructor(
    private readonly spaces: Spaces,
    private readonly apiTokens: Pick<ApiTokens, 'isRevoked'>,
  ) {}

  /** It ends no later than its issuer's own token, and is revoked with it. */
  async issue(
    namespace: string,
    run: string,
    issuer: Identity,
    ttlMs = TTL.byDefaultMs,
  ): Promise<StreamToken> {
    if (ttlMs > TTL.mostMs)
      throw new Refusal('invalid-request', `ttl may be at most ${formatDuration(TTL.mostMs)}.`);
    const space = this.spaces.get(namespace);
    const latestMs = issuer.expiresAt === undefined ? Infinity : Date.parse(issuer.expiresAt);
    const expiresAtMs = Math.floor(Math.min(space.commons.surroundings.clock.now() + ttlMs, latestMs));
    const claims = `stream.${namespace}.${expiresAtMs}.${issuer.tokenId ?? ''}`;
    const signature = await sign(space, run, claims);
    if (signature === undefined) throw new Refusal('run-closed', `The run ${run} has been erased.`);
    const token = `${claims}.${signature}`;
    const url = `${space.commons.publicUrl()}/v1/runs/${run}/stream?token=${token}`;
    return { token, url, expiresAt: formatTime(expiresAtMs) };
  }

  /** A viewer of the token's namespace, who must be let in to this run's stream alone. */
  async identify(token: string, run: string): Promise<Identity> {
    const [, claims, namespace = '', expiry, issuer, given = ''] = TOKEN.exec(token) ?? [];
    if (claims === undefined || !RUN_ID.test(run)) throw badToken();
    const space = this.spaces.get(namespace);
    const expected = await sign(space, run, claims).catch((error: unknown) => {
      throw error instanceof Refusal && error.code === 'not-found' ? badToken() : error;
    });
    if (expected === undefined || !timingSafeEqual(Buffer.from(expected), Buffer.from(given)))
      throw badToken();
    if (issuer && (await this.apiTokens.isRevoked(issuer))) throw badToken();
    const expiresAt = formatTime(Number(expiry));
    if (Number(expiry) <= space.commons.surroundings.clock.now())
      throw new Denied('expired-token', 'unauthorized', `The token expired at ${expiresAt}.`);
    return {
      name: `stream:${run}`,
      roles: ['viewer'],
      namespaces: [namespace],
      tokenId: issuer || undefined,
      expiresAt,
    };
  }
}
