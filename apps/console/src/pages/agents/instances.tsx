import type { AgentView, DriftView, InstanceView } from '#contracts';
import { call, path } from '../../api/index.js';
import { ActionButton, Badge, Card, count, counted, Empty, Notice, span, When } from '../../ui/index.js';
import { PagedTable } from '../../ui/paging.js';
import { Beliefs, isDrained } from './beliefs.js';

const Name = ({ of: { instance, skewMs } }: { of: InstanceView }) => (
  <span className="row">
    <code>{instance}</code>
    {skewMs !== undefined && (
      <Badge tone="warn">
        clock {span(Math.abs(skewMs))} {skewMs > 0 ? 'ahead' : 'behind'}
      </Badge>
    )}
  </span>
);

export function Instances({ agent, drift }: { agent: AgentView; drift: DriftView | undefined }) {
  return (
    <Card title="Instances">
      <PagedTable
        label="Instances"
        rows={agent.instances}
        keyOf={({ instance }) => instance}
        empty={
          <Empty title="No instance has said hello">Each gateway or worker that serves it shows here.</Empty>
        }
        columns={[
          { title: 'Instance', cell: (instance) => <Name of={instance} /> },
          {
            title: 'World model',
            cell: (one) => (
              <Beliefs model={one.worldModel} drift={isDrained(agent, one) ? undefined : drift} />
            ),
          },
          {
            title: 'Build',
            cell: ({ build }) => (build ? <code>{build}</code> : <span className="muted">Unnamed</span>),
          },
          { title: 'Slots', cell: ({ slots }) => slots !== undefined && count(slots) },
          { title: 'Last seen', cell: ({ seenAt }) => <When at={seenAt} /> },
        ]}
      />
    </Card>
  );
}

function Drain({ agent, build }: { agent: AgentView; build: string }) {
  const undo = agent.retiredBuilds?.includes(build) ?? false;
  const isLast = agent.instances.every((one) => one.build === build || isDrained(agent, one));
  return (
    <ActionButton
      // Were somebody else to drain it meanwhile, an open form must not turn into its opposite.
      key={String(undo)}
      label={undo ? 'Undo drain' : 'Drain'}
      role="operator"
      title={undo ? `Let build ${build} work again` : `Drain build ${build}`}
      verb={undo ? 'Undo drain' : 'Drain'}
      act={() => call(path`/agents/${agent.name}/drain`, { body: { build, undo } })}
    >
      <p>
        {undo
          ? 'Instances that have drained take work again only once they are restarted.'
          : 'Its instances finish what they have and take nothing more. Runs that are pinned to it are freed.'}
      </p>
      {!undo && isLast && (
        <Notice tone="warn">
          No other build of {agent.name} is running, so its tasks will wait until one is.
        </Notice>
      )}
    </ActionButton>
  );
}

export function Builds({ agent }: { agent: AgentView }) {
  const { instances, retiredBuilds = [] } = agent;
  const builds = [...new Set([...instances.flatMap(({ build }) => build ?? []), ...retiredBuilds])].sort();
  return (
    <Card title="Builds">
      <PagedTable
        label="Builds"
        rows={builds}
        keyOf={(build) => build}
        empty={
          <Empty title="No build is named">
            Give the agent a <code>build</code>, and you can drain an old one here.
          </Empty>
        }
        columns={[
          { title: 'Build', cell: (build) => <code>{build}</code> },
          {
            title: 'State',
            cell: (build) =>
              retiredBuilds.includes(build) ? <Badge>drained</Badge> : <Badge tone="good">in use</Badge>,
          },
          {
            title: 'Running',
            cell: (build) => counted(instances.filter((one) => one.build === build).length, 'instance'),
          },
          {
            title: 'Actions',
            head: <span className="unseen">Actions</span>,
            cell: (build) => (
              <div className="row agents-actions">
                <Drain agent={agent} build={build} />
              </div>
            ),
          },
        ]}
      />
    </Card>
  );
}
