import { existsSync } from 'node:fs';
import { type Json, messageOf, parseJson, Payload, Refusal } from '#contracts';
import { CliError } from '../errors.js';
import { MAX_FILE_BYTES, nameOfSource, readText, STDIN } from './read-text.js';

export const VALUE_FORMS = 'JSON, @FILE with JSON or YAML, or - for stdin';

/** Wide, so that the coordinator's own limits decide. */
const LIMITS = { maxPayloadBytes: MAX_FILE_BYTES, maxPayloadDepth: 512 };

/** The value of an option such as `--input`. What can't be sent exactly as it was written is refused. */
export async function readValue(given: string, option: string): Promise<Json> {
  if (given !== STDIN && !given.startsWith('@')) return parseInline(given, option);
  const path = given.replace(/^@/, '');
  const text = await readText(path);
  return (await import('#definitions')).parseValue(text, nameOfSource(path), LIMITS);
}

/** For an option that may be left out. */
export const readOptional = async (given: string | undefined, option: string): Promise<Json | undefined> =>
  given === undefined ? undefined : readValue(given, option);

/** Strictly JSON: YAML would read `{text:hi}`, which is what a shell leaves of unquoted JSON, as a key. */
function parseInline(text: string, option: string): Json {
  let value: Json;
  try {
    value = parseJson(text, option);
  } catch (error) {
    const hint = existsSync(text) ? `\nTo read that file, write ${option} @${text}` : '';
    throw new CliError('malformed-json', messageOf(error) + hint);
  }
  const checked = Payload.check(value, option.replace(/^--/, ''), LIMITS);
  if (checked instanceof Refusal) throw checked;
  return value;
}
