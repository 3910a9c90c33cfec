import { useState } from 'react';
import type { AgentView } from '#contracts';
import { AgentLink, Card, count, counted, Empty, type Tone } from '../../ui/index.js';
import { PagedTable } from '../../ui/paging.js';
import { ResetBreaker } from './breaker.js';
import { Condition, type Fleet, Load, troublesOf, Waiting } from './condition.js';

const URGENCY: Tone[] = ['bad', 'frozen', 'warn', 'good', 'plain'];

function Instances({ agent: { instances } }: { agent: AgentView }) {
  const builds = [...new Set(instances.flatMap(({ build }) => build ?? []))];
  return (
    <span className="agents-lines">
      {count(instances.length)}
      {builds.length > 0 && (
        <small>{builds.length > 1 ? counted(builds.length, 'build') : `build ${builds.join()}`}</small>
      )}
    </span>
  );
}

export function AgentList({ agents, drifts }: Fleet) {
  const [sought, seek] = useState('');
  const rank = (agent: AgentView): number =>
    URGENCY.indexOf(troublesOf(agent, drifts.get(agent.name))[0]?.tone ?? 'good');
  const rows = agents
    .filter(({ name, description = '' }) =>
      `${name} ${description}`.toLowerCase().includes(sought.trim().toLowerCase()),
    )
    .sort((one, other) => rank(one) - rank(other) || one.name.localeCompare(other.name));
  return (
    <Card
      title={counted(agents.length, 'agent')}
      actions={
        <input
          type="search"
          aria-label="Find an agent"
          placeholder="Find an agent"
          value={sought}
          onChange={(event) => seek(event.target.value)}
        />
      }
    >
      <PagedTable
        label="Agents"
        rows={rows}
        keyOf={({ name }) => name}
        empty={
          agents.length > 0 ? (
            <Empty title="No agent matches">Try a part of its name or of its description.</Empty>
          ) : (
            <Empty title="No agents yet">
              Define one with <code>muster apply</code>, or serve a folder of them with{' '}
              <code>muster dev</code>.
            </Empty>
          )
        }
        columns={[
          {
            title: 'Agent',
            cell: ({ name, description }) => (
              <span className="agents-lines agents-name">
                <AgentLink name={name} />
                {description && <small>{description}</small>}
              </span>
            ),
          },
          {
            title: 'Condition',
            cell: (agent) => (
              <div className="row">
                <Condition agent={agent} drift={drifts.get(agent.name)} />
                {agent.breaker !== 'closed' && <ResetBreaker agent={agent.name} />}
              </div>
            ),
          },
          { title: 'In flight', cell: (agent) => <Load agent={agent} /> },
          { title: 'At the gate', cell: (agent) => <Waiting agent={agent} /> },
          { title: 'Instances', cell: (agent) => <Instances agent={agent} /> },
        ]}
      />
    </Card>
  );
}
