import {
  CLOSING_SEQ,
  isClosedState,
  type Page,
  type StreamEvent,
  type PageQuery,
  type ProgressView,
  type RunSummary,
  type TracedEvent,
  type TraceReading,
  type TraceVerdict,
} from '#contracts';
import { type Event, eventView, eventViewWithHeldOut, type Lens, noSuchRun, UNVEILED } from '#engine';
import { verifyTrace } from '../archive/verify.js';
import { Places } from '#insight';
import type { Space } from '../commit/space.js';
import { TraceReader } from '../logs/trace-reader.js';
import { progressViews } from '../privacy/progress.js';
import { badCursor, MAX_PAGE_SIZE, pageSize } from './paging.js';
import { checkRunId } from './runs.js';

type Heard = Pick<TraceReader, 'places'> & { veil: Lens | undefined };

function viewsOf(events: Event[], { veil, places }: Heard, { heldOut }: TraceReading): TracedEvent[] {
  const viewOf = heldOut ? eventViewWithHeldOut : eventView;
  return events.map((event) => ({ ...viewOf(event, veil), ...places?.of(event) }) as TracedEvent);
}

/** A run's events and its agents' progress, as pages or as they come. */
export class Traces {
  constructor(private readonly space: Space) {}

  /** `after` is a `seq`. */
  async events(id: string, query: PageQuery = {}, reading: TraceReading = {}): Promise<Page<TracedEvent>> {
    const { items, next, reader } = await this.page(id, query);
    return { items: viewsOf(items, reader, reading), next };
  }

  verify(id: string, knownHead?: string): Promise<TraceVerdict> {
    return verifyTrace(this.space, checkRunId(id), knownHead);
  }

  /** Only for a reveal that has been recorded. */
  async unveiledEvents(id: string, query: PageQuery): Promise<Page<TracedEvent>> {
    const { items, next, reader } = await this.page(id, query);
    return { items: viewsOf(items, { places: reader.places, veil: UNVEILED }, {}), next };
  }

  /** Batches of events, until the run closes or the signal aborts. The first comes at once, even if it is empty. */
  async *followEvents(
    id: string,
    afterSeq: number,
    signal: AbortSignal,
    reading: TraceReading = {},
  ): AsyncGenerator<TracedEvent[]> {
    const watch = this.space.commons.changes.watch(this.space.name, checkRunId(id), {
      changes: ['events', 'state'],
      signal,
    });
    const reader = this.reader(id, afterSeq);
    try {
      while (!signal.aborted) {
        const events = await reader.next(MAX_PAGE_SIZE);
        if (!events) throw noSuchRun(id);
        yield viewsOf(events, reader, reading);
        if (reader.isDone) return;
        if (!reader.hasMore) await watch.next();
      }
    } finally {
      watch.close();
    }
  }

  /** Batches of progress, until the run closes or the signal aborts. The first comes at once, even if it is empty. */
  async *followProgress(id: string, afterSeq: number, signal: AbortSignal): AsyncGenerator<ProgressView[]> {
    for await (const batch of this.followWithMarkers(id, afterSeq, signal))
      yield batch.filter((item) => item.event === undefined);
  }

  /** As `followProgress`, and also tells where a task starts over, where reports are missing, and how the run closed. */
  async *followWithMarkers(id: string, afterSeq: number, signal: AbortSignal): AsyncGenerator<StreamEvent[]> {
    const { store, runLogs, commons, name } = this.space;
    const watch = commons.changes.watch(name, checkRunId(id), { changes: ['progress', 'state'], signal });
    try {
      for (let seen = afterSeq; !signal.aborted;) {
        const [summary] = await store.summaries([id]);
        if (summary === undefined) throw noSuchRun(id);
        const items = await store.readProgress(id, seen);
        const missed = (items[0]?.seq ?? 0) - seen - 1;
        const gap: StreamEvent[] = missed > 0 ? [{ event: 'gap', seq: seen + missed, missed }] : [];
        seen = items.at(-1)?.seq ?? seen;
        const views = await progressViews(items, () =>
          runLogs.execute(id, undefined, ({ log }) => log.sealing),
        );
        const { state } = JSON.parse(summary) as RunSummary;
        const closing: StreamEvent[] = isClosedState(state)
          ? [{ event: 'closed', seq: CLOSING_SEQ, state }]
          : [];
        yield [...gap, ...views, ...closing];
        if (closing.length > 0) return;
        await watch.next();
      }
    } finally {
      watch.close();
    }
  }

  private async page(id: string, query: PageQuery): Promise<Page<Event> & { reader: TraceReader }> {
    const { name, commons } = this.space;
    const { after = '0' } = query;
    if (!/^\d{1,9}$/.test(after)) throw badCursor(after);
    const reader = (await commons.pausedReaders.resume(name, id, after)) ?? this.reader(id, Number(after));
    const items = await reader.next(pageSize(query, MAX_PAGE_SIZE));
    if (!items) throw noSuchRun(id);
    const next = reader.hasMore ? String(items.at(-1)?.seq) : null;
    if (next !== null) commons.pausedReaders.pause(name, id, next, reader);
    return { items, next, reader };
  }

  private reader(id: string, afterSeq: number): TraceReader {
    const { store, commons } = this.space;
    return new TraceReader(store, checkRunId(id), afterSeq, commons.surroundings.keys, new Places(id));
  }
}
