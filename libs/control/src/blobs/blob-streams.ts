import { createCipheriv, createHash, createHmac } from 'node:crypto';
import { type BlobRef, Refusal } from '#contracts';

type Chunks = AsyncIterable<Uint8Array>;
export type Content = Omit<BlobRef, '$blob'>;

/**
 * The key follows from the blob's id, which only payloads hold. So erasing a run leaves its files unreadable,
 * in backups of the blob store too. Each key serves one file, and in this mode a cipher also deciphers.
 */
const cipherOf = (id: string) =>
  createCipheriv('aes-256-ctr', createHmac('sha256', id).update('muster blob').digest(), Buffer.alloc(16));

export const blobTooLarge = (limit: number): Refusal =>
  new Refusal('payload-too-large', `The blob is over the limit of ${limit} bytes.`, { limit });

/** Encrypts a file as it passes, and measures it. */
export class Sealer {
  private readonly hash = createHash('sha256');
  private size = 0;

  constructor(
    private readonly id: string,
    private readonly maxBytes: number,
  ) {}

  async *seal(file: Iterable<Uint8Array> | Chunks): Chunks {
    const cipher = cipherOf(this.id);
    for await (const chunk of file) {
      this.size += chunk.length;
      if (this.size > this.maxBytes) throw blobTooLarge(this.maxBytes);
      this.hash.update(chunk);
      yield cipher.update(chunk);
    }
  }

  finish(): Content {
    return { sha256: this.hash.digest('hex'), size: this.size };
  }
}

/** The last chunk is held back until the hash is known, so that no reader gets the whole of a damaged file. */
export async function* unseal(id: string, { sha256, size }: Content, stored: Chunks): Chunks {
  const [cipher, hash] = [cipherOf(id), createHash('sha256')];
  let last: Buffer | undefined;
  let bytesLeft = size;
  for await (const chunk of stored) {
    if (bytesLeft === 0) break;
    if (last) yield last;
    last = cipher.update(chunk.subarray(0, bytesLeft));
    bytesLeft -= last.length;
    hash.update(last);
  }
  if (hash.digest('hex') !== sha256)
    throw new Refusal('unreadable', "The blob's stored bytes do not match its hash.");
  if (last) yield last;
}
