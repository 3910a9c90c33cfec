import { LRUCache } from 'lru-cache';
import {
  type EventView,
  isClosedState,
  type Page,
  type PageQuery,
  type ProgressView,
  type RunSummary,
  type TraceReading,
} from '#contracts';
import { eventView, eventViewWithHeldOut, noSuchRun } from '#engine';
import type { Space } from '../commit/space.js';
import { TraceReader } from '../logs/trace-reader.js';
import { badCursor, MAX_PAGE_SIZE, pageSize } from './paging.js';
import { checkRunId } from './runs.js';

/** Readers that stand at the end of a page, so that the next page needn't read the log from its start. */
export class PausedReaders extends LRUCache<string, TraceReader> {
  constructor() {
    const maxSize = 128 * 1024 * 1024;
    super({ max: 16, maxSize, sizeCalculation: ({ bytes }) => Math.min(bytes, maxSize) });
  }
}

const viewFor = ({ heldOut }: TraceReading) => (heldOut ? eventViewWithHeldOut : eventView);

/** A run's events and its agents' progress, as pages or as they come. */
export class Traces {
  constructor(
    private readonly space: Space,
    private readonly paused: PausedReaders,
  ) {}

  /** `after` is a `seq`. */
  async events(id: string, query: PageQuery = {}, reading: TraceReading = {}): Promise<Page<EventView>> {
    const { after = '0' } = query;
    if (!/^\d{1,9}$/.test(after)) throw badCursor(after);
    const keyAt = (seq: string): string => `${this.space.name}/${id}/${seq}`;
    const reader =
      this.paused.get(keyAt(after)) ?? new TraceReader(this.space.store, checkRunId(id), Number(after));
    this.paused.delete(keyAt(after));
    const events = await reader.next(pageSize(query, MAX_PAGE_SIZE));
    if (!events) throw noSuchRun(id);
    const next = reader.hasMore ? String(events.at(-1)?.seq) : null;
    if (next !== null) this.paused.set(keyAt(next), reader);
    return { items: events.map(viewFor(reading)), next };
  }

  /** Batches of events, until the run closes or the signal aborts. The first comes at once, even if it is empty. */
  async *followEvents(
    id: string,
    afterSeq: number,
    signal: AbortSignal,
    reading: TraceReading = {},
  ): AsyncGenerator<EventView[]> {
    const watch = this.space.commons.changes.watch(this.space.name, checkRunId(id), {
      changes: ['events', 'state'],
      signal,
    });
    const reader = new TraceReader(this.space.store, id, afterSeq);
    try {
      while (!signal.aborted) {
        const events = await reader.next(MAX_PAGE_SIZE);
        if (!events) throw noSuchRun(id);
        yield events.map(viewFor(reading));
        if (reader.isDone) return;
        if (!reader.hasMore) await watch.next();
      }
    } finally {
      watch.close();
    }
  }

  /** Batches of progress, until the run closes or the signal aborts. The first comes at once, even if it is empty. */
  async *followProgress(id: string, afterSeq: number, signal: AbortSignal): AsyncGenerator<ProgressView[]> {
    const { store, commons, name } = this.space;
    const watch = commons.changes.watch(name, checkRunId(id), { changes: ['progress', 'state'], signal });
    try {
      for (let seen = afterSeq; !signal.aborted;) {
        const [summary] = await store.summaries([id]);
        if (summary === undefined) throw noSuchRun(id);
        const items = await store.readProgress(id, seen);
        seen = items.at(-1)?.seq ?? seen;
        yield items.map(({ seq, item }) => ({ seq, ...(JSON.parse(item) as Omit<ProgressView, 'seq'>) }));
        if (isClosedState((JSON.parse(summary) as RunSummary).state)) return;
        await watch.next();
      }
    } finally {
      watch.close();
    }
  }
}
