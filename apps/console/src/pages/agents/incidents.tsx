import type { BoundaryView, IncidentView } from '#contracts';
import { useEvery } from '../../api/index.js';
import { AgentLink, AgentLinks, Badge, Card, count, Empty, Loaded, RunLink, When } from '../../ui/index.js';
import { PagedTable } from '../../ui/paging.js';

const POLICIES: Record<BoundaryView['policy'], string> = {
  hold: 'Tasks wait',
  shed: 'Tasks fall back or fail',
  escalate: 'Tasks wait, and a person is asked',
};

/** @param agent Only those in which it failed or lost work. */
export function Incidents({ agent }: { agent?: string }) {
  const isWanted = ({ agents, affectedAgents }: IncidentView): boolean =>
    agent === undefined || agents.includes(agent) || affectedAgents.includes(agent);
  return (
    <Card title="Incidents">
      <Loaded query={useEvery<IncidentView>('/incidents')} what="the incidents">
        {(incidents) => (
          <PagedTable
            label="Incidents"
            rows={incidents.filter(isWanted)}
            keyOf={({ id }) => id}
            empty={<Empty title="No incidents">Failures that belong together are gathered here.</Empty>}
            columns={[
              {
                title: 'State',
                cell: ({ state, boundary, boundaryBreach }) => (
                  <span className="row">
                    <Badge tone={state === 'open' ? 'bad' : 'plain'}>{state}</Badge>
                    {boundaryBreach && <Badge tone="warn">spread past {boundary ?? 'its boundary'}</Badge>}
                  </span>
                ),
              },
              {
                title: 'First cause',
                cell: ({ firstCause: cause }) => (
                  <span className="agents-cause">
                    <AgentLink name={cause.agent} />: <code>{cause.code}</code>
                    {cause.run && (
                      <>
                        {' '}
                        in <RunLink id={cause.run} />
                      </>
                    )}
                  </span>
                ),
              },
              { title: 'Failed', cell: ({ agents }) => <AgentLinks names={agents} /> },
              { title: 'Lost work', cell: ({ affectedAgents }) => <AgentLinks names={affectedAgents} /> },
              { title: 'Failures', cell: ({ failures }) => count(failures) },
              { title: 'Opened', cell: ({ openedAt }) => <When at={openedAt} /> },
              { title: 'Closed', cell: ({ closedAt }) => closedAt && <When at={closedAt} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Boundaries() {
  return (
    <Card title="Failure boundaries">
      <Loaded query={useEvery<BoundaryView>('/boundaries')} what="the boundaries">
        {(boundaries) => (
          <PagedTable
            label="Boundaries"
            rows={boundaries}
            keyOf={({ name }) => name}
            empty={
              <Empty title="No boundaries">
                A <code>kind: Boundary</code> stops a group of agents when several of their breakers open.
              </Empty>
            }
            columns={[
              { title: 'Boundary', cell: ({ name }) => name },
              {
                title: 'State',
                cell: ({ state }) => <Badge tone={state === 'clear' ? 'good' : 'bad'}>{state}</Badge>,
              },
              { title: 'When it trips', cell: ({ policy }) => POLICIES[policy] },
              { title: 'Agents', cell: ({ agents }) => <AgentLinks names={agents} /> },
              { title: 'Breakers not closed', cell: ({ tripped }) => <AgentLinks names={tripped} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
