/** In a path, stands for every item of a list and every key of a map. */
export const EVERY = '*';

const FIELD_PATH = /^(?=.{1,255}$)(?:input|output)(?:\.(?:\*|[^.*[\]\p{Cc}]+)){0,32}$/u;

/** `['input', 'orders', '*', 'email']`, for `input.orders.*.email`. Undefined for text that is no such path. */
export function parseSensitivePath(path: string): ['input' | 'output', ...string[]] | undefined {
  return FIELD_PATH.test(path) ? (path.split('.') as ['input' | 'output', ...string[]]) : undefined;
}

/** Whether `keys` lead to the field at `path`, or into it. */
export const isWithin = (keys: readonly string[], path: readonly string[]): boolean =>
  path.length <= keys.length && path.every((key, at) => key === EVERY || key === keys[at]);
