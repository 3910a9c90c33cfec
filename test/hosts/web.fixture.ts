import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { listenOnLoopback } from '../support/loopback.js';

export interface Heard {
  method: string;
  path: string;
  headers: Record<string, string>;
  body: any;
  /** Aborts if the caller hangs up before the answer has ended. */
  signal: AbortSignal;
}

export type Web = Awaited<ReturnType<typeof serve>>;

/** A server on a free loopback port, which notes each request. A body that fails breaks the connection. */
export async function serve(answer: (heard: Heard, request: Request) => Response | Promise<Response>) {
  const requests: Heard[] = [];
  const server = createServer((incoming, outgoing) => {
    const hungUp = new AbortController();
    outgoing.on('close', () => outgoing.writableEnded || hungUp.abort());
    const respond = async () => {
      const { method = '', url: path = '' } = incoming;
      const [headers, { signal }] = [incoming.headers as Record<string, string>, hungUp];
      const body = (await text(incoming)) || undefined;
      const heard = { method, path, headers, body: body && JSON.parse(body), signal };
      requests.push(heard);
      const response = await answer(heard, new Request(url + path, { method, headers, body, signal }));
      outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
      for await (const chunk of response.body ?? []) await new Promise((sent) => outgoing.write(chunk, sent));
      outgoing.end();
    };
    respond().catch(() => outgoing.destroy());
  });
  const url = await listenOnLoopback(server);
  return {
    url,
    requests,
    /** Those that carry this run's trace. */
    of: (run: { id: string }) => requests.filter(({ headers }) => headers.traceparent?.includes(run.id)),
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export function eventStream(events: Iterable<string> | AsyncIterable<string>): Response {
  async function* encoded() {
    for await (const event of events) yield Buffer.from(`${event}\n\n`);
  }
  return new Response(encoded(), { headers: { 'content-type': 'text/event-stream' } });
}

export const data = (value: unknown) => `data: ${JSON.stringify(value)}`;
