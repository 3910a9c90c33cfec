import { Readable } from 'node:stream';
import type { BlobStore } from './blob-store.js';

export class MemoryBlobs implements BlobStore {
  readonly files = new Map<string, Buffer[]>();

  async put(key: string, bytes: Readable): Promise<void> {
    this.files.set(key, (await bytes.toArray()) as Buffer[]);
  }

  get(key: string): Promise<Readable | undefined> {
    const chunks = this.files.get(key);
    return Promise.resolve(chunks && Readable.from(chunks));
  }

  delete(key: string): Promise<void> {
    this.files.delete(key);
    return Promise.resolve();
  }
}
