import { isObject, type Json, keysOfPointer } from '#contracts';

/** The keys and indexes that lead to a part of a value. */
export type Path = readonly (string | number)[];

const PLAIN_KEY = /^[A-Za-z_$][\w$-]*$/;
const MAX_PATH_LENGTH = 200;

/** Such as `steps.notify.needs[1]`. */
export function formatPath(path: Path): string {
  const text = path
    .map((key) => (typeof key === 'string' && PLAIN_KEY.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`))
    .join('')
    .replace(/^\./, '');
  return text.length > MAX_PATH_LENGTH ? `${text.slice(0, MAX_PATH_LENGTH)}…` : text;
}

/** Reads a JSON pointer. Only the value can tell an index from a key made of digits. */
export function pathOfPointer(pointer: string, value: Json): Path {
  let part: Json | undefined = value;
  return keysOfPointer(pointer).map((key) => {
    const owner = part;
    part = Array.isArray(owner) ? owner[Number(key)] : isObject(owner) ? owner[key] : undefined;
    return Array.isArray(owner) ? Number(key) : key;
  });
}

/** The first place where this key stands, at any depth. */
export function pathToKey(value: Json, key: string): Path | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (isObject(value) && Object.hasOwn(value, key)) return [key];
  for (const [name, member] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const rest = pathToKey(member, key);
    if (rest) return [name, ...rest];
  }
  return undefined;
}
