import { type ComponentProps, type ReactNode, useState } from 'react';
import type { Page } from '#contracts';
import { useApi, withQuery } from '../api/index.js';
import { Loaded } from './states.js';
import { Table } from './table.js';
import './paging.css';

const PAGE_SIZE = 50;

interface PagerProps {
  label: string;
  /** From 0. */
  at: number;
  hasNext: boolean;
  onTurn: (to: number) => void;
}

/** A button that is `disabled` would drop the keyboard's place, so at either end it only says that it is. */
function Pager({ label, at, hasNext, onTurn }: PagerProps) {
  if (at === 0 && !hasNext) return null;
  return (
    <nav className="row pager" aria-label={`Pages of ${label}`}>
      <button aria-disabled={at === 0} onClick={() => at > 0 && onTurn(at - 1)}>
        Previous
      </button>
      <span role="status">Page {at + 1}</span>
      <button aria-disabled={!hasNext} onClick={() => hasNext && onTurn(at + 1)}>
        Next
      </button>
    </nav>
  );
}

interface PagedProps<Item> {
  label: string;
  items: readonly Item[];
  size?: number;
  children: (page: Item[]) => ReactNode;
}

/** Shows a list that is at hand a page at a time. */
export function Paged<Item>({ label, items, size = PAGE_SIZE, children }: PagedProps<Item>) {
  const [wanted, turn] = useState(0);
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const at = Math.min(wanted, last);
  return (
    <>
      {children(items.slice(at * size, (at + 1) * size))}
      <Pager label={label} at={at} hasNext={at < last} onTurn={turn} />
    </>
  );
}

type TableProps<Row> = ComponentProps<typeof Table<Row>>;

export function PagedTable<Row>({ rows, ...table }: TableProps<Row>) {
  return (
    <Paged label={table.label} items={rows}>
      {(page) => <Table {...table} rows={page} />}
    </Paged>
  );
}

interface ApiTableProps<Row> extends Omit<TableProps<Row>, 'rows'> {
  route: string;
  query?: Record<string, string | undefined>;
}

/** Asks for a list a page at a time. Another query begins at its first page. */
export function ApiTable<Row>({ route, query = {}, ...table }: ApiTableProps<Row>) {
  const list = withQuery(route, query);
  const [place, setPlace] = useState({ list, cursors: [] as string[] });
  const cursors = place.list === list ? place.cursors : [];
  const page = useApi<Page<Row>>(withQuery(route, { ...query, limit: PAGE_SIZE, after: cursors.at(-1) }));
  const next = page.data?.next;
  const turn = (to: number) => setPlace({ list, cursors: [...cursors, next ?? ''].slice(0, to) });
  return (
    <>
      <Loaded query={page} what={`the ${table.label.toLowerCase()}`}>
        {({ items }) => <Table {...table} rows={items} />}
      </Loaded>
      <Pager label={table.label} at={cursors.length} hasNext={Boolean(next)} onTurn={turn} />
    </>
  );
}
