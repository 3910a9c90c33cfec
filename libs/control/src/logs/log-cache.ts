import { LRUCache } from 'lru-cache';
import type { LoadedLog } from './loaded-log.js';

/** What a log takes in memory, roughly. Its payloads are held as text and as values. */
const HEAP_BYTES = { perLog: 3000, perEvent: 250, perStoredByte: 2.5 };

const heapBytesOf = ({ events, bytes }: LoadedLog): number =>
  Math.ceil(HEAP_BYTES.perLog + events * HEAP_BYTES.perEvent + bytes * HEAP_BYTES.perStoredByte);

/** A closed run is mostly read once more, by whoever waits for it, and must not push out the open ones. */
const CLOSED_SHARE = 1 / 16;

/** The logs that a coordinator keeps in memory, for all namespaces. Any of them may be behind the store. */
export class LogCache {
  private readonly open: LRUCache<string, LoadedLog>;
  private readonly closed: LRUCache<string, LoadedLog>;

  constructor(maxBytes: number) {
    this.open = new LRUCache({ maxSize: Math.max(2, maxBytes) });
    this.closed = new LRUCache({ maxSize: Math.max(2, Math.floor(maxBytes * CLOSED_SHARE)) });
  }

  get(namespace: string, id: string): LoadedLog | undefined {
    const key = keyOf(namespace, id);
    return this.open.get(key) ?? this.closed.get(key);
  }

  set(namespace: string, log: LoadedLog): void {
    // The cache notes a new size only for a new entry.
    this.delete(namespace, log.id);
    if (log.length === 0) return;
    const cache = log.run?.closed ? this.closed : this.open;
    // Even the largest log is kept, or it would be read again for each of its commands.
    const size = Math.min(heapBytesOf(log), Math.floor(cache.maxSize / 2));
    cache.set(keyOf(namespace, log.id), log, { size });
  }

  delete(namespace: string, id: string): void {
    const key = keyOf(namespace, id);
    if (!this.open.delete(key)) this.closed.delete(key);
  }
}

const keyOf = (namespace: string, id: string): string => `${namespace}/${id}`;
