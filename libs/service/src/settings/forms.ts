import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { DURATION_HINT, parseDuration, rules } from '#contracts';
import { parseSize, SIZE_HINT } from '#definitions/plain';

/** How a setting is written. */
export interface Form<T> {
  /** Completes "It must be …". */
  expected: string;
  /** Undefined when the text is not of this form. */
  parse(text: string): T | undefined;
  /** The text may hold a credential, so no message repeats it. */
  isSecret?: boolean;
}

export const wholeNumber = (min: number, max = Number.MAX_SAFE_INTEGER): Form<number> => ({
  expected: `a whole number ${max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`}`,
  parse: (text) =>
    /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined,
});

export const duration: Form<number> = { expected: DURATION_HINT, parse: parseDuration };

export const positiveDuration: Form<number> = {
  expected: `${DURATION_HINT}, and above 0`,
  parse: (text) => parseDuration(text) || undefined,
};

export const time: Form<number> = {
  expected: rules.TIMESTAMP.expected,
  parse: (text) => (rules.TIMESTAMP.accepts(text) ? Date.parse(text) : undefined),
};

export const size: Form<number> = { expected: SIZE_HINT, parse: parseSize };

export const oneOf = <const T extends string>(choices: readonly T[]): Form<T> => ({
  expected: `one of ${choices.join(', ')}`,
  parse: (text) => choices.find((choice) => choice === text.toLowerCase()),
});

export const matching = (pattern: RegExp, expected: string): Form<string> => ({
  expected,
  parse: (text) => (pattern.test(text) ? text : undefined),
});

export const secret = <T>(form: Form<T>): Form<T> => ({ ...form, isSecret: true });

const MAX_KEYS = 8;

export const encryptionKeys: Form<Buffer[]> = {
  expected: `up to ${MAX_KEYS} different keys with commas between, each 32 bytes in base64, as \`muster keys generate\` prints one`,
  isSecret: true,
  parse(text) {
    const parts = text.split(',').map((part) => part.trim());
    if (parts.length > MAX_KEYS || !parts.every((part) => /^[\w+/-]{43}=?$/.test(part))) return undefined;
    const keys = parts.map((part) => Buffer.from(part, 'base64'));
    return new Set(keys.map((key) => key.toString('hex'))).size === keys.length ? keys : undefined;
  },
};

export const certificateFile: Form<string> = {
  expected: 'the path of a readable file of PEM certificates',
  parse(path) {
    try {
      new X509Certificate(readFileSync(path, 'utf8'));
      return path;
    } catch {
      return undefined;
    }
  },
};
