import { Link, useParams } from 'react-router';
import type { AgentView, ContractView, DriftView } from '#contracts';
import { path, useApi, useEvery, withQuery } from '../../api/index.js';
import { Card, ContractLink, count, counted, Facts, Loaded, Page } from '../../ui/index.js';
import { FreezeButton, FreezeNotice } from '../run-controls/index.js';
import { AgentNotices } from './agent-notices.js';
import { Condition, Load, Waiting } from './condition.js';
import { Colleagues } from './handoffs.js';
import { Incidents } from './incidents.js';
import { Builds, Instances } from './instances.js';
import { ToolUse } from './tool-use.js';
import './agents.css';

function Gate({ agent }: { agent: AgentView }) {
  const { name, queue, boundary, identity } = agent;
  const contracts = useEvery<ContractView>('/contracts', { isLive: false }).data ?? [];
  const served = contracts.filter(({ servedBy }) => servedBy.includes(name));
  return (
    <Card title="Gate">
      <Facts
        of={{
          'In flight': <Load agent={agent} />,
          Waiting: <Waiting agent={agent} />,
          'In the broker': queue && `${count(queue.ready)} ready, ${counted(queue.consumers, 'consumer')}`,
          Breaker: agent.breaker,
          Boundary: boundary && <Link to="/agents?view=incidents">{boundary}</Link>,
          'Broker user': identity && <code>{identity}</code>,
          Serves:
            served.length > 0 ? (
              <span className="row">
                {served.map((contract) => (
                  <ContractLink key={contract.name} name={contract.name} />
                ))}
              </span>
            ) : undefined,
        }}
      />
    </Card>
  );
}

export default function AgentPage() {
  const { name = '' } = useParams();
  const query = useApi<AgentView>(path`/agents/${name}`);
  const drift = useEvery<DriftView>('/drift').data?.find(({ agent }) => agent === name);
  return (
    <Page
      key={name}
      title={name}
      about={query.data?.description}
      badges={query.data && <Condition agent={query.data} drift={drift} />}
      actions={
        query.data && (
          <>
            <Link className="button" to={withQuery('/runs', { agent: name })}>
              Its runs
            </Link>
            <FreezeButton scope="agent" name={name} />
          </>
        )
      }
    >
      <Loaded query={query} what="this agent">
        {(agent) => (
          <>
            <FreezeNotice scope="agent" name={name} />
            <AgentNotices agent={agent} drift={drift} />
            <div className="agents-columns">
              <Gate agent={agent} />
              <Builds agent={agent} />
            </div>
            <Instances agent={agent} drift={drift} />
            <div className="agents-columns">
              <ToolUse agent={name} />
              <Colleagues agent={name} />
            </div>
            <Incidents agent={name} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
