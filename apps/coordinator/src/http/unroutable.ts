import { type IncomingMessage, maxHeaderSize } from 'node:http';
import type { Duplex } from 'node:stream';
import { quoted, Refusal } from '#contracts';
import { MAX_SEGMENT_LENGTH } from '#service';
import { noSuchRoute, pathOf, PROBLEM_TYPE, problemOf } from './problems.js';

const CLIENT_ERRORS: Partial<Record<string, [status: number, detail: string]>> = {
  HPE_HEADER_OVERFLOW: [431, `The URL and headers are over the limit of ${maxHeaderSize} bytes.`],
  ERR_HTTP_REQUEST_TIMEOUT: [408, 'The request took too long to arrive.'],
};

/** Finds what the router would refuse in words of its own, before any hook or filter could. */
export function checkUrl({ method = '', url = '' }: IncomingMessage): Refusal | undefined {
  if (url.length <= MAX_SEGMENT_LENGTH && !url.includes('%')) return undefined;
  try {
    decodeURIComponent(url);
  } catch {
    return new Refusal('invalid-request', `The URL ${quoted(url)} is not percent-encoded UTF-8.`);
  }
  const isTooLong = (segment: string): boolean => segment.length > MAX_SEGMENT_LENGTH;
  return pathOf(url).split('/').some(isTooLong) ? noSuchRoute(method, url) : undefined;
}

/** Answers bytes that never became a request. */
export function refuseClient({ code = '' }: NodeJS.ErrnoException, socket: Duplex): void {
  if (socket.writable && code !== 'ECONNRESET') {
    const [status, detail] = CLIENT_ERRORS[code] ?? [400, 'The request is not valid HTTP.'];
    const problem = problemOf(new Refusal('invalid-request', detail), status);
    const body = JSON.stringify(problem);
    const head = [
      `HTTP/1.1 ${status} ${problem.title}`,
      `content-type: ${PROBLEM_TYPE}`,
      `content-length: ${Buffer.byteLength(body)}`,
      'connection: close',
    ];
    socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
  }
  socket.destroy();
}
