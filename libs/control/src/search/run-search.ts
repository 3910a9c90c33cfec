import {
  CLOSED_STATES,
  isClosedState,
  OPEN_STATES,
  type Page,
  type PageQuery,
  quoted,
  Refusal,
  type RunQuery,
  type RunSummary,
} from '#contracts';
import { creationScore, INDEX } from '#engine';
import type { Facets, IndexEntry, ScoreRange } from '#store';
import { storedTrace, unfold } from '../archive/stored-trace.js';
import type { Space } from '../commit/space.js';
import { cursorAt, entryAt, MAX_PAGE_SIZE, pageSize } from '../operations/paging.js';
import { RunLists } from '../operations/run-lists.js';
import { agentsOf, passagesOf, wordsIn, wordsOf } from './passages.js';

/** What one page may cost in Redis. Past any of these it is short, and has a `next`. */
const MAX_SCANNED = { summaries: 10_000, traces: 200, characters: 32 * 1024 * 1024 };

type Filter = Facets & ScoreRange & { isClosedOnly: boolean };

interface Hit extends IndexEntry {
  run: RunSummary;
}

const newestFirst = (a: IndexEntry, b: IndexEntry): number =>
  b.score - a.score || Number(a.member < b.member) - Number(a.member > b.member);

export function wordsAskedIn(text: string): string[] {
  const words = wordsIn(text);
  if (words.length > 0) return words;
  throw new Refusal('invalid-request', `text: ${quoted(text)} has no word to search for.`);
}

export const facetsOf = ({ workflow, agent, state, error, labels, text }: RunQuery): Facets => ({
  workflow,
  state,
  error,
  labels,
  agents: agent === undefined ? [] : [agent],
  words: text === undefined ? [] : wordsAskedIn(text),
});

/**
 * Finds runs, newest first. The archive answers from its index, and the runs that it doesn't have yet are scanned
 * in Redis. With no archive, that is all of them: the answers are the same, and come a short page at a time.
 */
export class RunSearch {
  constructor(private readonly space: Space) {}

  /** A page can be empty and still have a `next`. */
  page(query: RunQuery & PageQuery = {}): Promise<Page<RunSummary>> {
    return this.search(query, false);
  }

  /** Every closed run that matches. */
  async *closed(query: RunQuery = {}): AsyncGenerator<RunSummary> {
    for (let after: string | undefined; ;) {
      const { items, next } = await this.search({ ...query, after }, true);
      yield* items;
      if (next === null) return;
      after = next;
    }
  }

  /** As `page`, without the runs that are open. */
  closedPage(query: RunQuery & PageQuery): Promise<Page<RunSummary>> {
    return this.search(query, true);
  }

  private async search(query: RunQuery & PageQuery, isClosedOnly: boolean): Promise<Page<RunSummary>> {
    const { since, until } = query;
    const size = pageSize(query);
    const filter: Filter = {
      ...facetsOf(query),
      isClosedOnly,
      minScore: since === undefined ? 0 : scoreAt(since),
      maxScore: (until === undefined ? Number.MAX_SAFE_INTEGER : scoreAt(until)) - 1,
      after: entryAt(query.after),
    };
    // In the order in which a run moves, so that one which moves meanwhile is met twice rather than never.
    const { hits: scanned, stoppedAt } = await this.scan(filter, size + 1);
    const archived = await this.lookUp(filter, size + 1);
    const hits = [...new Map([...archived, ...scanned].map((hit) => [hit.member, hit])).values()]
      .filter((hit) => !stoppedAt || newestFirst(hit, stoppedAt) <= 0)
      .sort(newestFirst);
    const last = hits.length > size ? hits[size - 1] : stoppedAt;
    return { items: hits.slice(0, size).map(({ run }) => run), next: last ? cursorAt(last) : null };
  }

  private async lookUp(filter: Filter, limit: number): Promise<Hit[]> {
    if (OPEN_STATES.some((state) => state === filter.state)) return [];
    const found = (await this.space.archive?.find(filter, limit)) ?? [];
    return found.map(({ summary, ...entry }) => ({ ...entry, run: JSON.parse(summary) as RunSummary }));
  }

  private async scan(filter: Filter, limit: number): Promise<{ hits: Hit[]; stoppedAt?: IndexEntry }> {
    const lists = new RunLists(this.space);
    const indexes = this.indexesFor(filter);
    const hits: Hit[] = [];
    const spent = { summaries: 0, traces: 0, characters: 0 };
    const isSpent = (): boolean =>
      (['summaries', 'traces', 'characters'] as const).some((cost) => spent[cost] >= MAX_SCANNED[cost]);
    for (let { after } = filter, step = limit; ; step = MAX_PAGE_SIZE) {
      const range = { order: 'descending', limit: step, after, maxScore: filter.maxScore } as const;
      const entries = (await lists.merged(indexes, range)).filter(({ score }) => score >= filter.minScore);
      const runs = await lists.summaries(entries.map(({ member }) => member));
      for (const [at, entry] of entries.entries()) {
        const run = runs[at];
        spent.summaries += 1;
        if (run && matches(run, filter) && (await this.traceMatches(run.id, filter, spent)))
          hits.push({ ...entry, run });
        if (hits.length === limit || isSpent()) return { hits, stoppedAt: entry };
      }
      if (entries.length < step) return { hits };
      after = entries.at(-1);
    }
  }

  private indexesFor({ state, isClosedOnly }: Filter): string[] {
    const inStates = (states: readonly string[]): string[] =>
      states.filter((one) => state === undefined || one === state).map(INDEX.inState);
    const closed = inStates(CLOSED_STATES);
    return [
      ...(isClosedOnly ? [] : inStates(OPEN_STATES)),
      ...(this.space.archive && closed.length > 0 ? [INDEX.unarchived, INDEX.setAside] : closed),
    ];
  }

  private async traceMatches(
    id: string,
    { agents = [], words = [] }: Filter,
    spent: typeof MAX_SCANNED,
  ): Promise<boolean> {
    if (agents.length + words.length === 0) return true;
    const trace = await storedTrace(this.space.store, id);
    spent.traces += 1;
    spent.characters += trace?.entries.reduce((sum, entry) => sum + entry.length, 0) ?? 0;
    // A trace that can't be read matches nothing, and must not fail every search that passes it.
    const whole = trace && (await unfold(trace, this.space.commons.surroundings.keys).catch(() => undefined));
    if (!whole || !agents.every((agent) => agentsOf(whole.run).includes(agent))) return false;
    const found = wordsOf(words.length > 0 ? passagesOf(whole) : []);
    return words.every((word) => found.has(word));
  }
}

/** Any time that RFC 3339 can write gives a score that the stores can hold. */
const scoreAt = (time: string): number =>
  Math.min(Math.max(0, creationScore(Date.parse(time), 0)), Number.MAX_SAFE_INTEGER);

const matches = (run: RunSummary, { workflow, state, error, labels = {}, isClosedOnly }: Filter): boolean =>
  (!isClosedOnly || isClosedState(run.state)) &&
  (workflow === undefined || run.workflow === workflow) &&
  (state === undefined || run.state === state) &&
  (error === undefined || run.errorCode === error) &&
  Object.entries(labels).every(([name, value]) => run.labels?.[name] === value);
