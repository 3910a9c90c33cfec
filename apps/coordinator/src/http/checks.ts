import { checkRequest, mistakeIn, Refusal, type Rule, type Shape } from '#contracts';

export const SEQ: Rule = {
  expected: 'the seq of an event, such as 12',
  accepts: (value) => typeof value === 'string' && /^\d{1,15}$/.test(value),
};

export const invalid = (path: string, message: string): Refusal =>
  new Refusal('invalid-request', message, { errors: [{ path, message }] });

/** The value, if it has the shape. */
export function checked<Body extends object>(shape: Shape<Body>, value: unknown, what: string): Body {
  const body = checkRequest(shape, value, what);
  if (body instanceof Refusal) throw body;
  return body;
}

/** The value, if it keeps the rule. */
export function held<Value>(place: string, value: Value, rule: Rule): Value {
  if (rule.accepts(value)) return value;
  throw invalid(place, mistakeIn(place, value, rule).message);
}

export const cutShort = (): Refusal => new Refusal('invalid-request', 'The request body was cut short.');
