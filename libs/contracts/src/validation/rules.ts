import { GRANT } from '../authority.js';
import { DURATION_HINT, parseDuration } from '../duration.js';
import { isObject } from '../json.js';
import { MAX_KEY_LENGTH, MAX_MESSAGE_LENGTH } from '../limits.js';
import { isWritten, NAME, THREAD_NAME } from '../names.js';

/** What one field may hold. */
export interface Rule {
  /** Completes "must be …". */
  expected: string;
  accepts: (value: unknown) => boolean;
  /** Every valid value, where there are few, to suggest the nearest. */
  choices?: readonly string[];
}

const LONE_SURROGATE = /\p{Cs}/u;
const CONTROL_OR_LONE_SURROGATE = /[\p{Cc}\p{Cs}]/u;
const RFC_3339 = /^(\d{4}-\d\d-(\d\d))[Tt](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,9})?(?:[Zz]|[+-]\d\d:\d\d)$/;

/** Counts characters, not UTF-16 units, as other languages do. */
function isText(value: unknown, maxLength: number): value is string {
  if (typeof value !== 'string' || value.length > 2 * maxLength) return false;
  return value.length <= maxLength || Array.from(value).length <= maxLength;
}

export const text = (maxLength: number): Rule => ({
  expected: `a string of at most ${maxLength} characters`,
  accepts: (value) => isText(value, maxLength),
});

/** Text that is safe in a header, a log line or a Redis key. */
export const label = (maxLength: number): Rule => ({
  expected: `a string of 1 to ${maxLength} characters, well-formed and with no control characters`,
  accepts: (value) => isText(value, maxLength) && value !== '' && !CONTROL_OR_LONE_SURROGATE.test(value),
});

/** Text in which a reader would see something. */
export const prose = (maxLength: number): Rule => ({
  expected: `${text(maxLength).expected} that is not blank`,
  accepts: (value) => isText(value, maxLength) && isWritten(value),
});

export const number = (min: number, max: number): Rule => ({
  expected: `a number from ${min} to ${max}`,
  accepts: (value) => typeof value === 'number' && value >= min && value <= max,
});

export const integer = (min: number, max: number): Rule => ({
  expected: `a whole number from ${min} to ${max}`,
  accepts: (value) => typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max,
});

export const oneOf = (choices: readonly string[]): Rule => ({
  expected: `one of ${choices.join(', ')}`,
  accepts: (value) => typeof value === 'string' && choices.includes(value),
  choices,
});

export const recordOf = (member: Rule, maxEntries: number): Rule => ({
  expected: `an object of at most ${maxEntries} entries whose keys and values are each ${member.expected}`,
  accepts(value) {
    if (!isObject(value)) return false;
    const keys = Object.keys(value);
    return (
      keys.length <= maxEntries && keys.every((key) => member.accepts(key) && member.accepts(value[key]))
    );
  },
});

export const STRING: Rule = { expected: 'a string', accepts: (value) => typeof value === 'string' };
export const BOOLEAN: Rule = { expected: 'true or false', accepts: (value) => typeof value === 'boolean' };

export const OBJECT: Rule = { expected: 'an object', accepts: isObject };

export const ARRAY: Rule = { expected: 'an array', accepts: Array.isArray };

export const listOf = (item: Rule, maxItems: number): Rule => ({
  expected: `an array of at most ${maxItems} items, each ${item.expected}`,
  accepts: (value) => Array.isArray(value) && value.length <= maxItems && value.every(item.accepts),
});

/** An idempotency key or a fairness key. */
export const KEY = label(MAX_KEY_LENGTH);

/** It only ever stands in JSON, so it may hold control characters. */
export const CHECKPOINT_KEY: Rule = {
  expected: `a well-formed string of 1 to ${MAX_KEY_LENGTH} characters`,
  accepts: (value) => isText(value, MAX_KEY_LENGTH) && value !== '' && !LONE_SURROGATE.test(value),
};

export const PLAIN_NAME: Rule = {
  expected: 'a name of at most 63 lowercase letters, digits and hyphens',
  accepts: (value) => typeof value === 'string' && NAME.test(value),
};

/** A reason, or any other message of a person's. */
export const MESSAGE = text(MAX_MESSAGE_LENGTH);

export const GRANT_NAME: Rule = {
  expected: 'a word of up to 63 characters, such as payments:write',
  accepts: (value) => typeof value === 'string' && GRANT.test(value),
};

export const THREAD: Rule = {
  expected: 'up to 128 letters, digits, dots, hyphens and underscores, starting with a letter or a digit',
  accepts: (value) => typeof value === 'string' && THREAD_NAME.test(value),
};

export const DURATION: Rule = {
  expected: DURATION_HINT,
  accepts: (value) => parseDuration(value) !== undefined,
};

export const POSITIVE_DURATION: Rule = {
  expected: `${DURATION_HINT}, and above zero`,
  accepts: (value) => (parseDuration(value) ?? 0) > 0,
};

export const TIMESTAMP: Rule = {
  expected: 'an RFC 3339 time such as 2030-01-31T09:00:00Z',
  accepts(value) {
    const [whole, date, day] = (typeof value === 'string' ? RFC_3339.exec(value) : null) ?? [];
    if (whole === undefined || Number.isNaN(Date.parse(whole))) return false;
    // Date rolls 30 February over into March.
    return new Date(date ?? '').getUTCDate() === Number(day);
  },
};
