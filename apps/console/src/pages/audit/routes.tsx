import type { AuditedTrial, FamilyView, RouteAudit, RouteView } from '#contracts';
import { useApi, useEvery } from '../../api/index.js';
import {
  AgentLink,
  Card,
  ContractLink,
  counted,
  Empty,
  Loaded,
  Notice,
  percent,
  When,
} from '../../ui/index.js';
import { Paged, PagedTable } from '../../ui/paging.js';
import { ExportButton } from './export-button.js';
import { Trial } from './trial.js';

const TRIALS_IN_PAGE = 10;

function Traffic({ route: { weights, shadow } }: { route: RouteView }) {
  const total = Object.values(weights).reduce((sum, weight) => sum + weight, 0);
  return (
    <span className="row audit-traffic">
      {Object.entries(weights).map(([agent, weight]) => (
        <span key={agent}>
          <AgentLink name={agent} /> {percent(weight / total || 0)}
        </span>
      ))}
      {shadow && (
        <span>
          <AgentLink name={shadow.agent} /> shadows {percent(shadow.share)}
        </span>
      )}
    </span>
  );
}

const Family = ({ family: { tests, begun } }: { family: FamilyView }) => (
  <>
    <div className="row audit-intro">
      <p className="muted">
        Each p is corrected by Holm's method across all {counted(tests, 'test')} of this namespace, and counts
        below 0.05. Intervals are not corrected, so one can miss zero and still show nothing. A dashed line is
        the loss of success that a trial allows.
      </p>
      <ExportButton label="Export CSV" route="/audit/routes?format=csv" file="trials.csv" />
    </div>
    {begun && (
      <Notice tone="warn">
        {begun.by ?? 'Somebody'} began a new family of tests <When at={begun.at} />, which dropped{' '}
        {counted(begun.droppedTrials, 'trial')}. Reason: {begun.reason}
      </Notice>
    )}
  </>
);

function Trials({ audit: { items, family }, routes }: { audit: RouteAudit; routes: RouteView[] }) {
  const current = new Set(routes.map(({ trial }) => trial?.trial));
  // First those that wait for a person, then the others that a route still names.
  const rank = ({ trial, promotable, promotion }: AuditedTrial): number =>
    current.has(trial) ? (promotable && !promotion ? 0 : 1) : 2;
  const trials = items.toSorted((one, other) => rank(one) - rank(other) || other.trial - one.trial);
  return (
    <>
      {(trials.length > 0 || family.begun) && <Family family={family} />}
      <Paged label="trials" items={trials} size={TRIALS_IN_PAGE}>
        {(page) =>
          page.map((trial) => <Trial key={trial.trial} trial={trial} isCurrent={current.has(trial.trial)} />)
        }
      </Paged>
    </>
  );
}

export function Routes() {
  const audit = useApi<RouteAudit>('/audit/routes');
  return (
    <Loaded query={useEvery<RouteView>('/routes')} what="the routes">
      {(routes) => (
        <>
          <Card>
            <PagedTable
              label="Routes"
              rows={routes}
              keyOf={({ name }) => name}
              empty={
                <Empty title="No routes">
                  A <code>kind: Route</code> splits a contract's tasks between agents, and its{' '}
                  <code>trial</code> shows whether a new one is really better.
                </Empty>
              }
              columns={[
                { title: 'Route', cell: ({ name }) => <strong>{name}</strong> },
                { title: 'Contract', cell: ({ contract }) => <ContractLink name={contract} /> },
                { title: 'Traffic', cell: (route) => <Traffic route={route} /> },
                {
                  title: 'Trial',
                  cell: ({ trial }) =>
                    trial ? (
                      `Trial ${trial.trial}, ${trial.promotion ? 'promoted' : trial.state}`
                    ) : (
                      <span className="muted">None</span>
                    ),
                },
              ]}
            />
          </Card>
          <Loaded query={audit} what="the trials">
            {(answer) => <Trials audit={answer} routes={routes} />}
          </Loaded>
        </>
      )}
    </Loaded>
  );
}
