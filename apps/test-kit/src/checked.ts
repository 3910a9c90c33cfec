import { checkRequest, type Json, mistakeIn, parseDuration, Refusal, rules, type Shape } from '#contracts';

/** The value as it would arrive over HTTP or the wire. */
export const asJson = (value: unknown): Json => JSON.parse(JSON.stringify(value ?? null)) as Json;

/** Refuses what the API would. */
export function checked<T extends object>(shape: Shape<T>, value: unknown, what: string): T {
  const valid = checkRequest(shape, asJson(value), what);
  if (valid instanceof Refusal) throw valid;
  return valid;
}

export function durationMsOf(duration: string): number {
  const durationMs = parseDuration(duration);
  if (durationMs === undefined)
    throw new TypeError(mistakeIn('The duration', duration, rules.DURATION).message);
  return durationMs;
}
