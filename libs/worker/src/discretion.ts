import { type Failure, MASK } from '#contracts';

const FRAME = /^ +at .*:\d+:\d+\)?$/;

/** What may be logged about a failure. That of a sensitive task could quote its input, so it loses its words. */
export function loggable(
  { sensitive }: { sensitive?: boolean },
  failure: Failure | undefined,
  stack?: string,
): { failure: Failure | undefined; stack?: string | undefined } {
  if (!sensitive) return { failure, stack };
  const frames = stack?.split('\n').filter((line) => FRAME.test(line) && !failure?.message.includes(line));
  return { failure: failure && { code: failure.code, message: MASK }, stack: frames?.join('\n') };
}
