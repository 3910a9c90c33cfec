import { errors, type JWTPayload, jwtVerify } from 'jose';
import type { Clock } from '#clock';
import { Denied, formatTime, type Identity, type Logger, Refusal } from '#contracts';
import type { Identifier } from '../../http/bearer-guard.js';
import { rightsIn } from './claims.js';
import { IssuerKeys } from './issuer-keys.js';
import type { OidcSettings } from './settings.js';

/** For an issuer whose clock differs. */
export const TOLERANCE_SECONDS = 30;
/** ASCII, as OpenID Connect has it, so that no two subjects look alike. */
const SUBJECT = /^[!-~]{1,255}$/;
/** The last second of the year 9999, past which there is no RFC 3339 time. */
const LATEST_SECONDS = 253_402_300_799;

const invalid = (cause: string): Denied =>
  new Denied('bad-token', 'unauthorized', `The JWT is not valid: ${cause}.`);

function causeOf(error: unknown): string {
  if (error instanceof errors.JWTClaimValidationFailed) {
    if (error.claim === 'iss') return 'its "iss" is not exactly MUSTER_OIDC_ISSUER';
    if (error.claim === 'aud') return 'its "aud" does not hold MUSTER_OIDC_AUDIENCE';
  }
  return error instanceof errors.JOSEError ? error.message : 'its key is not usable';
}

/** Recognises the JWTs of one issuer. */
export class OidcVerifier implements Identifier {
  private readonly keys: IssuerKeys;

  constructor(
    private readonly settings: OidcSettings,
    private readonly clock: Clock,
    logger: Logger,
  ) {
    this.keys = new IssuerKeys(settings, clock, logger);
  }

  async identify(jwt: string): Promise<Identity> {
    const payload = await this.verify(jwt);
    const { sub, exp = 0 } = payload;
    if (typeof sub !== 'string' || !SUBJECT.test(sub))
      throw invalid('its "sub" must be 1 to 255 ASCII characters, with no spaces');
    const expiresAt = formatTime(Math.min(exp + TOLERANCE_SECONDS, LATEST_SECONDS) * 1000);
    return { name: `oidc:${sub}`, ...rightsIn(payload, this.settings.claims), expiresAt };
  }

  private async verify(jwt: string): Promise<JWTPayload> {
    const { issuer, audience, algorithms } = this.settings;
    try {
      const { payload } = await jwtVerify(jwt, this.keys.find, {
        issuer,
        audience,
        algorithms,
        requiredClaims: ['exp', 'sub'],
        clockTolerance: TOLERANCE_SECONDS,
        currentDate: new Date(this.clock.now()),
      });
      return payload;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      if (error instanceof errors.JWTExpired)
        throw new Denied('expired-token', 'unauthorized', 'The JWT has expired.');
      throw invalid(causeOf(error));
    }
  }
}
