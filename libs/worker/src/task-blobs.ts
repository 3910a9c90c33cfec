import type { Readable } from 'node:stream';
import { type BlobAddress, type BlobRef, TaskError } from '#contracts';
import { type BlobRoute, type BlobSource, downloadBlob, uploadBlob } from './blob-transfer.js';

/** Files, which travel beside the bus as streams. A cancel ends a transfer. */
export interface TaskBlobs {
  read(blob: Pick<BlobRef, '$blob'>): Promise<Readable>;
  /** Gives a reference to put in the output. The blob is kept for as long as the run. */
  write(source: BlobSource): Promise<BlobRef>;
  /** For another program to do the same over HTTP, while this attempt lasts. */
  address(): Promise<BlobAddress>;
}

const failure: BlobRoute['failure'] = (code, message, status = 500) =>
  new TaskError(message, { code: `blob-${code}`, retryable: status >= 500 || status === 429 });

export function taskBlobs(askForAddress: () => Promise<BlobAddress>, signal: AbortSignal): TaskBlobs {
  let known: Promise<BlobAddress> | undefined;
  const address = (): Promise<BlobAddress> => (known ??= askForAddress());
  const route = async (): Promise<BlobRoute> => {
    const { url, token } = await address();
    return { url, headers: { Authorization: `Bearer ${token}` }, signal, failure };
  };
  return {
    address,
    read: async (blob) => downloadBlob(await route(), blob),
    write: async (source) => uploadBlob(await route(), source),
  };
}
