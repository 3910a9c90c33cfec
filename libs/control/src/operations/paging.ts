import { type Page, type PageQuery, quoted, Refusal } from '#contracts';
import type { IndexEntry, NamespaceStore, RangeQuery } from '#store';

export const DEFAULT_PAGE_SIZE = 100;
export const MAX_PAGE_SIZE = 1000;

export const pageSize = ({ limit }: PageQuery, byDefault = DEFAULT_PAGE_SIZE): number =>
  Math.min(limit ?? byDefault, MAX_PAGE_SIZE);

export const cursorAt = ({ score, member }: IndexEntry): string => `${score}_${member}`;

export const badCursor = (cursor: string): Refusal =>
  new Refusal('invalid-request', `after: ${quoted(cursor)} is not the "next" of an earlier page.`);

export function entryAt(cursor: string | undefined): IndexEntry | undefined {
  if (cursor === undefined) return undefined;
  const [, score, member] = /^(\d{1,16})_([\w-]{1,64})$/.exec(cursor) ?? [];
  if (!member) throw badCursor(cursor);
  return { score: Number(score), member };
}

/** For lists whose cursor is a `seq`. */
export function seqAt(cursor: string): number {
  if (!/^\d{1,15}$/.test(cursor)) throw badCursor(cursor);
  return Number(cursor);
}

/** One page of an index's members. */
export async function pageOfIndex(
  store: NamespaceStore,
  index: string,
  order: RangeQuery['order'],
  query: PageQuery,
): Promise<Page<string>> {
  const limit = pageSize(query);
  const entries = await store.range(index, { order, limit: limit + 1, after: entryAt(query.after) });
  const last = entries.length > limit ? entries[limit - 1] : undefined;
  return { items: entries.slice(0, limit).map(({ member }) => member), next: last ? cursorAt(last) : null };
}
