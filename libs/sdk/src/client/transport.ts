import * as http from 'node:http';
import * as https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { formatDuration } from '#contracts';
import { type Answer, badAnswer, bodyOf, MusterError, throwProblem, unreachable } from './muster-error.js';
import type { Retries } from './retries.js';

export interface Call {
  method: 'GET' | 'POST' | 'DELETE';
  /** With its query, already escaped. */
  path: string;
  /** JSON, unless a header says otherwise. */
  body?: string | undefined;
  headers?: Record<string, string | undefined> | undefined;
  /** How long the server is asked to hold its answer back, on top of the usual timeout. */
  heldMs?: number;
  /** Whether it can be sent again after a cut. A GET always can. */
  isRepeatable?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

export interface TransportOptions {
  url: string;
  headers: Record<string, string | undefined>;
  timeoutMs: number;
  maxConnections: number;
  retries: Retries;
}

/** Above the largest trace that a run may have, as escaped JSON. */
export const MAX_ANSWER_CHARACTERS = 256 * 1024 * 1024;
const PLAIN_HEADER = /^[!-~]+$/;
const UNFIT_FOR_HEADER = /^$|^ | $|\p{Cc}/u;

/** HTTP to one coordinator, over connections that are kept alive. Idle ones don't keep the process alive. */
export class Transport {
  /** With no credentials, so that messages can show it. */
  readonly url: string;
  readonly retries: Retries;
  private readonly agent: http.Agent;
  private readonly request: typeof http.request;
  private readonly target: Pick<http.RequestOptions, 'hostname' | 'port'>;
  private readonly prefix: string;
  readonly headers: Record<string, string>;
  private readonly timeoutMs: number;

  constructor({ url, headers, timeoutMs, maxConnections, retries }: TransportOptions) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new MusterError(
        'invalid-request',
        "Muster's URL must look like http://HOST:PORT or https://HOST.",
      );
    }
    const base = new URL(url);
    const { hostname, port } = urlToHttpOptions(base);
    const { Agent, request } = base.protocol === 'https:' ? https : http;
    this.prefix = base.pathname.replace(/\/$/, '');
    this.url = base.origin + this.prefix;
    this.agent = new Agent({
      keepAlive: true,
      maxSockets: maxConnections,
      maxFreeSockets: maxConnections,
      timeout: timeoutMs,
    });
    this.request = request;
    this.target = { hostname, port };
    this.headers = withHeaders({}, headers);
    this.timeoutMs = timeoutMs;
    this.retries = retries;
  }

  /** The body of a success. Throws a `MusterError` for anything else. */
  json<Body>(call: Call): Promise<Body> {
    return this.retries.around(call, () => this.jsonOnce(call));
  }

  async jsonOnce<Body>(call: Call): Promise<Body> {
    const answer = await this.send(call);
    return answer.status < 300 ? (bodyOf(this.url, answer) as Body) : throwProblem(this.url, answer);
  }

  /** As `json`, for a body that is plain text. */
  text(call: Call): Promise<string> {
    return this.retries.around(call, async () => {
      const answer = await this.send(call);
      return answer.status < 300 ? answer.text : throwProblem(this.url, answer);
    });
  }

  /** The whole answer, whatever its status. */
  async send(call: Call): Promise<Answer> {
    return this.read(await this.open(call), call);
  }

  /** Resolves once a stream of this media type has begun, and gives its text as it comes. */
  async stream(call: Call, type: string): Promise<AsyncIterable<string>> {
    const response = await this.open({ ...call, headers: { ...call.headers, Accept: type } });
    const { statusCode = 0, headers } = response;
    if (statusCode === 204 || headers['content-type']?.startsWith(type)) {
      return this.chunks(response, call);
    }
    const answer = await this.read(response, call);
    if (statusCode >= 300) throwProblem(this.url, answer);
    throw badAnswer(this.url, statusCode);
  }

  close(): void {
    this.retries.close();
    this.agent.destroy();
  }

  private open(call: Call): Promise<http.IncomingMessage> {
    const { method, path, heldMs = 0, signal } = call;
    // Beside a string, Node would encode the headers' bytes a second time.
    const body = call.body === undefined ? undefined : Buffer.from(call.body);
    const typed = body === undefined ? this.headers : { ...this.headers, 'Content-Type': 'application/json' };
    const headers = call.headers ? withHeaders(typed, call.headers) : typed;
    const timeout = this.timeoutMs + heldMs;
    const options = { ...this.target, agent: this.agent, path: this.prefix + path };
    return new Promise((resolve, reject) => {
      let isAnswered = false;
      const request = this.request({ ...options, method, headers, timeout, signal }, (response) => {
        isAnswered = true;
        resolve(response.setEncoding('utf8'));
      });
      request.on('timeout', () => request.destroy(new Error(`no answer within ${formatDuration(timeout)}`)));
      request.on('error', (error: NodeJS.ErrnoException) => {
        // The server may close an idle connection just as it is taken up again.
        const wasIdle = !isAnswered && request.reusedSocket && error.code === 'ECONNRESET';
        if (wasIdle && (method === 'GET' || call.isRepeatable)) resolve(this.open(call));
        else reject(this.failure(error, call));
      });
      request.end(body);
    });
  }

  private read(response: http.IncomingMessage, call: Call): Promise<Answer> {
    const { statusCode: status = 0, headers } = response;
    return new Promise((resolve, reject) => {
      let text = '';
      response.on('data', (chunk: string) => {
        text += chunk;
        if (text.length > MAX_ANSWER_CHARACTERS) response.destroy(new Error('its answer does not end'));
      });
      response.on('end', () => resolve({ status, retryAfter: headers['retry-after'], text }));
      response.on('error', (error) => reject(this.failure(error, call)));
    });
  }

  private async *chunks(response: http.IncomingMessage, call: Call): AsyncGenerator<string> {
    try {
      yield* response as AsyncIterable<string>;
    } catch (error) {
      throw this.failure(error as Error, call);
    }
  }

  private failure(error: Error, { signal }: Call): Error {
    return signal?.aborted ? (signal.reason as Error) : unreachable(this.url, error);
  }
}

/** The whole lines that each chunk brings. One that the stream ends within is dropped. */
export async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string[]> {
  let partial = '';
  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = partial + (lines[0] ?? '');
    partial = lines.pop() ?? '';
    if (partial.length > MAX_ANSWER_CHARACTERS) throw tooLong();
    yield lines;
  }
}

export const tooLong = (): MusterError =>
  new MusterError('bad-answer', `An item of the answer is longer than ${MAX_ANSWER_CHARACTERS} characters.`);

/** Throws for a value that no header can hold. */
export function checkHeader(name: string, value: string | undefined): void {
  if (value === undefined || !UNFIT_FOR_HEADER.test(value)) return;
  const message = `The header ${name} can't be empty, hold control characters, or begin or end with a space.`;
  throw new MusterError('invalid-request', message);
}

function withHeaders(base: Record<string, string>, more: Record<string, string | undefined>) {
  const headers = { ...base };
  for (const [name, value] of Object.entries(more)) {
    if (value !== undefined) headers[name] = PLAIN_HEADER.test(value) ? value : asUtf8Bytes(name, value);
  }
  return headers;
}

function asUtf8Bytes(name: string, value: string): string {
  checkHeader(name, value);
  return Buffer.from(value).toString('latin1');
}
