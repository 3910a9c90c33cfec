import type { JWTPayload } from 'jose';
import { ALL_NAMESPACES, GRANT, isObject, NAME, type Rights, ROLES } from '#contracts';
import type { OidcSettings } from './settings.js';

const EVERY_GRANT = '*';

/** A claim that is missing gives nothing, and a value that means nothing to Muster is passed over. */
export function rightsIn(payload: JWTPayload, claims: OidcSettings['claims']): Rights {
  const roles = wordsAt(payload, claims.roles);
  const grants = claims.grants === undefined ? [EVERY_GRANT] : wordsAt(payload, claims.grants);
  return {
    roles: ROLES.filter((role) => roles.includes(role)),
    namespaces: wordsAt(payload, claims.namespaces).filter(
      (name) => name === ALL_NAMESPACES || NAME.test(name),
    ),
    grants: grants.includes(EVERY_GRANT) ? undefined : grants.filter((grant) => GRANT.test(grant)),
  };
}

/** The name is tried whole first, as some issuers name claims by URLs, and then as a path with dots. */
function wordsAt(payload: JWTPayload, name: string): string[] {
  const value =
    payload[name] ??
    name.split('.').reduce<unknown>((outer, key) => (isObject(outer) ? outer[key] : undefined), payload);
  const words: unknown[] = typeof value === 'string' ? value.split(' ') : Array.isArray(value) ? value : [];
  return [...new Set(words.filter((word) => typeof word === 'string'))];
}
