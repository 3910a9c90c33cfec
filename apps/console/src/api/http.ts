import type { Problem } from '#contracts';
import { type Session, session } from './session.js';

export class ApiError extends Error {
  constructor(
    message: string,
    /** Undefined if no answer came from a coordinator. */
    readonly problem?: Problem,
  ) {
    super(message);
  }

  /** Whether the same call may work in a moment. */
  get isOutage(): boolean {
    return this.problem === undefined || this.problem.status === 503;
  }
}

export interface CallOptions {
  /** Makes it a POST. */
  body?: unknown;
  method?: 'GET' | 'POST' | 'DELETE';
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** In place of the current one. */
  as?: Session;
}

type Query = Record<string, string | number | boolean | null | undefined>;

/** A template for paths, in which each value stays one segment. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

/** Leaves out what is empty. */
export function withQuery(base: string, query: Query): string {
  const given = Object.entries(query).filter(
    ([, value]) => value !== undefined && value !== null && value !== '',
  );
  return given.length === 0
    ? base
    : `${base}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString()}`;
}

/** `route` is what follows `/v1`. Throws an `ApiError` unless it succeeds. */
export async function send(route: string, options: CallOptions = {}): Promise<Response> {
  const { body, method = body === undefined ? 'GET' : 'POST', signal, as = session() } = options;
  const headers = {
    ...(as && { Authorization: `Bearer ${as.token}`, 'Muster-Namespace': as.namespace }),
    ...(body !== undefined && { 'Content-Type': 'application/json' }),
    ...options.headers,
  };
  const response = await fetch(`v1${route}`, {
    method,
    headers,
    body: JSON.stringify(body),
    signal,
    cache: 'no-store',
  }).catch((error: unknown) => {
    throw signal?.aborted ? error : new ApiError("The coordinator can't be reached.");
  });
  if (response.ok) return response;
  const problem = (await response.json().catch(() => undefined)) as Problem | undefined;
  throw problem?.code
    ? new ApiError(problem.detail, problem)
    : new ApiError(`The coordinator can't be reached: a proxy answered ${response.status}.`);
}

export async function call<Answer>(route: string, options?: CallOptions): Promise<Answer> {
  const response = await send(route, options);
  return (response.status === 204 ? undefined : await response.json()) as Answer;
}

/** A plain link can't carry the token, so the file is fetched first. */
export async function download(route: string, name: string): Promise<void> {
  const href = URL.createObjectURL(
    new Blob([await (await send(route)).blob()], { type: 'application/octet-stream' }),
  );
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
