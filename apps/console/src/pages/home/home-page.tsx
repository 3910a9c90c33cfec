import type { AgentView, FleetStatus } from '#contracts';
import { useApi, useEvery } from '../../api/index.js';
import { Loaded, Page } from '../../ui/index.js';
import { StartLink } from '../runs/start-link.js';
import { NoAgents, NoRuns } from './begin.js';
import { LastHour, OpenWork } from './glance.js';
import { NeedList } from './need-list.js';
import { Stalest } from './stalest.js';
import './home.css';

export default function HomePage() {
  const fleet = useApi<FleetStatus>('/status');
  const agents = useEvery<AgentView>('/agents');
  return (
    <Page title="Needs you" about="What waits for a person, most urgent first." actions={<StartLink />}>
      <Loaded query={fleet} what="the fleet">
        {(status) => (
          <Loaded query={agents} what="the agents">
            {(items) => <Overview status={status} agents={items} />}
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}

function Overview({ status, agents }: { status: FleetStatus; agents: AgentView[] }) {
  // A workflow of waits and reviews needs no agent.
  if (agents.length + status.openRuns + status.freezes === 0) return <NoAgents />;
  return (
    <div className="home-layout">
      <div className="stack">
        {status.openRuns === 0 && <NoRuns />}
        <NeedList status={status} agents={agents} />
        <Stalest />
      </div>
      <aside className="stack" aria-label="The fleet at a glance">
        <LastHour />
        <OpenWork status={status} agents={agents} />
      </aside>
    </div>
  );
}
