import { LRUCache } from 'lru-cache';
import type { TraceReader } from './trace-reader.js';

const MAX_READERS = 16;
const MAX_BYTES = 128 * 1024 * 1024;

/** Readers that stand at the end of a page, so that the next page needn't read the log from its start. */
export class PausedReaders {
  private readonly readers = new LRUCache<string, TraceReader>({
    max: MAX_READERS,
    maxSize: MAX_BYTES,
    sizeCalculation: ({ bytes }) => Math.min(bytes, MAX_BYTES),
  });

  pause(namespace: string, run: string, seq: string, reader: TraceReader): void {
    this.readers.set(`${namespace}/${run}/${seq}`, reader);
  }

  async resume(namespace: string, run: string, seq: string): Promise<TraceReader | undefined> {
    const key = `${namespace}/${run}/${seq}`;
    const reader = this.readers.get(key);
    this.readers.delete(key);
    return (await reader?.holdsErased()) ? undefined : reader;
  }

  forget(namespace: string, run: string): void {
    for (const key of [...this.readers.keys()])
      if (key.startsWith(`${namespace}/${run}/`)) this.readers.delete(key);
  }
}
