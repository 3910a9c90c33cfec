import { isObject } from './is-object.js';
import { pointerPart } from './json-pointer.js';
import type { Json } from './json.js';

/** One field in which two values differ. A side on which the field is absent is left out. */
export interface Difference {
  /** A JSON Pointer. Empty for the whole value. */
  path: string;
  expected?: Json | undefined;
  actual?: Json | undefined;
}

const MAX_DIFFERENCES = 200;

/** Field by field, and item by item. Only the first `MAX_DIFFERENCES`. */
export function differences(expected: Json | undefined, actual: Json | undefined): Difference[] {
  const found: Difference[] = [];
  const compare = (one: Json | undefined, other: Json | undefined, path: string): void => {
    if (found.length >= MAX_DIFFERENCES || one === other) return;
    if (Array.isArray(one) && Array.isArray(other)) {
      for (let at = 0; at < Math.max(one.length, other.length); at++)
        compare(one[at], other[at], `${path}/${at}`);
    } else if (isObject(one) && isObject(other)) {
      const own = (object: typeof one, key: string) => (Object.hasOwn(object, key) ? object[key] : undefined);
      for (const key of new Set([...Object.keys(one), ...Object.keys(other)]))
        compare(own(one, key), own(other, key), path + pointerPart(key));
    } else found.push({ path, expected: one, actual: other });
  };
  compare(expected, actual, '');
  return found;
}
