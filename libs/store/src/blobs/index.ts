import { resolve } from 'node:path';
import type { BlobStore } from './blob-store.js';
import { DiskBlobs } from './disk-blobs.js';
import { MarkedBlobs } from './marked-blobs.js';

export type { BlobStore } from './blob-store.js';
export { MemoryBlobs } from './memory-blobs.js';

/** Takes a folder, or an `s3://` URL. The S3 library is loaded only for the second. */
export async function openBlobStore(place: string): Promise<BlobStore> {
  if (!place.startsWith('s3://')) return new MarkedBlobs(new DiskBlobs(resolve(place)));
  const { S3Blobs } = await import('./s3-blobs.js');
  return new MarkedBlobs(new S3Blobs(new URL(place)));
}
