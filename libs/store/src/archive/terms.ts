import type { Facets } from './archive.js';

/** A lexeme may have 2 kB, and JSON takes six bytes for a character at most. */
const MAX_TERM_LENGTH = 320;

/** JSON spells out what PostgreSQL can't hold: NUL, and half of a surrogate pair. */
const term = (kind: string, value: string): string =>
  kind + JSON.stringify(value.slice(0, MAX_TERM_LENGTH)).slice(1, -1);

/**
 * All that a run is found by, as the lexemes of one `tsvector`, so that one index serves any mix of filters.
 * PostgreSQL's own parser never sees them, so no server's locale or dictionary changes what is found.
 */
export function termsOf(namespace: string, facets: Facets): string[] {
  const { workflow, state, error, agents = [], labels = {}, words = [] } = facets;
  const named = Object.entries({ namespace, workflow, state, error });
  return [
    ...named.flatMap(([kind, value]) => (value === undefined ? [] : term(`${kind}:`, value))),
    ...agents.map((agent) => term('agent:', agent)),
    ...Object.entries(labels).map(([name, value]) => term('label:', `${name}=${value}`)),
    ...words.map((word) => term(':', word)),
  ];
}

/** The `tsquery` for runs that have them all. */
export const queryFor = (namespace: string, facets: Facets): string =>
  termsOf(namespace, facets)
    .map((one) => `'${one.replaceAll(/['\\]/g, '$&$&')}'`)
    .join(' & ');
