import type { IncomingMessage, ServerResponse } from 'node:http';
import { quoted, Refusal } from '#contracts';

/** The one route that a web page may call, as it comes with a stream token. */
const PAGE_STREAM = /^\/v1\/runs\/[^/?]+\/stream\?(?:.*&)?token=/;

/** How long a page waits before it connects again. */
export const RETRY_FIELD = 'retry: 1000\n\n';

export const isFromPage = ({ url = '' }: IncomingMessage): boolean => PAGE_STREAM.test(url);

/** Lets a page of an allowed origin read the answer, whatever that is. Gives a refusal for one of any other. */
export function shareWithOrigin(response: ServerResponse, allowed: readonly string[]): Refusal | undefined {
  const { origin } = response.req.headers;
  response.setHeader('vary', 'origin');
  if (origin === undefined) return undefined;
  if (!allowed.includes(origin))
    return new Refusal('forbidden', `The origin ${quoted(origin)} is not in MUSTER_CORS_ORIGINS.`);
  response.setHeader('access-control-allow-origin', origin);
  return undefined;
}

/** Some browsers, and any page that reads the stream by `fetch`, ask before they send `Last-Event-ID`. */
export function answerPreflight(response: ServerResponse): void {
  response
    .writeHead(204, {
      'access-control-allow-methods': 'GET',
      'access-control-allow-headers': 'last-event-id, cache-control',
      'access-control-max-age': '3600',
    })
    .end();
}

/** An `EventSource` gives up for good at any error status, and comes back after a stream that ends. */
export function askToComeBack(response: ServerResponse): void {
  response
    .writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' })
    .end(RETRY_FIELD);
}
