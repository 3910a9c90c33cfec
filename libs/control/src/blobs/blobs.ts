import { Readable } from 'node:stream';
import { randomHex } from '#clock';
import { BLOB_ID, type BlobAddress, type BlobRef, messageOf, Refusal } from '#contracts';
import {
  type Address,
  attemptId,
  BLOB_PREFIX,
  blobName,
  type BlobRecord,
  blobTicketOf,
  type Command,
  INDEX,
  noSuchBlob,
  opensBlobs,
  unknownAttempt,
} from '#engine';
import type { BlobStore } from '#store';
import type { Space } from '../commit/space.js';
import type { Spaces } from '../commit/spaces.js';
import { type Content, Sealer, unseal } from './blob-streams.js';

export interface OpenBlob extends Content {
  bytes: AsyncIterable<Uint8Array>;
}

export const keyOfBlob = (namespace: string, log: string): string =>
  `${namespace}/${log.slice(BLOB_PREFIX.length)}`;

const logOf = (id: string): string => BLOB_PREFIX + blobName(id);

/** One namespace's files. None is ever held whole in memory. */
export class Blobs {
  constructor(
    private readonly space: Space,
    private readonly spaces: Spaces,
  ) {}

  /** @param run Holds the blob from the start. */
  async write(file: Iterable<Uint8Array> | AsyncIterable<Uint8Array>, run?: string): Promise<BlobRef> {
    const { name, commons } = this.space;
    const { random, limits, observer } = commons.surroundings;
    const id = randomHex(random, 48);
    const log = logOf(id);
    const key = keyOfBlob(name, log);
    await this.makeRoom();
    await this.tell(log, { type: 'begin-blob', run });
    const sealer = new Sealer(id, limits.maxBlobBytes);
    try {
      await this.usingStore((blobs) =>
        blobs.put(key, Readable.from(sealer.seal(file), { objectMode: false })),
      );
      const content = sealer.finish();
      await this.tell(log, { type: 'finish-blob', ...content });
      observer.blobMoved?.(name, 'written', content.size);
      return { $blob: id, ...content };
    } catch (error) {
      // Both, as the record may have expired during the upload. If they fail, the sweep is left to do it.
      await Promise.allSettled([this.tell(log, { type: 'abandon-blob' }), commons.blobs.delete(key)]);
      throw error;
    }
  }

  /** The caller must begin to iterate over `bytes`, which releases the file when it ends or is left. */
  async read(id: string): Promise<OpenBlob> {
    const { name, commons } = this.space;
    const content = await this.describe(id);
    const stored = await this.usingStore((blobs) => blobs.get(keyOfBlob(name, logOf(id))));
    if (!stored) {
      const advice = 'With several coordinators, MUSTER_BLOB_STORE must be a folder that they share, or S3.';
      throw new Refusal('unreadable', `The blob is on record, and the blob store doesn't have it. ${advice}`);
    }
    commons.surroundings.observer.blobMoved?.(name, 'read', content.size);
    return { ...content, bytes: unseal(id, content, stored) };
  }

  async describe(id: string): Promise<Content> {
    const content =
      BLOB_ID.test(id) &&
      (await this.space.loop.execute(logOf(id), undefined, ({ log }) => {
        const blob = log.state as BlobRecord;
        return !blob.isDiscarded && blob.content;
      }));
    if (!content) throw noSuchBlob();
    return content;
  }

  admits({ run, seq }: Address, ticket: string): Promise<boolean> {
    return this.space.loop.execute(run, undefined, ({ log }) => opensBlobs(log.run, seq, ticket));
  }

  private async makeRoom(): Promise<void> {
    const { name, store, commons } = this.space;
    const { maxBlobs: limit } = commons.surroundings.limits;
    if (!this.spaces.exists(name)) await this.spaces.create(name);
    if ((await store.count(INDEX.blobs)) >= limit)
      throw new Refusal('ceiling-reached', `The namespace ${name} is at its limit of ${limit} blobs.`, {
        limit,
      });
  }

  private async tell(log: string, command: Command): Promise<void> {
    const refusal = await this.space.loop.execute(log, command, (settled) => settled.refusal);
    if (refusal) throw refusal;
  }

  private async usingStore<Value>(work: (blobs: BlobStore) => Promise<Value>): Promise<Value> {
    const { blobs, surroundings } = this.space.commons;
    try {
      return await work(blobs);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      surroundings.logger.error({ reason: messageOf(error) }, 'The blob store failed.');
      const { code, name } = error as NodeJS.ErrnoException;
      throw new Refusal(
        'unavailable',
        `The blob store failed with ${code ?? name}. The coordinator's log says more.`,
      );
    }
  }
}

export async function blobAddressOf({ loop, commons }: Space, address: Address): Promise<BlobAddress> {
  const token = await loop.execute(address.run, undefined, ({ log: { run } }) => {
    const attempt = run?.attempts.get(address.seq);
    return run && attempt && blobTicketOf(run, attempt);
  });
  if (!token) throw unknownAttempt();
  return { url: `${commons.internalUrl()}/v1/attempts/${attemptId(address)}/blobs`, token };
}
