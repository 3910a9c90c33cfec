import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';

/** What each file in `lua/` answers. Its contract is at its top. */
export interface Replies {
  commit: string;
  read: [head: string, length: number, entries: string[]][];
  'data-key': string | null;
  'swap-data-keys': number;
  summaries: (string | null)[];
  range: string[];
  count: number;
  counts: number[];
  claim: string[];
  'first-due': string | null;
  postpone: null;
  'lease-end': string | null;
  'resend-unbegun': number;
  'set-capacity': null;
  'gate-status': string;
  locate: ('waiting' | 'slot' | null)[];
  scan: [cursor: string, members: string[]];
  prune: number;
  'add-progress': null;
  'read-progress': string[];
  totals: string;
  namespaces: string[];
  'add-namespace': null;
  announce: null;
  present: [member: string, text: string][];
  bind: string;
  'parked-add': number;
  'parked-list': [id: string, about: string][];
  'parked-get': [about: Buffer, body: Buffer] | null;
  'parked-remove': number;
  'parked-count': number;
}

export type ScriptName = keyof Replies;

export interface Script {
  source: string;
  sha: string;
}

const INCLUDE = /^--@include ([\w-]+)$/gm;
const loaded = new Map<ScriptName, Script>();

export function loadScript(name: ScriptName): Script {
  let script = loaded.get(name);
  if (!script) {
    const source = expand(name, new Set());
    script = { source, sha: createHash('sha1').update(source).digest('hex') };
    loaded.set(name, script);
  }
  return script;
}

/** Puts each file of `lua/include/` where it is first asked for. */
function expand(path: string, included: Set<string>): string {
  const source = readFileSync(new URL(`lua/${path}.lua`, import.meta.url), 'utf8');
  // Redis would read a carriage return, as a Windows checkout leaves them, as part of the first line's flags.
  return source.replaceAll('\r\n', '\n').replace(INCLUDE, (_, name: string) => {
    if (included.has(name)) return '';
    included.add(name);
    return expand(`include/${name}`, included);
  });
}

/** An escaped backslash, or the escape that `JSON.stringify` writes for half a surrogate pair. */
const ESCAPE = /\\(?:\\|ud[89a-f][\da-f]{2})/g;

/** cjson refuses half a surrogate pair, so it becomes U+FFFD here, as it does in every other argument. */
export function encodeRequest(request: object): string {
  const json = JSON.stringify(request);
  return json.includes('\\ud')
    ? json.replace(ESCAPE, (escape) => (escape === '\\\\' ? escape : '\ufffd'))
    : json;
}

/** For a bound that a caller may leave open: JSON has no infinity. */
export const finite = (value: number): number =>
  Math.max(-Number.MAX_VALUE, Math.min(value, Number.MAX_VALUE));
