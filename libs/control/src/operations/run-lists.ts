import {
  type BulkCancelRequest,
  isClosedState,
  OPEN_STATES,
  type Page,
  type PageQuery,
  parseDuration,
  type RunFilter,
  type RunSummary,
  type StaleRun,
} from '#contracts';
import { creationScore, INDEX, waitsOf } from '#engine';
import type { IndexEntry, RangeQuery } from '#store';
import type { Space } from '../commit/space.js';
import { cursorAt, entryAt, MAX_PAGE_SIZE, pageSize } from './paging.js';
import { locateWaits } from './waits.js';

/** A filter that few runs match gives a short page with a `next`, rather than one long search. */
const MAX_SCANNED_PER_PAGE = 10_000;
const WAITS_SHOWN = 10;

/** Finds runs, and acts on many at once. */
export class RunLists {
  constructor(private readonly space: Space) {}

  /** Newest first. */
  list(query: RunFilter & PageQuery = {}): Promise<Page<RunSummary>> {
    return this.search([query.state ? INDEX.inState(query.state) : INDEX.runs], 'descending', query);
  }

  /** The open runs, oldest first, with what each waits for. */
  async stale(query: RunFilter & PageQuery = {}): Promise<Page<StaleRun>> {
    const { items, next } = await this.searchOpen(query);
    const now = this.space.commons.surroundings.clock.now();
    const explain = async (summary: RunSummary): Promise<StaleRun> => {
      const waits = await this.space.loop.execute(summary.id, undefined, ({ log: { run } }) =>
        run ? waitsOf(run) : [],
      );
      const located = await locateWaits(this.space, summary.id, waits.slice(0, WAITS_SHOWN));
      return { ...summary, ageMs: now - Date.parse(summary.createdAt), waits: located };
    };
    return { items: await Promise.all(items.map(explain)), next };
  }

  /** Cancels up to 1,000 open runs that match, oldest first. A dry run only lists them. */
  async cancel(request: BulkCancelRequest, actor?: string): Promise<Page<RunSummary>> {
    const page = await this.searchOpen({ ...request, limit: MAX_PAGE_SIZE });
    if (request.dryRun) return page;
    const command = { type: 'cancel', reason: request.reason } as const;
    await Promise.all(
      page.items.map(({ id }) => this.space.loop.execute(id, command, () => undefined, actor)),
    );
    const after = await this.summaries(page.items.map(({ id }) => id));
    return { items: page.items.map((before, index) => after[index] ?? before), next: page.next };
  }

  private searchOpen(query: RunFilter & PageQuery): Promise<Page<RunSummary>> {
    const states = query.state ? [query.state].filter((state) => !isClosedState(state)) : OPEN_STATES;
    return this.search(states.map(INDEX.inState), 'ascending', query);
  }

  private async search(
    indexes: string[],
    order: RangeQuery['order'],
    query: RunFilter & PageQuery,
  ): Promise<Page<RunSummary>> {
    const size = pageSize(query);
    const ageMs = parseDuration(query.olderThan);
    const maxScore =
      ageMs === undefined ? undefined : creationScore(this.space.commons.surroundings.clock.now() - ageMs);
    const isFiltered = [query.workflow, query.agent, query.fairnessKey].some((part) => part !== undefined);
    const limit = isFiltered ? MAX_PAGE_SIZE : size + 1;
    const items: RunSummary[] = [];
    let after = entryAt(query.after);
    for (let scanned = 0; scanned < MAX_SCANNED_PER_PAGE; scanned += limit) {
      const entries = await this.merged(indexes, { order, limit, after, maxScore });
      const summaries = await this.summaries(entries.map(({ member }) => member));
      for (const [index, entry] of entries.entries()) {
        const summary = summaries[index];
        if (summary && matches(summary, query)) {
          if (items.length === size) return { items, next: after ? cursorAt(after) : null };
          items.push(summary);
        }
        after = entry;
      }
      if (entries.length < limit) return { items, next: null };
    }
    return { items, next: after ? cursorAt(after) : null };
  }

  /** A run that moves from one index to another between the readings is given once. */
  async merged(indexes: string[], query: RangeQuery): Promise<IndexEntry[]> {
    const ranges = await Promise.all(indexes.map((index) => this.space.store.range(index, query)));
    const entries = [...new Map(ranges.flat().map((entry) => [entry.member, entry])).values()];
    const direction = query.order === 'ascending' ? 1 : -1;
    return entries
      .sort((a, b) => direction * (a.score - b.score || (a.member < b.member ? -1 : 1)))
      .slice(0, query.limit);
  }

  async summaries(ids: string[]): Promise<(RunSummary | undefined)[]> {
    const texts = ids.length > 0 ? await this.space.store.summaries(ids) : [];
    return texts.map((text) => (text === undefined ? undefined : (JSON.parse(text) as RunSummary)));
  }
}

const matches = (summary: RunSummary, filter: RunFilter): boolean =>
  (['state', 'workflow', 'agent', 'fairnessKey'] as const).every(
    (key) => filter[key] === undefined || filter[key] === summary[key],
  );
