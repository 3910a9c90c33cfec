import { Link } from 'react-router';
import type { Page, RunSummary } from '#contracts';
import { useApi } from '../../api/index.js';
import { Card, Notice } from '../../ui/index.js';

export const NoAgents = () => (
  <Card title="This namespace has no agents yet">
    <p>Make a project with an agent and a workflow. The command prints how to run it:</p>
    <pre className="value">muster init my-fleet</pre>
    <p>Or give this fleet the definitions that you have already:</p>
    <pre className="value">muster apply agents/</pre>
    <p className="muted">If you expected agents here, check the namespace, under your name at the top.</p>
  </Card>
);

export function NoRuns() {
  const { data } = useApi<Page<RunSummary>>('/runs?limit=1');
  if (data?.items.length !== 0) return null;
  return (
    <Notice tone="busy">
      <p>
        The agents are defined, and there are no runs. <Link to="/runs/new">Start the first one</Link>.
      </p>
    </Notice>
  );
}
