import { decodeText } from '#definitions/plain';
import { SettingsError } from './read-settings.js';

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_MISTAKES = 20;
const BLANK = /[ \t]*(?:#[^\n]*)?(?:\n|$)/y;
const NAME = /[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=/y;
const QUOTED = /[ \t]*(?:"((?:[^"\\]|\\[^])*)"|'([^']*)')/y;
const OPEN_QUOTE = /[ \t]*["']/y;
const REST_OF_LINE = /([^\n]*)\n?/y;
const ESCAPES: Record<string, string> = { n: '\n', '"': '"', '\\': '\\' };

/**
 * Reads `NAME=value` lines, with comments, quotes and `export`, and no expansion of `$OTHER`. Throws a
 * `SettingsError` that names lines and never quotes them, since they hold secrets.
 *
 * Node's `util.parseEnv` won't do: it takes a bad line as part of the next name, and cuts a password at `#`.
 */
export function parseEnvFile(bytes: Uint8Array, fileName: string): Record<string, string> {
  if (bytes.length > MAX_FILE_BYTES) {
    throw new SettingsError([`${fileName} has ${bytes.length} bytes, and the limit is ${MAX_FILE_BYTES}.`]);
  }
  const text = decodeText(bytes, fileName).replace(/\r\n?/g, '\n');
  const variables = new Map<string, string>();
  const mistakes: string[] = [];
  let at = 0;

  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  }

  /** Answers what is wrong with it, if anything. */
  function takeAssignment(): string | undefined {
    const name = take(NAME)?.[1];
    if (name === undefined) return 'expected NAME=value';
    const inQuotes = take(QUOTED);
    if (inQuotes) {
      variables.set(name, inQuotes[2] ?? unescape(inQuotes[1] ?? ''));
      return take(BLANK) ? undefined : `the value of ${name} goes on after its closing quote`;
    }
    if (take(OPEN_QUOTE)) return `the value of ${name} has no closing quote`;
    const [value = ''] = (take(REST_OF_LINE)?.[1] ?? '').split(/[ \t]#/, 1);
    variables.set(name, value.trim());
    return undefined;
  }

  while (at < text.length && mistakes.length < MAX_MISTAKES) {
    const start = at;
    const mistake = take(BLANK) ? undefined : takeAssignment();
    if (mistake === undefined) continue;
    mistakes.push(`${fileName}:${text.slice(0, start).split('\n').length}: ${mistake}.`);
    take(REST_OF_LINE);
  }
  if (mistakes.length > 0) throw new SettingsError(mistakes);
  return Object.fromEntries(variables);
}

const unescape = (text: string): string =>
  text.replace(/\\(.)/g, (whole, character: string) => ESCAPES[character] ?? whole);
