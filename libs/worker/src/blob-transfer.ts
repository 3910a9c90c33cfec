import * as http from 'node:http';
import * as https from 'node:https';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { BLOB_ID, type BlobRef, isObject, messageOf } from '#contracts';

export type BlobSource = string | Uint8Array | AsyncIterable<string | Uint8Array>;

/** A coordinator's route for blobs, and how its caller words a failure. */
export interface BlobRoute {
  url: string;
  headers: Record<string, string>;
  signal: AbortSignal | undefined;
  /** `status` is absent if no answer came. */
  failure: (code: string, message: string, status?: number) => Error;
}

const IDLE_LIMIT_MS = 60_000;

export async function uploadBlob(route: BlobRoute, source: BlobSource): Promise<BlobRef> {
  const body = Readable.from(typeof source === 'string' || source instanceof Uint8Array ? [source] : source, {
    objectMode: false,
  });
  try {
    return (await json(await exchange(route, route.url, body))) as BlobRef;
  } finally {
    body.destroy();
  }
}

/** The stream fails if the file is cut short or damaged. */
export async function downloadBlob(route: BlobRoute, blob: Pick<BlobRef, '$blob'>): Promise<Readable> {
  const id: unknown = isObject(blob) && blob.$blob;
  if (typeof id !== 'string' || !BLOB_ID.test(id))
    throw route.failure(
      'invalid-request',
      'A blob is read by its reference, { $blob, sha256, size }, and this is none.',
      400,
    );
  return exchange(route, `${route.url}/${id}`);
}

/** With `node:http`, since `fetch` keeps a streamed body in memory in case of a redirect. */
async function exchange(
  { headers, signal, failure }: BlobRoute,
  url: string,
  body?: Readable,
): Promise<http.IncomingMessage> {
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    const options = { method: body ? 'POST' : 'GET', headers, signal, timeout: IDLE_LIMIT_MS, agent: false };
    const request = (url.startsWith('https:') ? https : http).request(url, options, resolve);
    request.on('timeout', () => request.destroy(new Error('nothing has moved for a minute')));
    request.on('error', (error) =>
      reject(
        signal?.aborted
          ? (signal.reason as Error)
          : failure(
              'unreachable',
              `Can't move the blob to or from ${new URL(url).origin}: ${messageOf(error)}.`,
            ),
      ),
    );
    // The source's own error is the caller's to see.
    body?.on('error', (error) => {
      reject(error);
      request.destroy();
    });
    if (body) body.pipe(request);
    else request.end();
  });
  const { statusCode: status = 0 } = response;
  if (status < 300) return response;
  const problem: unknown = await json(response).catch(() => undefined);
  response.socket.destroy();
  throw isObject(problem) && typeof problem.code === 'string' && typeof problem.detail === 'string'
    ? failure(problem.code, problem.detail, status)
    : failure(
        'bad-answer',
        `The answer from ${new URL(url).origin} has the status ${status}, and is not a coordinator's.`,
        status,
      );
}
