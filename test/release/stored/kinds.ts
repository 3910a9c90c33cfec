// The kinds of things that this release can store, as its code has them, and those that a fixture holds.
import { readdirSync, readFileSync } from 'node:fs';
import { LoadedLog } from '#control';
import * as engine from '#engine';
import type { NamespaceStore } from '#store';
import { inProject } from '../../../scripts/schemas/types.js';
import { Declarations, libDeclarations, wordsOf } from '../declarations.js';
import type { RedisKey } from './redis-dump.js';

const SCRIPTS = inProject('libs/store/src/redis/lua');
const KEY_IN_SCRIPT = /prefix \.\. '([\w:-]+)'|keys\.gate\([\w.]+, '([\w:-]+)'\)/g;
/** The indexes of data keys are named apart from the engine's. */
const KEY_RING = inProject('libs/control/src/privacy/key-ring.ts');
const INDEX_IN_KEY_RING = /['`](keyed[\w:]*)/g;
const ANY = '*';
/** Each of these has narrower kinds, and it is those that tell. */
const TOO_WIDE = new Set(['gate:*', 'index:*', 'log:*']);
const RUN_LOG = 'log:[\\da-f]{24}';

/** The names of logs that are not runs, or how those names begin. */
export const LOG_KINDS = Object.entries(engine).flatMap(([name, value]) =>
  /_(?:LOG|PREFIX)$/.test(name) && typeof value === 'string' ? [value] : [],
);

const withAny = (name: string): string => (name.endsWith(':') ? name + ANY : name);

/** Each is a key without its prefix, in which `*` stands for a name. */
export function keyKinds(): string[] {
  const files = readdirSync(SCRIPTS, { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.lua'),
  );
  const scripts = files.map((file) => readFileSync(`${SCRIPTS}/${file}`, 'utf8')).join('\n');
  const inScripts = Array.from(scripts.matchAll(KEY_IN_SCRIPT), ([, key, partOfGate]) =>
    withAny(key ?? `gate:${ANY}:${partOfGate}`),
  );
  const indexes = Object.values(engine.INDEX).map<string>((index) =>
    typeof index === 'string' ? index : index(ANY, ANY),
  );
  for (const [, index = ''] of readFileSync(KEY_RING, 'utf8').matchAll(INDEX_IN_KEY_RING))
    indexes.push(withAny(index));
  const logs = LOG_KINDS.map((log) => (/[:-]$/.test(log) ? log + ANY : log));
  return [
    ...new Set([
      ...inScripts,
      ...indexes.map((index) => `index:${index}`),
      ...logs.map((log) => `log:${log}`),
    ]),
  ];
}

const namesOf = (keys: RedisKey[]): string[] => keys.map(({ key }) => key.slice(key.indexOf('}:') + 2));
const patternOf = (kind: string): RegExp => new RegExp(`^${kind.replaceAll(ANY, '.*')}$`);

export function keyKindsMissingFrom(keys: RedisKey[]): string[] {
  const names = namesOf(keys);
  return keyKinds().filter((kind) => !names.some((name) => patternOf(kind).test(name)));
}

/** The keys that no code of this release would find, as a rename leaves them. */
export function strandedAmong(keys: RedisKey[]): string[] {
  const known = [...keyKinds().filter((kind) => !TOO_WIDE.has(kind)), RUN_LOG].map(patternOf);
  return [...new Set(namesOf(keys))].filter((name) => !known.some((pattern) => pattern.test(name)));
}

/** Every leaf and pattern. */
export function nodeKinds(): string[] {
  const file = libDeclarations('definitions');
  const declarations = new Declarations([file], []);
  return declarations.membersOf(file, 'Step').flatMap((step) => wordsOf(declarations.fieldOf(step, 'kind')));
}

/** The kinds of the nodes that are open in a namespace. Structure is not encrypted, so it takes no key. */
export async function openNodeKindsIn(store: NamespaceStore): Promise<string[]> {
  const open = await store.range(engine.INDEX.open, { order: 'ascending', limit: Infinity });
  const logs = await Promise.all(open.map(({ member }) => new LoadedLog(member).catchUp(store)));
  return logs.flatMap(({ run }) =>
    [...(run?.nodes.keys() ?? [])].flatMap((path) => {
      const node = run?.nodes.get(path);
      return node && !node.outcome ? [node.step.kind] : [];
    }),
  );
}
