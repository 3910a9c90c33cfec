import { addAbortSignal } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { type BlobRef, messageOf, Refusal } from '#contracts';
import { type Blobs, blobTooLarge } from '#control';
import { cutShort } from './checks.js';
import type { Edge } from './edge.js';

const IDLE_LIMIT_MS = 60_000;

/** Takes a place among the transfers, and ends one that stalls or outlasts the service. */
function begin(request: FastifyRequest, reply: FastifyReply): Edge {
  const edge = request.getDecorator<Edge>('edge');
  const signal = edge.transfers.take(reply.raw);
  reply.raw.setTimeout(IDLE_LIMIT_MS, () => reply.raw.destroy());
  addAbortSignal(signal, reply.raw);
  return edge;
}

export async function receiveBlob(
  blobs: Blobs,
  request: FastifyRequest,
  reply: FastifyReply,
  run?: string,
): Promise<BlobRef> {
  const { raw } = request;
  try {
    const { maxBlobBytes } = begin(request, reply).options.limits;
    if (Number(raw.headers['content-length']) > maxBlobBytes) throw blobTooLarge(maxBlobBytes);
    return await blobs.write(bodyOf(request), run);
  } catch (error) {
    // Many clients read no answer until they have sent it all.
    raw.resume();
    throw error;
  }
}

async function* bodyOf({ raw }: FastifyRequest): AsyncIterable<Uint8Array> {
  try {
    yield* raw.iterator({ destroyOnReturn: false }) as AsyncIterable<Uint8Array>;
  } catch (error) {
    if (!raw.destroyed) throw error;
    throw cutShort();
  }
}

/** Always as an attachment of no type, so that no browser shows an agent's file as a page of Muster's. */
export async function sendBlob(
  blobs: Blobs,
  id: string,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<void> {
  const { logger } = begin(request, reply).options;
  const blob =
    request.method === 'HEAD' ? { ...(await blobs.describe(id)), bytes: [] } : await blobs.read(id);
  const response = reply.hijack().raw.writeHead(200, {
    'content-type': 'application/octet-stream',
    'content-length': blob.size,
    'content-disposition': 'attachment',
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
    etag: `"${blob.sha256}"`,
  });
  await pipeline(blob.bytes, response).catch((error: unknown) => {
    if (error instanceof Refusal) logger.error({ sha256: blob.sha256 }, messageOf(error));
  });
}
