import { formatSSEEvent } from '@a2a-js/sdk';
import { A2A_ERROR_CODE, VersionNotSupportedError } from '@a2a-js/sdk/errors';
import { didYouMean, isObject, type Json, type JsonObject, quoted } from '#contracts';
import { invalid } from '../../http/checks.js';
import type { Edge } from '../../http/edge.js';
import { sendEvents } from '../../http/event-stream.js';
import { setRetryAfter } from '../../http/problems.js';
import { Deputy } from '../deputy.js';
import type { Exchange } from '../protocol-routes.js';
import { A2A_VERSION } from './card.js';
import { BadEnvelope, failureOf } from './errors.js';
import { METHODS, STREAMING_METHODS } from './methods.js';

const METHOD_NAMES = [...Object.keys(METHODS), ...Object.keys(STREAMING_METHODS)];

const isId = (id: Json | undefined): id is string | number => typeof id === 'string' || Number.isInteger(id);

/** A2A's JSON-RPC binding. */
export async function serveA2a(exchange: Exchange): Promise<void> {
  const deputy = new Deputy(exchange, 'a2a');
  const { raw } = exchange.reply.hijack();
  let id: Json = null;
  let method = 'unknown';
  const envelope = (content: object): object => ({ jsonrpc: '2.0', id, ...content });
  const answer = (content: object): void =>
    void raw.setHeader('content-type', 'application/json').end(JSON.stringify(envelope(content)));
  try {
    const body = await deputy.call.json();
    if (isObject(body) && isId(body.id)) ({ id } = body);
    const request = requestIn(deputy, body);
    ({ method } = request);
    const [unary, streaming] = [METHODS[method], STREAMING_METHODS[method]];
    if (unary) answer({ result: await unary(deputy, request.params) });
    if (streaming) {
      const signal = exchange.request.getDecorator<Edge>('edge').streams.take(raw);
      const batches = async function* (): AsyncGenerator<object[]> {
        for await (const result of streaming(deputy, request.params, signal)) yield [envelope({ result })];
      };
      await sendEvents(raw, batches(), exchange.clock, signal);
    }
    deputy.count(method, 'ok');
  } catch (thrown) {
    const { error, outcome, status = 200, retryAfterMs } = failureOf(deputy, thrown);
    deputy.count(method, outcome);
    if (raw.headersSent) raw.end(formatSSEEvent(envelope({ error })));
    else {
      raw.statusCode = status;
      setRetryAfter(raw, retryAfterMs);
      answer({ error });
    }
  }
}

function requestIn(deputy: Deputy, body: Json | undefined): { method: string; params: JsonObject } {
  if (!isObject(body) || body.jsonrpc !== '2.0' || typeof body.method !== 'string' || !isId(body.id ?? 0)) {
    const message =
      'The body must be one JSON-RPC 2.0 request: { "jsonrpc": "2.0", "id", "method", "params" }.';
    throw new BadEnvelope(A2A_ERROR_CODE.INVALID_REQUEST, message);
  }
  const { method, params = {} } = body;
  checkVersion(deputy.exchange);
  if (!METHOD_NAMES.includes(method)) {
    const message = `There is no method ${quoted(method)}.${didYouMean(method, METHOD_NAMES)}`;
    throw new BadEnvelope(A2A_ERROR_CODE.METHOD_NOT_FOUND, message);
  }
  if (!isObject(params)) throw invalid('params', 'params must be an object.');
  const { namespace } = deputy.caller;
  if (params.tenant && params.tenant !== namespace)
    throw invalid(
      'tenant',
      `This request is for the namespace ${namespace}. The header Muster-Namespace selects another, and tenant does not.`,
    );
  return { method, params };
}

/** A request that names no version is one of 0.3. A patch number plays no part. */
function checkVersion({ request }: Exchange): void {
  const given = request.headers['a2a-version'] ?? (request.query as Record<string, unknown>)['A2A-Version'];
  const version = typeof given === 'string' && given !== '' ? given : '0.3';
  if (version.split('.', 2).join('.') !== A2A_VERSION)
    throw new VersionNotSupportedError(
      `This request is of A2A ${quoted(version)}. Send the header "A2A-Version: ${A2A_VERSION}".`,
    );
}
