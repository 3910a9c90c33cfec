import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { RunSummary } from '#contracts';
import { isClosedState } from '#contracts/states';
import { withQuery } from '../../api/index.js';
import { Badge, type Column, RunLink, span, StateBadge, Table, When } from '../../ui/index.js';

export const isOpen = ({ state }: RunSummary): boolean => !isClosedState(state);

export interface Selection {
  ids: ReadonlySet<string>;
  set: (ids: ReadonlySet<string>) => void;
}

function originsOf({ agent, parent, schedule, rewindOf, shadowOf }: RunSummary): string[] {
  const origins = { agent, child: parent, scheduled: schedule, rewind: rewindOf, shadow: shadowOf };
  return Object.entries(origins).flatMap(([word, isSo]) => (isSo ? word : []));
}

const COLUMNS: Column<RunSummary>[] = [
  { title: 'Run', cell: ({ id }) => <RunLink id={id} /> },
  {
    title: 'Of',
    cell: (run) => (
      <>
        {run.workflow ?? run.agent} <span className="muted">{originsOf(run).join(', ')}</span>
      </>
    ),
  },
  {
    title: 'State',
    cell: ({ state, frozen, errorCode }) => (
      <>
        <StateBadge state={state} frozen={frozen} />{' '}
        {errorCode && errorCode !== state && (
          <Link to={withQuery('/runs', { error: errorCode })}>{errorCode}</Link>
        )}
      </>
    ),
  },
  {
    title: 'Labels',
    cell: ({ labels = {} }) => (
      <span className="row">
        {Object.entries(labels).map(([name, value]) => (
          <Link key={name} to={withQuery('/runs', { labels: `${name}=${value}` })}>
            <Badge>{`${name}=${value}`}</Badge>
          </Link>
        ))}
      </span>
    ),
  },
  { title: 'Started', cell: ({ createdAt }) => <When at={createdAt} />, isNumber: true },
  {
    title: 'Took',
    cell: ({ createdAt, closedAt }) => closedAt && span(Date.parse(closedAt) - Date.parse(createdAt)),
    isNumber: true,
  },
];

function checkboxes(open: RunSummary[], { ids, set }: Selection): Column<RunSummary> {
  const toggle = (id: string): void =>
    set(new Set(ids.has(id) ? [...ids].filter((one) => one !== id) : [...ids, id]));
  return {
    title: 'Selected',
    head: (
      <input
        type="checkbox"
        aria-label="Select all open runs on this page"
        disabled={open.length === 0}
        checked={open.length > 0 && open.every(({ id }) => ids.has(id))}
        onChange={({ target }) => set(new Set(target.checked ? open.map(({ id }) => id) : []))}
      />
    ),
    cell: (run) =>
      isOpen(run) && (
        <input
          type="checkbox"
          aria-label={`Select ${run.id}`}
          checked={ids.has(run.id)}
          onChange={() => toggle(run.id)}
        />
      ),
  };
}

export function RunTable({
  runs,
  selection,
  empty,
}: {
  runs: RunSummary[];
  selection: Selection | undefined;
  empty: ReactNode;
}) {
  const columns = selection ? [checkboxes(runs.filter(isOpen), selection), ...COLUMNS] : COLUMNS;
  return <Table label="Runs" rows={runs} keyOf={({ id }) => id} columns={columns} empty={empty} />;
}
