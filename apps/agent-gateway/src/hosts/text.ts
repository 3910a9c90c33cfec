import { type Json, messageOf, orRefusal, parseJson, Refusal } from '#contracts';
import { decodeText } from '#definitions';
import { invalidReply, parseAnswerJson } from './answer.js';

/** JSON in any encoding that a file may have. */
export function parseAnswerBytes(bytes: Buffer, what: string): Json {
  let text: string;
  try {
    text = decodeText(bytes, what);
  } catch (error) {
    throw invalidReply(messageOf(error));
  }
  if (text.trim() === '') throw invalidReply(`${what} is empty, and must be JSON.`);
  return parseAnswerJson(text, what);
}

/** For protocols that carry text: an object or a list in JSON is taken as that, and all else stays text. */
export function valueOfText(text: string): Json {
  const value = /^\s*[[{]/.test(text) ? orRefusal(() => parseJson(text, 'The text')) : text;
  return value instanceof Refusal ? text : value;
}

export const textOfValue = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);
