import { Agent as Pool, fetch as poolFetch } from 'undici';
import { messageOf, TaskError } from '#contracts';
import type { Field, Keys } from '#definitions';
import type { Task } from '#sdk';
import { maxAnswerBytes } from '../answer.js';
import { fixedHeaders, traceHeaders } from '../headers.js';
import type { Site } from '../host.js';
import type { Variables } from '../variables.js';
import { failureOfStatus } from './status.js';

const MAX_REDIRECTS = 3;
const MAX_REASON_BYTES = 32 * 1024;
const SHOWN_REASON_CHARACTERS = 1000;

/** An agent may think for long, so only the attempt's own timeout ends a call. Node's `fetch` gives up after five minutes. */
const pool = new Pool({ headersTimeout: 0, bodyTimeout: 0 });

export interface FetchRules {
  /** How many times the limit for an answer a response may be, where its protocol wraps or repeats the answer. */
  overhead?: number;
  /** The error statuses that the caller reads for itself. */
  passes?: (status: number) => boolean;
}

/** Its messages never repeat the URL, which may hold a secret. */
export function readUrl(field: Field, variables: Variables): URL {
  const text = variables.text(field);
  const url = /^https?:\/\/\S{1,2000}$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (text.includes('${{')) field.report('A URL is fixed. Nothing in a task has a say in what is called.');
  else if (text && !url) field.report('Expected an http:// or https:// URL of up to 2000 characters.');
  else if (url?.username || url?.password)
    field.report('A URL must not hold credentials. Put them in "headers".');
  return url ?? new URL('http://invalid');
}

/** A server that a gateway file names. Its headers go to its origins and nowhere else, whatever it answers. */
export class Endpoint {
  readonly url: URL;
  readonly #origins: string[];
  readonly #headers: Record<string, string>;
  readonly #site: Site;

  /** Reads `url` and `headers`. */
  constructor(keys: Keys, site: Site, furtherOrigins: string[] = []) {
    this.url = keys.required('url', (field) => readUrl(field, site.variables));
    this.#headers = keys.optional('headers', (field) => fixedHeaders(field, site.variables)) ?? {};
    this.#origins = [this.url.origin, ...furtherOrigins];
    this.#site = site;
  }

  allows(url: string | URL): boolean {
    return URL.canParse(String(url)) && this.#origins.includes(new URL(url).origin);
  }

  /** A `fetch` for one attempt, to hand to a client library. Unless it is aborted, it fails with a `TaskError`. */
  fetchFor(task: Task, { overhead = 1, passes }: FetchRules = {}): typeof fetch {
    return async (target, init = {}) => {
      const headers = new Headers(init.headers);
      for (const [name, value] of Object.entries({ ...this.#headers, ...traceHeaders(task) }))
        headers.set(name, value);
      const url = new URL(target instanceof Request ? target.url : target);
      const response = await this.#follow(url, { ...init, headers });
      const { status } = response;
      if (!response.ok && !passes?.(status))
        throw failureOfStatus(status, response.headers, await this.#reasonIn(response), this.#addedPath(url));
      const body = this.#bounded(response.body, overhead * maxAnswerBytes(this.#site.limits), init.signal);
      return new Response(body, { status, headers: response.headers });
    };
  }

  /** The file's own part of a path may hold a secret, and is left out. */
  #addedPath({ origin, pathname }: URL): string {
    const base = this.url.pathname.replace(/\/$/, '');
    const isBelow =
      origin === this.url.origin && pathname !== this.url.pathname && pathname.startsWith(`${base}/`);
    return isBelow ? this.#site.variables.hide(pathname.slice(base.length)) : '';
  }

  async #follow(first: URL, init: RequestInit & { headers: Headers }): Promise<Response> {
    const { method = 'GET', headers, signal } = init;
    let url = first;
    for (let redirects = 0; this.allows(url) && redirects <= MAX_REDIRECTS; redirects++) {
      const sent = {
        method,
        headers: Object.fromEntries(headers),
        body: init.body as string | undefined,
        signal,
      };
      const response = (await poolFetch(url, { ...sent, redirect: 'manual', dispatcher: pool }).catch(
        (error: unknown) => Promise.reject(this.#lost(error, signal)),
      )) as unknown as Response;
      const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
      if (!location) return response;
      await response.body?.cancel();
      // Any other status asks for a GET, which would drop the task's input.
      const keepsRequest = method === 'GET' || response.status === 307 || response.status === 308;
      if (!keepsRequest || !URL.canParse(location, url.href)) break;
      url = new URL(location, url);
    }
    const where = this.allows(url) ? 'in a way that is not followed' : `to another origin, ${url.origin}`;
    const message = `The server redirected the call ${where}. Give its final address as "url".`;
    throw new TaskError(this.#site.variables.hide(message), { code: 'redirect-refused', retryable: false });
  }

  /** Counts bytes as they are after decompression. */
  #bounded(body: Response['body'], maxBytes: number, signal: RequestInit['signal']): Response['body'] {
    if (!body) return null;
    const reader = (body as ReadableStream<Uint8Array>).getReader();
    let bytes = 0;
    return new ReadableStream({
      pull: async (controller) => {
        const { done, value } = await reader
          .read()
          .catch((error: unknown) => Promise.reject(this.#lost(error, signal)));
        if (done) controller.close();
        else if ((bytes += value.length) <= maxBytes) controller.enqueue(value);
        else {
          await reader.cancel();
          const message = `The server's response is over the limit of ${maxBytes} bytes.`;
          throw new TaskError(message, { code: 'payload-too-large', retryable: false });
        }
      },
      cancel: (reason) => reader.cancel(reason),
    });
  }

  async #reasonIn({ body }: Response): Promise<string> {
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    try {
      for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
        chunks.push(chunk);
        if ((bytes += chunk.length) > MAX_REASON_BYTES) break;
      }
    } catch {
      // The status still says what happened.
    }
    // Hidden first, since the cut could halve a secret.
    const text = this.#site.variables.hide(Buffer.concat(chunks).toString());
    return text
      .replace(/\s+/g, ' ')
      .trim()
      .slice(0, SHOWN_REASON_CHARACTERS)
      .replace(/\p{Surrogate}$/u, '');
  }

  #lost(error: unknown, signal: RequestInit['signal']): Error {
    if (signal?.aborted) return error as Error;
    const { cause = error } = error as Error;
    const reason = messageOf(cause) || String((cause as NodeJS.ErrnoException).code);
    const message = `The connection to ${this.url.host} failed: ${reason}`;
    return new TaskError(this.#site.variables.hide(message), { code: 'connection-failed' });
  }
}
