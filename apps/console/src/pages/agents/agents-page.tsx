import type { AgentView, DriftView } from '#contracts';
import { useEvery } from '../../api/index.js';
import { Loaded, Page, Tabs } from '../../ui/index.js';
import { AgentList } from './agent-list.js';
import { Boundaries, Incidents } from './incidents.js';
import { WorkMap } from './work-map.js';
import { Worlds } from './worlds.js';
import './agents.css';

export default function AgentsPage() {
  const query = useEvery<AgentView>('/agents');
  const drift = useEvery<DriftView>('/drift');
  return (
    <Page title="Agents">
      <Loaded query={query} what="the agents">
        {(agents) => (
          <Loaded query={drift} what="their drift">
            {(drifted) => {
              const fleet = { agents, drifts: new Map(drifted.map((one) => [one.agent, one])) };
              const failures = (
                <>
                  <Incidents />
                  <Boundaries />
                </>
              );
              return (
                <Tabs
                  label="Views of the agents"
                  views={{
                    agents: { title: 'All', content: <AgentList {...fleet} /> },
                    map: { title: 'Map', content: <WorkMap {...fleet} /> },
                    worlds: { title: 'World models', content: <Worlds {...fleet} /> },
                    incidents: { title: 'Incidents', content: failures },
                  }}
                />
              );
            }}
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}
