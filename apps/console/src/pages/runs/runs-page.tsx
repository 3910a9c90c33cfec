import { useState } from 'react';
import { Link, Navigate, useLocation, useSearchParams } from 'react-router';
import type { Page as List, RunSummary } from '#contracts';
import { path, useApi, useRole, withQuery } from '../../api/index.js';
import { Card, counted, Empty, Loaded, Notice, Page, RunLink } from '../../ui/index.js';
import { CancelAll, canCancelAll, type Report, SelectionActions } from './bulk.js';
import { type Filter, filterIn, Filters, timeOf } from './filters.js';
import { isOpen, RunTable } from './run-table.js';
import { StartLink } from './start-link.js';
import './runs.css';

const PAGE_SIZE = 50;
const RUN_ID = /^[0-9a-f]{24}$/;

export default function RunsPage() {
  const [query] = useSearchParams();
  const filter = filterIn((name) => query.get(name));
  return (
    <Page title="Runs" actions={<StartLink />}>
      <Filters filter={filter} />
      {filter.text && RUN_ID.test(filter.text) ? (
        <Navigate to={path`/runs/${filter.text}`} replace />
      ) : (
        <Results key={query.toString()} filter={filter} after={query.get('after') ?? ''} />
      )}
    </Page>
  );
}

function Results({ filter, after }: { filter: Filter; after: string }) {
  const isOperator = useRole('operator');
  const [since] = useState(() => timeOf(filter.since, Date.now()));
  const [ids, set] = useState<ReadonlySet<string>>(new Set());
  const [report, setReport] = useState<Report>();
  // Rows must not move under a selection, and a search that reads traces is too costly to repeat.
  const isLive = ids.size === 0 && !filter.text && !filter.agent;
  const query = useApi<List<RunSummary>>(
    withQuery('/runs/search', { ...filter, since, after, limit: PAGE_SIZE }),
    { isLive },
  );
  const onDone = (done: Report): void => {
    setReport(done);
    set(new Set());
  };
  return (
    <Loaded query={query} what="the runs">
      {({ items, next }) => {
        const selected = items.filter((run) => ids.has(run.id) && isOpen(run));
        return (
          <>
            {report && <Outcome report={report} />}
            <div className="runs-bar row">
              <span className="muted" role="status">
                {selected.length > 0
                  ? `${selected.length} selected`
                  : `${counted(items.length, 'run')}${next || after ? ' on this page' : ''}, newest first`}
              </span>
              <SelectionActions runs={selected} onDone={onDone} />
              {isOperator && selected.length === 0 && canCancelAll(filter) && items.some(isOpen) && (
                <CancelAll filter={filter} onDone={onDone} />
              )}
              {!isLive && selected.length === 0 && (
                <button className="quiet" onClick={() => void query.refetch()}>
                  Refresh
                </button>
              )}
            </div>
            <Card>
              <RunTable
                runs={items}
                selection={isOperator ? { ids, set } : undefined}
                empty={
                  <Nothing
                    isFiltered={Object.keys(filter).length > 0 || after !== ''}
                    hasMore={next !== null}
                  />
                }
              />
            </Card>
            <Paging filter={filter} after={after} next={next} />
          </>
        );
      }}
    </Loaded>
  );
}

function Nothing({ isFiltered, hasMore }: { isFiltered: boolean; hasMore: boolean }) {
  if (hasMore)
    return <Empty title="No match so far">One search reads only so many runs. Go on with Older.</Empty>;
  return isFiltered ? (
    <Empty title="No run matches">Words must stand whole in a trace, and masked values can't be found.</Empty>
  ) : (
    <Empty title="No runs yet">
      Start one here, or with <code>muster run WORKFLOW</code>.
    </Empty>
  );
}

const Outcome = ({ report: { done, refusals } }: { report: Report }) => (
  <Notice tone={refusals.length > 0 ? 'bad' : 'good'}>
    {done}
    {refusals.map(({ run, message }) => (
      <p key={run}>
        <RunLink id={run} />: {message}
      </p>
    ))}
  </Notice>
);

/** A cursor only leads on, so the way back is kept in the history. */
function Paging({ filter, after, next }: { filter: Filter; after: string; next: string | null }) {
  const trail = (useLocation().state as string[] | null) ?? [];
  const to = (cursor: string | undefined): string => withQuery('/runs', { ...filter, after: cursor });
  if (!after && !next) return null;
  return (
    <nav className="row" aria-label="Pages">
      {after && (
        <Link className="button" to={to(trail.at(-1))} state={trail.slice(0, -1)}>
          {trail.length > 0 ? 'Newer' : 'Newest'}
        </Link>
      )}
      {next && (
        <Link className="button" to={to(next)} state={[...trail, after]}>
          Older
        </Link>
      )}
    </nav>
  );
}
