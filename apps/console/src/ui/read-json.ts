import type { Json } from '#contracts';
import { MASK } from '#contracts/privacy';

/** Parses what a person typed. It throws rather than send a number that has lost digits. */
export function readJson(text: string, what: string): Json {
  const keepDigits = (_key: string, value: unknown): unknown => {
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER)
      throw new RangeError(`${what} has a number that is too large to keep its digits. Put it in quotes.`);
    return value;
  };
  try {
    return JSON.parse(text.trim(), keepDigits) as Json;
  } catch (error) {
    throw error instanceof SyntaxError ? new Error(`${what} is not valid JSON: ${error.message}`) : error;
  }
}

export const holdsMask = (value: unknown): boolean => JSON.stringify(value).includes(MASK);
