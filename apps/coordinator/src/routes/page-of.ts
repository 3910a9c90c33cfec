import { type Page, type PageQuery, quoted } from '#contracts';
import { invalid } from '../http/checks.js';

const MAX_PAGE_SIZE = 1000;

/** A page of a list that is at hand whole. The cursor is the key of an item, whether or not it is still wanted. */
export function pageOf<Item>(
  all: Item[],
  { after, limit = MAX_PAGE_SIZE }: PageQuery,
  keyOf: (item: Item) => string,
  isWanted: (item: Item) => boolean = () => true,
): Page<Item> {
  const start = after === undefined ? 0 : all.findIndex((item) => keyOf(item) === after) + 1;
  if (after !== undefined && start === 0) {
    throw invalid(
      'after',
      `after: ${quoted(after)} is not the "next" of an earlier page, or has left the list.`,
    );
  }
  const rest = all.slice(start).filter(isWanted);
  const items = rest.slice(0, Math.min(limit, MAX_PAGE_SIZE));
  const last = items.at(-1);
  return { items, next: last !== undefined && rest.length > items.length ? keyOf(last) : null };
}
