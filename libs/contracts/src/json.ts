import { hash } from 'node:crypto';
import { messageOf, Refusal } from './errors.js';
import { isObject } from './is-object.js';
import { describeMistake } from './json-mistake.js';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export { isObject };

/** In the form of the `muster-hash` header. */
export const sha256 = (bytes: string | Buffer): string => `sha256:${hash('sha256', bytes)}`;

/** Not within a word or at the start of a string: one hex digest in a thousand has such a run. */
const LONG_DIGITS = /\d{21}(?<![\w"]\d{21})/;
/** A pattern for a whole string would overflow the stack on one with millions of escapes. */
const ESCAPE_QUOTE_OR_LONG_INTEGER = /\\.|"|(?<![\d.eE+-])-?\d{21}\d*(?![\d.eE])/g;

/**
 * Parses JSON, and throws a `malformed-json` refusal that names the line and column.
 *
 * Once parsed, an integer of about 22 digits looks like an honest 1e21. So it is read as 2^53, which
 * `Payload.check` then refuses with its path, like any other integer that would lose digits.
 */
export function parseJson(text: string, what: string): Json {
  try {
    const value = JSON.parse(text) as Json;
    return LONG_DIGITS.test(text) ? (JSON.parse(markLongIntegers(text)) as Json) : value;
  } catch (error) {
    throw new Refusal(
      'malformed-json',
      `${what} is not valid JSON: ${describeMistake(text, messageOf(error))}`,
    );
  }
}

function markLongIntegers(json: string): string {
  let isInString = false;
  return json.replace(ESCAPE_QUOTE_OR_LONG_INTEGER, (token) => {
    if (token === '"') isInString = !isInString;
    return !isInString && Math.abs(Number(token)) >= 1e21 ? `${2 ** 53}` : token;
  });
}

/** The same text for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, member: unknown) =>
    isObject(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  );
}
