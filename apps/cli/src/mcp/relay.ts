import {
  isJSONRPCErrorResponse,
  isJSONRPCRequest,
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { isObject, messageOf, orRefusal, parseJson } from '#contracts';
import type { Whereabouts } from '../connect.js';
import { stderr } from '../output/terminal.js';

/** JSON-RPC's code for an error that the server defines. */
const SERVER_ERROR = -32000;
/** Well above what a coordinator takes by default, so that it is the one to refuse, and the relay goes on. */
const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

/**
 * Passes MCP between stdio and a coordinator, until the input ends. It knows no tool and no revision,
 * so stdio has exactly what HTTP has.
 */
export async function relay({ url, token, namespace }: Whereabouts): Promise<void> {
  const headers = { authorization: `Bearer ${token}`, ...(namespace && { 'muster-namespace': namespace }) };
  const endpoint = new URL(`${url.replace(/\/$/, '')}/mcp`);
  const fleet = new StreamableHTTPClientTransport(endpoint, { requestInit: { headers } });
  const client = new StdioServerTransport(process.stdin, process.stdout, {
    maxBufferSize: MAX_MESSAGE_BYTES,
  });
  const unanswered = new Map<RequestId | undefined, { method: string; leaving: AbortController }>();
  const warn = (error: unknown): void => stderr.line(messageOf(error));

  function pass(message: JSONRPCMessage): void {
    if (!('method' in message)) {
      const request = unanswered.get(message.id);
      if (!request) return;
      unanswered.delete(message.id);
      const version =
        'result' in message && request.method === 'initialize' && message.result.protocolVersion;
      if (typeof version === 'string') fleet.setProtocolVersion(version);
    }
    client.send(message).catch(warn);
  }

  function ask(request: JSONRPCRequest): void {
    const leaving = new AbortController();
    const fail = (error: unknown): void =>
      pass({ jsonrpc: '2.0', id: request.id, error: errorFor(error, endpoint) });
    unanswered.set(request.id, { method: request.method, leaving });
    const onRequestStreamEnd = (): void => fail(new Error('the connection ended before the answer.'));
    fleet.send(request, { requestSignal: leaving.signal, onRequestStreamEnd }).catch(fail);
  }

  /** Over HTTP, a request is canceled by leaving it. */
  function leave(id: RequestId | undefined): void {
    unanswered.get(id)?.leaving.abort();
    unanswered.delete(id);
  }

  fleet.onmessage = pass;
  client.onerror = warn;
  // The coordinator keeps no session, so it has no use for any other message.
  client.onmessage = (message) => {
    if (isJSONRPCRequest(message)) ask(message);
    else if ('method' in message && message.method === 'notifications/cancelled')
      leave(message.params?.requestId as RequestId | undefined);
  };
  const ended = new Promise<void>((resolve) => (client.onclose = resolve));
  await fleet.start();
  await client.start();
  await ended;
  unanswered.clear();
  await fleet.close();
}

/** The coordinator's own words, where it gave any. */
function errorFor(error: unknown, { origin }: URL): JSONRPCErrorResponse['error'] {
  const text = error instanceof SdkHttpError ? error.data.text : undefined;
  const body = typeof text === 'string' ? orRefusal(() => parseJson(text, 'The answer')) : undefined;
  if (isJSONRPCErrorResponse(body)) return body.error;
  if (isObject(body) && typeof body.detail === 'string')
    return { code: SERVER_ERROR, message: body.detail, data: { code: body.code } };
  const cause = messageOf((error instanceof Error && error.cause) || error);
  return { code: SERVER_ERROR, message: `Muster at ${origin} did not answer: ${cause}` };
}
