/** For what the log itself vouches for. Its absence is a bug. */
export function present<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new Error(`The run has no ${what}.`);
  return value;
}
