import { createLocalJWKSet, errors, type JSONWebKeySet, type JWTVerifyGetKey } from 'jose';
import type { Clock } from '#clock';
import { isObject, type Logger, messageOf, quoted, Refusal } from '#contracts';
import { privateUrl } from '#service';
import type { OidcSettings } from './settings.js';

export const REFRESH_AFTER_MS = 5 * 60_000;
export const USABLE_FOR_MS = 60 * 60_000;
/** Between fetches, so that tokens with made-up key ids can't be used to flood the issuer. */
export const PAUSE_MS = 5000;
const ANSWER_WITHIN_MS = 5000;
const MAX_ANSWER_BYTES = 1024 * 1024;

const issuerDown = (): Refusal =>
  new Refusal(
    'unavailable',
    "The OIDC issuer's keys can't be fetched. The coordinator's log has the cause.",
    {
      retryAfterMs: PAUSE_MS,
    },
  );

/**
 * The issuer's public keys. Unlike jose's own remote set, it goes on with the keys that it has while the issuer
 * is down, and pauses after a failure too.
 */
export class IssuerKeys {
  private known: { find: JWTVerifyGetKey; fetchedAtMs: number } | undefined;
  private triedAtMs = -Infinity;
  private hasFailed = false;
  private fetching: Promise<void> | undefined;

  constructor(
    private readonly settings: Pick<OidcSettings, 'issuer' | 'jwksUrl'>,
    private readonly clock: Clock,
    private readonly logger: Logger,
  ) {}

  readonly find: JWTVerifyGetKey = async (header, token) => {
    if (this.ageMs >= REFRESH_AFTER_MS) {
      const refreshing = this.refresh();
      // An issuer that is known to be down holds up no request that the keys at hand can serve.
      if (!this.hasFailed || this.ageMs >= USABLE_FOR_MS) await refreshing;
    }
    try {
      return await this.usable()(header, token);
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey)) throw error;
      await this.refresh();
      // The key may be a new one, so the token isn't known to be bad.
      if (this.hasFailed) throw issuerDown();
      return this.usable()(header, token);
    }
  };

  private get ageMs(): number {
    return this.clock.now() - (this.known?.fetchedAtMs ?? -Infinity);
  }

  private usable(): JWTVerifyGetKey {
    if (!this.known || this.ageMs >= USABLE_FOR_MS) throw issuerDown();
    return this.known.find;
  }

  private async refresh(): Promise<void> {
    if (Math.abs(this.clock.now() - this.triedAtMs) >= PAUSE_MS)
      this.fetching ??= this.fetchKeys().finally(() => (this.fetching = undefined));
    await this.fetching;
  }

  private async fetchKeys(): Promise<void> {
    try {
      const keys = await fetchJson(this.settings.jwksUrl ?? (await this.discover()));
      this.known = { find: createLocalJWKSet(keys as JSONWebKeySet), fetchedAtMs: this.clock.now() };
      this.hasFailed = false;
    } catch (error) {
      this.hasFailed = true;
      const reason = messageOf(error instanceof Error ? (error.cause ?? error) : error);
      this.logger.warn(
        { issuer: this.settings.issuer, reason },
        "The OIDC issuer's keys could not be fetched.",
      );
    }
    this.triedAtMs = this.clock.now();
  }

  private async discover(): Promise<string> {
    const { issuer } = this.settings;
    const found = await fetchJson(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
    const { issuer: named, jwks_uri: url } = isObject(found)
      ? found
      : { issuer: undefined, jwks_uri: undefined };
    if (named !== issuer) {
      const other = typeof named === 'string' ? quoted(named) : 'no issuer';
      throw new Error(`Its discovery document names ${other}, which MUSTER_OIDC_ISSUER must match exactly.`);
    }
    if (typeof url !== 'string' || !privateUrl.parse(url))
      throw new Error(`Its jwks_uri must be ${privateUrl.expected}.`);
    return url;
  }
}

async function fetchJson(url: string): Promise<unknown> {
  // A redirect could lead to an address without TLS.
  const { status, body } = await fetch(url, {
    redirect: 'manual',
    signal: AbortSignal.timeout(ANSWER_WITHIN_MS),
  });
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((bytes += chunk.length) > MAX_ANSWER_BYTES)
      throw new Error(`${url} answered with over ${MAX_ANSWER_BYTES} bytes.`);
    chunks.push(chunk);
  }
  if (status !== 200) throw new Error(`${url} answered ${status}.`);
  return JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)));
}
