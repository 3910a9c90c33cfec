import type { IncomingMessage } from 'node:http';
import { Refusal } from '#contracts';
import { cutShort } from './checks.js';

/** Of all the bodies that are arriving. It grows to twice a body's own limit, where that is more. */
const MAX_ARRIVING_BYTES = 256 * 1024 * 1024;
/** Many clients read no answer until they have sent it all, so this much excess is read and thrown away. */
const MAX_DISCARDED_BYTES = 64 * 1024 * 1024;
/** A buffer costs about this much besides its bytes, which matters when a body comes byte by byte. */
const CHUNK_OVERHEAD_BYTES = 128;
/** For the fields around a payload, such as a reason. */
const ENVELOPE_BYTES = 64 * 1024;
/** A character of two or four bytes takes six or twelve as JSON escapes. */
const ESCAPING_FACTOR = 3;

/** What a body carries, and how large that may be once it is decoded. */
export interface Cargo {
  name: string;
  maxBytes: number;
}

const bodyLimitFor = ({ maxBytes }: Cargo): number => ESCAPING_FACTOR * maxBytes + ENVELOPE_BYTES;

function tooLarge(size: string, cargo: Cargo): Refusal {
  const message =
    `The request body is ${size} bytes. The limit is ${cargo.maxBytes} bytes for ${cargo.name}, ` +
    `and ${bodyLimitFor(cargo)} bytes for the body with its escapes and spacing.`;
  return new Refusal('payload-too-large', message, { limit: cargo.maxBytes });
}

const tooBusy = (limit: number): Refusal =>
  new Refusal('unavailable', `The coordinator is receiving ${limit} bytes of bodies, which is its limit.`, {
    limit,
  });

/** Reads requests' bytes, within a limit for each and one for all together. */
export class BodyReader {
  private arrivingBytes = 0;

  constructor(private readonly maxArrivingBytes = MAX_ARRIVING_BYTES) {}

  read(request: IncomingMessage, cargo: Cargo): Promise<Buffer> {
    const limit = bodyLimitFor(cargo);
    const sharedLimit = Math.max(this.maxArrivingBytes, 2 * limit);
    const declared = Number(request.headers['content-length'] ?? 0);
    if (declared > limit + MAX_DISCARDED_BYTES) return Promise.reject(tooLarge(String(declared), cargo));
    if (request.destroyed) return Promise.reject(cutShort());

    return new Promise((resolve, reject) => {
      let chunks: Buffer[] | undefined = declared > limit ? undefined : [];
      let size = 0;
      let held = 0;
      const letGo = (): void => {
        this.arrivingBytes -= held;
        held = 0;
        chunks = undefined;
      };
      request.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > limit + MAX_DISCARDED_BYTES) reject(tooLarge(`over ${size}`, cargo));
        if (size > limit || this.arrivingBytes + chunk.length > sharedLimit) letGo();
        if (!chunks) return;
        chunks.push(chunk);
        held += chunk.length + CHUNK_OVERHEAD_BYTES;
        this.arrivingBytes += chunk.length + CHUNK_OVERHEAD_BYTES;
      });
      request.on('end', () => {
        if (chunks) resolve((chunks.length === 1 && chunks[0]) || Buffer.concat(chunks, size));
        else reject(size > limit ? tooLarge(String(size), cargo) : tooBusy(sharedLimit));
        letGo();
      });
      request.on('close', () => {
        if (!request.readableEnded) reject(cutShort());
        letGo();
      });
    });
  }
}
