import { ALL_NAMESPACES, type TokenRequest } from '../access.js';
import { type Role, ROLES } from '../authority.js';
import type { Mistake } from '../errors.js';
import { BOOLEAN, GRANT_NAME, listOf, oneOf, PLAIN_NAME, POSITIVE_DURATION, type Rule } from './rules.js';
import { Optional, Required } from './shape.js';

const MAX_NAMESPACES = 32;
const MAX_LISTED = 100;

const NAMESPACE: Rule = {
  expected: `${PLAIN_NAME.expected}, or "${ALL_NAMESPACES}"`,
  accepts: (value) => value === ALL_NAMESPACES || PLAIN_NAME.accepts(value),
};

export class TokenRequestShape implements TokenRequest {
  @Required(PLAIN_NAME) name!: string;
  @Required(listOf(oneOf(ROLES), ROLES.length)) roles!: Role[];
  @Optional(listOf(NAMESPACE, MAX_NAMESPACES)) namespaces?: string[];
  @Optional(listOf(PLAIN_NAME, MAX_LISTED)) workflows?: string[];
  @Optional(listOf(PLAIN_NAME, MAX_LISTED)) agents?: string[];
  @Optional(listOf(GRANT_NAME, MAX_LISTED)) grants?: string[];
  @Optional(POSITIVE_DURATION) ttl?: string;
  @Optional(BOOLEAN) rotate?: boolean;

  static crossCheck(request: TokenRequest): Mistake[] {
    return (['roles', 'namespaces'] as const)
      .filter((path) => request[path]?.length === 0)
      .map((path) => ({ path, message: `${path} is empty, so the token could do nothing.` }));
  }
}
