import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { listenOnLoopback } from '../support/loopback.js';
import validation from '@learninglocker/xapi-validation';

const validate: (statement: unknown) => unknown[] = (validation as any).default ?? validation;

/** What the independent validator has against these statements, as they go over the wire. */
export const objectionsTo = (statements: unknown[]) =>
  JSON.parse(JSON.stringify(statements)).flatMap((statement: unknown) => validate(statement));

export type Receivers = Awaited<ReturnType<typeof startReceivers>>;

/** An OTLP collector that takes JSON, and a record store that refuses a batch with an id that it has. */
export async function startReceivers() {
  const spans: any[] = [];
  const statements = new Map<string, any>();
  const state = { isDown: false, refusals: 0 };

  function store(body: any[], headers: IncomingHttpHeaders): number {
    if (headers.authorization !== `Basic ${btoa('key:secret')}`) return 401;
    if (headers['x-experience-api-version'] !== '1.0.3' || objectionsTo(body).length > 0) return 400;
    if (body.some(({ id }) => statements.has(id))) return 409;
    for (const statement of body) statements.set(statement.id, statement);
    return 200;
  }

  function collect({ resourceSpans }: any): number {
    for (const span of resourceSpans.flatMap((one: any) =>
      one.scopeSpans.flatMap((scope: any) => scope.spans),
    )) {
      const pairs = span.attributes.map(({ key, value }: any) => [key, Object.values(value)[0]]);
      spans.push({ ...span, attributes: Object.fromEntries(pairs) });
    }
    return 200;
  }

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const body = JSON.parse(await text(request));
    const take = { '/v1/traces': collect, '/xapi/statements': store }[request.url!];
    if (state.isDown) state.refusals += 1;
    response.writeHead(state.isDown ? 500 : (take?.(body, request.headers) ?? 404)).end('{}');
  }

  const server = createServer((request, response) => void answer(request, response));
  const origin = await listenOnLoopback(server);
  return {
    url: origin,
    spans,
    statements,
    state,
    spansOf: (traceId: string) => spans.filter((span) => span.traceId === traceId),
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
