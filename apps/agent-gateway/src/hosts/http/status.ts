import { systemClock } from '#clock';
import { TaskError, type TaskErrorOptions } from '#contracts';

const DEFAULT_WAIT_MS = 1000;
/** "Later" costs no attempt, so without this a server could be called in a loop. */
const MIN_WAIT_MS = 100;
/** No server's word holds an agent for longer. It is asked again then. */
const MAX_WAIT_MS = 60 * 60_000;

/** Anthropic's "overloaded". */
const OVERLOADED = 529;
/** Below 500, the same request would get any other status again. */
const PASSING = [408, 409, 425];
/** OpenAI answers 429 to an account with no credit too, which no wait mends. */
const NO_CREDIT = /\binsufficient_quota\b/;

/**
 * @param said What the server gave as its reason, fit for a trace.
 * @param addedPath What the call put after the file's `url`. It explains a 404 where that is too long or too short.
 */
export function failureOfStatus(status: number, headers: Headers, said: string, addedPath = ''): TaskError {
  const place = status === 404 && addedPath ? ` for its "url" followed by ${addedPath}` : '';
  const message = `The server answered ${status}${place}${said ? `: ${said}` : '.'}`;
  return new TaskError(message, { code: `http-${status}`, ...consequenceOf(status, headers, said) });
}

function consequenceOf(status: number, headers: Headers, said: string): TaskErrorOptions {
  const waitMs = askedWaitMs(headers);
  const isBusy = status === 429 || status === OVERLOADED || (status === 503 && waitMs !== undefined);
  if (isBusy && !NO_CREDIT.test(said)) return { retryAfterMs: waitMs ?? DEFAULT_WAIT_MS, holdGate: true };
  if (status === 413) return { code: 'payload-too-large', retryable: false };
  return { retryable: status >= 500 || PASSING.includes(status) };
}

/** From `Retry-After`, in seconds or as a date, or from OpenAI's finer `Retry-After-Ms`. */
function askedWaitMs(headers: Headers): number | undefined {
  const after = headers.get('retry-after') ?? '';
  const numberIn = (text: string | null): number => (/^\d+(?:\.\d+)?$/.test(text ?? '') ? Number(text) : NaN);
  const readings = [
    numberIn(headers.get('retry-after-ms')),
    numberIn(after) * 1000,
    /^[a-z]{3}/i.test(after) ? Date.parse(after) - systemClock.now() : NaN,
  ];
  const waitMs = readings.find((reading) => !Number.isNaN(reading));
  return waitMs === undefined ? undefined : Math.min(MAX_WAIT_MS, Math.max(MIN_WAIT_MS, waitMs));
}
