import { canonicalJson, type Json, Payload, sha256 } from '#contracts';

/** Equal for equal values, whatever the order of their keys. */
export const fingerprint = (value: Json): string => sha256(canonicalJson(value));

/** Patterns keep no state that they can read from their children, so they look at one payload again and again. */
export function oncePerPayload<Args extends unknown[], Result extends object>(
  read: (payload: Payload, ...args: Args) => Result,
): (payload: Payload, ...args: Args) => Result {
  const known = new WeakMap<Payload, Result>();
  return (payload, ...args) => {
    const result = known.get(payload) ?? read(payload, ...args);
    known.set(payload, result);
    return result;
  };
}

export const printOf = oncePerPayload(({ value }: Payload) => ({ print: fingerprint(value) }));
