import { isObject, type Json, MASK } from '#contracts';
import { EVERY } from '#definitions';

/** Keys from the top of a value down. `EVERY` stands for any key or index. */
export type Path = readonly string[];

/** The sensitive places of a value. */
export type Marks = readonly Path[];

export const NONE: Marks = [];
export const WHOLE: Marks = [[]];

/** A value with more marks is sensitive as a whole, and a longer path is cut. Both only mask more. */
const MAX_MARKS = 256;
const MAX_PATH_LENGTH = 32;

const covers = (outer: Path, inner: Path): boolean =>
  outer.length <= inner.length && outer.every((key, at) => key === EVERY || key === inner[at]);

/** The same object, if nothing is new. */
export function united(marks: Marks, more: Marks): Marks {
  let all = marks;
  for (const path of more.map((one) => one.slice(0, MAX_PATH_LENGTH))) {
    if (!all.some((known) => covers(known, path)))
      all = [...all.filter((known) => !covers(path, known)), path];
  }
  return all.length > MAX_MARKS ? WHOLE : all;
}

/** The marks of the part at a path. */
export function marksAt(marks: Marks, path: Path): Marks {
  const meets = (key: string, at: number): boolean =>
    at >= path.length || key === path[at] || key === EVERY || path[at] === EVERY;
  return marks.filter((mark) => mark.every(meets)).map((mark) => mark.slice(path.length));
}

/** Puts what `replace` gives in each marked place. Parts with no mark are not visited. */
export function replaceMarked(
  value: Json,
  marks: Marks,
  replace: (part: Json, key?: string) => Json = () => MASK,
  ownKey?: string,
): Json {
  if (marks.length === 0) return value;
  if (marks.some(({ length }) => length === 0)) return replace(value, ownKey);
  const within = (member: Json, key: string): Json =>
    replaceMarked(member, marksAt(marks, [key]), replace, key);
  if (Array.isArray(value)) return value.map((item, index) => within(item, String(index)));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, within(member ?? null, key)]));
}
