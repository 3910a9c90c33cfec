import { TaskError } from 'muster-bus';

const DEFAULT_WAIT_SECONDS = 5;

/** Any server with OpenAI's Chat Completions. There is no default, so that nothing is called unasked. */
export function provider(): { baseURL: string; model: string; apiKey: string } {
  const { MODEL_URL: baseURL, MODEL_NAME: model, MODEL_KEY: apiKey = 'none' } = process.env;
  if (baseURL && model) return { baseURL, model, apiKey };
  throw new TaskError('Set MODEL_URL and MODEL_NAME.', { code: 'no-model', retryable: false });
}

/** Both frameworks pass on the errors of the OpenAI client. Muster does the retrying, so it must know which is which. */
export function asTaskError(error: unknown): unknown {
  const { status, code, headers, message } = error as Error & {
    status?: number;
    code?: string;
    headers?: Headers;
  };
  if (status === undefined) return error;
  if (status === 429 && code !== 'insufficient_quota') {
    const seconds = Number(headers?.get('retry-after')) || DEFAULT_WAIT_SECONDS;
    return new TaskError(message, { code: 'provider-busy', retryAfterMs: seconds * 1000, holdGate: true });
  }
  return new TaskError(message, { code: 'provider-error', retryable: status >= 500 || status === 408 });
}
