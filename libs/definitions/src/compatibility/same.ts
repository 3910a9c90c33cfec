import type { Meter } from '../meter.js';
import { TARGET, type Keywords } from '../schemas/plain.js';

/** Whether two parts of plain schemas say the same word for word, wherever their references lead. */
export function isSame(first: unknown, second: unknown, meter: Meter): boolean {
  const met = new Map<object, Set<object>>();
  const pairs: [unknown, unknown][] = [[first, second]];
  for (const [a, b] of pairs) {
    if (a === b) continue;
    if (typeof a !== 'object' || typeof b !== 'object' || !a || !b || Array.isArray(a) !== Array.isArray(b))
      return false;
    if (met.get(a)?.has(b)) continue;
    met.set(a, (met.get(a) ?? new Set()).add(b));
    const keys = meter.keysOf(a);
    if (keys.length !== meter.keysOf(b).length || !keys.every((key) => Object.hasOwn(b, key))) return false;
    const memberOf = (part: Keywords, key: string): unknown =>
      key === '$ref' && TARGET in part ? part[TARGET] : Reflect.get(part, key);
    for (const key of keys) pairs.push([memberOf(a, key), memberOf(b, key)]);
  }
  return true;
}
