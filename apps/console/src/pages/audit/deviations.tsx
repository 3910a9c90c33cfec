import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { DeviationGroup, DeviationView } from '#contracts';
import { withQuery } from '../../api/index.js';
import { useAddress } from '../../ui/address.js';
import { AgentLink, Card, type Column, count, Empty, When } from '../../ui/index.js';
import { ApiTable } from '../../ui/paging.js';
import { DeviationFilters, useDeviationFilter } from './deviation-filters.js';
import { KINDS } from './deviation-kinds.js';
import { DeviationPanel, DeviationState } from './deviation-panel.js';
import { ExportButton } from './export-button.js';

/** The API searches for no more, and a cause can be longer. */
const MAX_SOUGHT_LENGTH = 255;

const AGENT: Column<Pick<DeviationView, 'agent'>> = {
  title: 'Agent',
  cell: ({ agent }) => agent && <AgentLink name={agent} />,
};

const Cause = ({ kind, children }: { kind: DeviationView['kind']; children: ReactNode }) => (
  <span className="audit-lines audit-words">
    {children}
    <small>{KINDS[kind].title}</small>
  </span>
);

export function Deviations() {
  const { query, linkTo, change } = useAddress();
  const { filter, isFiltered } = useDeviationFilter();
  const isGrouped = query.group === 'true';
  const list = {
    route: '/deviations',
    keyOf: ({ id }: { id: string }) => id,
    empty: isFiltered ? (
      <Empty title="No deviation matches">Clear the search to see them all.</Empty>
    ) : (
      <Empty title="No deviations">
        Drift, breaches, corrected reviews and takeovers are entered here as they happen.
      </Empty>
    ),
  };
  const entries: Column<DeviationView>[] = [
    {
      title: 'Cause',
      cell: ({ id, kind, cause }) => (
        <Cause kind={kind}>
          <Link to={linkTo({ id })} aria-current={id === query.id}>
            {cause}
          </Link>
        </Cause>
      ),
    },
    { title: 'State', cell: ({ state }) => <DeviationState state={state} /> },
    AGENT,
    { title: 'Owner', cell: ({ owner }) => owner ?? <span className="muted">Nobody</span> },
    { title: 'Detected', cell: ({ detectedAt }) => <When at={detectedAt} /> },
  ];
  const groups: Column<DeviationGroup>[] = [
    {
      title: 'Cause',
      cell: ({ kind, agent, cause }) => (
        <Cause kind={kind}>
          <Link to={linkTo({ group: undefined, kind, agent, text: cause.slice(0, MAX_SOUGHT_LENGTH) })}>
            {cause}
          </Link>
        </Cause>
      ),
    },
    AGENT,
    { title: 'Times', isNumber: true, cell: (group) => count(group.count) },
    { title: 'Open', isNumber: true, cell: ({ open }) => count(open) },
    { title: 'First', cell: ({ firstAt }) => <When at={firstAt} /> },
    { title: 'Last', cell: ({ lastAt }) => <When at={lastAt} /> },
  ];
  const actions = (
    <>
      <label className="row audit-toggle">
        <input
          type="checkbox"
          checked={isGrouped}
          onChange={() => change({ group: isGrouped ? undefined : 'true' })}
        />
        Group repeats
      </label>
      {['csv', 'json'].map((format) => (
        <ExportButton
          key={format}
          label={`Export ${format.toUpperCase()}`}
          route={withQuery('/deviations/export', { ...filter, format })}
          file={`deviations.${format}`}
        />
      ))}
    </>
  );
  return (
    <div className="audit-split">
      <div className="stack">
        <DeviationFilters />
        <Card title="Register" actions={actions}>
          {isGrouped ? (
            <ApiTable
              {...list}
              label="Repeated deviations"
              query={{ ...filter, group: 'true' }}
              columns={groups}
            />
          ) : (
            <ApiTable {...list} label="Deviations" query={filter} columns={entries} />
          )}
        </Card>
      </div>
      {query.id && <DeviationPanel key={query.id} id={query.id} onClose={() => change({ id: undefined })} />}
    </div>
  );
}
