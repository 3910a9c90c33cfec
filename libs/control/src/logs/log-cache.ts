import { LRUCache } from 'lru-cache';
import type { LoadedLog } from './loaded-log.js';

/** What a log takes in memory, roughly. Its payloads are held as text and as values. */
const HEAP_BYTES = { perLog: 3000, perEvent: 250, perStoredByte: 2.5 };

const heapBytesOf = ({ events, bytes }: LoadedLog): number =>
  Math.ceil(HEAP_BYTES.perLog + events * HEAP_BYTES.perEvent + bytes * HEAP_BYTES.perStoredByte);

/** Resting runs get this much, so that however many there are, they neither push out the busy ones nor fill the heap. */
const RESTING_SHARE = 1 / 16;
const CHEAP_TO_READ_BYTES = 16 * 1024;

/** Closed, or with no task in flight, as when it waits for a timer or a person, and cheap to read again. */
const isResting = ({ run, bytes }: LoadedLog): boolean =>
  run !== undefined && (run.closed !== undefined || (run.tasksInFlight === 0 && bytes < CHEAP_TO_READ_BYTES));

/** The logs that a coordinator keeps in memory, for all namespaces. Any of them may be behind the store. */
export class LogCache {
  private readonly busy: LRUCache<string, LoadedLog>;
  private readonly resting: LRUCache<string, LoadedLog>;

  constructor(maxBytes: number) {
    this.busy = new LRUCache({ maxSize: Math.max(2, maxBytes) });
    this.resting = new LRUCache({ maxSize: Math.max(2, Math.floor(maxBytes * RESTING_SHARE)) });
  }

  get(namespace: string, id: string): LoadedLog | undefined {
    const key = keyOf(namespace, id);
    return this.busy.get(key) ?? this.resting.get(key);
  }

  set(namespace: string, log: LoadedLog): void {
    // The cache notes a new size only for a new entry.
    const key = keyOf(namespace, log.id);
    this.remove(key);
    if (log.length === 0 || log.sealing.holdsErased) return;
    const cache = isResting(log) ? this.resting : this.busy;
    // Even the largest log is kept, or it would be read again for each of its commands.
    const size = Math.min(heapBytesOf(log), Math.floor(cache.maxSize / 2));
    cache.set(key, log, { size });
  }

  delete(namespace: string, id: string): void {
    this.remove(keyOf(namespace, id));
  }

  private remove(key: string): void {
    if (!this.busy.delete(key)) this.resting.delete(key);
  }
}

const keyOf = (namespace: string, id: string): string => `${namespace}/${id}`;
