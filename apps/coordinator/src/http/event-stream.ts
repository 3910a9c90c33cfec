import type { ServerResponse } from 'node:http';
import type { Cancel, Clock } from '#clock';
import { stopping } from './holds.js';
import { isFromPage, RETRY_FIELD } from './page-access.js';

/** Well below the minute after which proxies commonly cut a silent connection. */
export const KEEP_ALIVE_MS = 15_000;
/** A client that takes nothing for this long loses its place. It can resume. */
export const STALL_LIMIT_MS = 60_000;

const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  'cache-control': 'no-store',
  'x-accel-buffering': 'no',
};

/** An item's `seq`, if it has one, is its event's id. */
export type Batches = AsyncIterable<(object & { seq?: number; event?: string | undefined })[]>;

/**
 * Writes each item as a server-sent event, no faster than the client reads. Nothing is sent before the first
 * batch, so what is thrown in its place can still be answered as a problem.
 */
export async function sendEvents(
  response: ServerResponse,
  batches: Batches,
  clock: Clock,
  signal: AbortSignal,
): Promise<void> {
  let cancelKeepAlive: Cancel | undefined;
  const keepAlive = (): void => {
    if (!response.writableNeedDrain) response.write(': keep-alive\n\n');
    cancelKeepAlive = clock.after(KEEP_ALIVE_MS, keepAlive);
  };
  try {
    for await (const batch of batches) {
      if (!response.headersSent) {
        response.writeHead(200, HEADERS).flushHeaders();
        if (response.req.method === 'HEAD') break;
        if (isFromPage(response.req)) response.write(RETRY_FIELD);
        cancelKeepAlive = clock.after(KEEP_ALIVE_MS, keepAlive);
      }
      for (const { event, ...item } of batch) {
        if (signal.aborted) break;
        const name = event === undefined ? '' : `event: ${event}\n`;
        const id = item.seq === undefined ? '' : `id: ${item.seq}\n`;
        const hasRoom = response.write(`${name}${id}data: ${JSON.stringify(item)}\n\n`);
        if (!hasRoom) await drained(response, clock, signal);
      }
    }
  } finally {
    cancelKeepAlive?.();
  }
  if (!response.headersSent) throw stopping();
  response.end();
}

/** Resolves once there is room, the client has gone, or the signal aborts. */
export function drained(response: ServerResponse, clock: Clock, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const cancel = clock.after(STALL_LIMIT_MS, () => response.destroy());
    const done = (): void => {
      cancel();
      response.off('drain', done).off('close', done);
      signal?.removeEventListener('abort', done);
      resolve();
    };
    response.on('drain', done).on('close', done);
    signal?.addEventListener('abort', done);
  });
}
