import { createWriteStream } from 'node:fs';
import { mkdir, open, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { BlobStore } from './blob-store.js';

export class DiskBlobs implements BlobStore {
  constructor(private readonly folder: string) {}

  async put(key: string, bytes: Readable): Promise<void> {
    const file = join(this.folder, key);
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await pipeline(bytes, createWriteStream(file, { mode: 0o600, flush: true }));
    // A new file survives a power cut only once its folder has been synced too.
    const folder = await open(dirname(file));
    await folder.sync().finally(() => folder.close());
  }

  async get(key: string): Promise<Readable | undefined> {
    try {
      return (await open(join(this.folder, key))).createReadStream();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  }

  delete(key: string): Promise<void> {
    return rm(join(this.folder, key), { force: true });
  }
}
