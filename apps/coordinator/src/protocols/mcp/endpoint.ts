import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { isObject, type Json, quoted, Refusal } from '#contracts';
import { invalid } from '../../http/checks.js';
import type { Edge } from '../../http/edge.js';
import { drained } from '../../http/event-stream.js';
import { Deputy } from '../deputy.js';
import type { Exchange } from '../protocol-routes.js';
import { serverFor } from './server.js';

const LOOPBACK_ORIGIN = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;
/** Those that the SDK answers by itself. The server counts the rest, with their outcomes. */
const HANDSHAKES = new Set<Json | undefined>(['initialize', 'server/discover']);

/** MCP's streamable HTTP, in both eras. No session is kept, so any coordinator can take any request. */
export async function serveMcp(exchange: Exchange): Promise<void> {
  const { request, reply, logger } = exchange;
  checkOrigin(exchange);
  const deputy = new Deputy(exchange, 'mcp');
  const body = request.method === 'POST' ? await deputy.call.json() : undefined;
  if (Array.isArray(body))
    throw invalid('', 'MCP has no batches. Send each message in a request of its own.');
  const method = isObject(body) ? body.method : undefined;
  const handler = createMcpHandler(() => serverFor(deputy, body), {
    onerror: ({ message }) => logger.debug({ reason: message }, 'An MCP request was not served.'),
  });
  const leaving = new AbortController();
  reply.raw.once('close', () => reply.raw.writableEnded || leaving.abort());
  if (method === 'subscriptions/listen') {
    const ending = request.getDecorator<Edge>('edge').streams.take(reply.raw);
    ending.addEventListener('abort', () => void handler.close());
  }
  const response = await handler.fetch(webRequestOf(exchange, leaving.signal), { parsedBody: body });
  if (HANDSHAKES.has(method)) deputy.count(method as string, response.ok ? 'ok' : 'invalid-request');
  await send(response, reply.hijack().raw, exchange);
}

/** So that a page from elsewhere can't reach a local coordinator through its visitor's browser. */
function checkOrigin({ request, publicUrl }: Exchange): void {
  const { origin } = request.headers;
  if (
    origin === undefined ||
    LOOPBACK_ORIGIN.test(origin) ||
    (publicUrl && new URL(publicUrl).origin === origin)
  )
    return;
  throw new Refusal(
    'forbidden',
    `The origin ${quoted(origin)} is neither loopback nor that of MUSTER_PUBLIC_URL.`,
  );
}

/** The SDK reads only the protocol's own headers, so it is given no token. */
function webRequestOf({ request }: Exchange, signal: AbortSignal): Request {
  const headers = Object.entries(request.headers).flatMap(([name, value]): [string, string][] =>
    typeof value === 'string' && /^(accept|content-type|mcp-.*)$/.test(name) ? [[name, value]] : [],
  );
  return new Request('http://localhost/mcp', { method: request.method, headers, signal });
}

async function send(
  { status, headers, body }: Response,
  raw: ServerResponse,
  { clock }: Exchange,
): Promise<void> {
  raw.writeHead(status, { ...Object.fromEntries(headers), ...(status === 405 && { allow: 'POST' }) });
  if (headers.get('content-type')?.startsWith('text/event-stream')) raw.flushHeaders();
  for await (const chunk of body ? Readable.fromWeb(body) : []) {
    if (raw.destroyed) return;
    if (!raw.write(chunk)) await drained(raw, clock);
  }
  raw.end();
}
