import { useMemo, useState } from 'react';
import { Link, useParams, useSearchParams } from 'react-router';
import type { EventView, Revealed, RunOutline, RunView } from '#contracts';
import { path, queries, useApi } from '../../api/index.js';
import { Loaded, Notice, Page, StateBadge, Tabs } from '../../ui/index.js';
import { Reveal, RunActions, RunNotices } from '../run-controls/index.js';
import { Events } from './events.js';
import { useFollowing } from './follow-run.js';
import { Graph } from './graph.js';
import { RunContext } from './run-context.js';
import { Sequence } from './sequence.js';
import { StepPanel } from './step/step-panel.js';
import { StepTree } from './step-tree.js';
import { Lineage, RunFailure, Summary } from './summary.js';
import { Timeline } from './timeline.js';
import './run.css';

const VIEWS = {
  graph: { title: 'Graph', content: <Graph /> },
  timeline: { title: 'Timeline', content: <Timeline /> },
  sequence: { title: 'Sequence', content: <Sequence /> },
  events: { title: 'Events', content: <Events /> },
};

export default function RunPage() {
  const { id = '' } = useParams();
  const route = path`/runs/${id}`;
  const known = queries.getQueryData<RunView>([route]);
  // A closed run can still be erased, and what was revealed must then leave the page.
  const run = useApi<RunView>(route, { isLive: !known?.closedAt || known.sensitive === true });
  const outline = useApi<RunOutline>(`${route}/outline`, {
    isLive: run.data !== undefined && !run.data.closedAt,
  });
  return (
    <>
      <Loaded query={run} what="the run">
        {(view) => (
          <Loaded query={outline} what="the run's steps">
            {(steps) => <Run key={id} masked={view} outline={steps} />}
          </Loaded>
        )}
      </Loaded>
      {run.error && !run.data && (
        <p>
          It may be in another namespace, or no longer kept. <Link to="/runs">Search the runs</Link>.
        </p>
      )}
    </>
  );
}

function Run({ masked, outline }: { masked: RunView; outline: RunOutline }) {
  const [query] = useSearchParams();
  const [lastRevealed, setRevealed] = useState<Revealed>();
  const revealed = masked.erasedAt ? undefined : lastRevealed;
  useFollowing(outline, masked.erasedAt);

  const tree = useMemo(() => new StepTree(outline), [outline]);
  const unmasked = useMemo(() => {
    const events = new Map(revealed?.events.items.map((event) => [event.seq, event]));
    return (event: EventView) => ({ ...event, data: events.get(event.seq)?.data ?? event.data });
  }, [revealed]);
  // The run may have moved on since the reveal.
  const { input = masked.input, output = masked.output, error = masked.error } = revealed?.run ?? {};
  const run = { ...masked, input, output, error };
  const selected = (query.get('step') ?? outline.cause) || undefined;

  return (
    <RunContext value={{ run, tree, selected, unmasked }}>
      <Page
        title={run.workflow ?? run.agent ?? run.id}
        badges={<StateBadge state={run.state} frozen={run.frozen} />}
        about={<Lineage />}
        actions={
          <>
            {!revealed && <Reveal run={masked} onRevealed={setRevealed} />}
            <RunActions run={masked} />
          </>
        }
      >
        {revealed && (
          <Notice tone="warn" action={<button onClick={() => setRevealed(undefined)}>Mask again</button>}>
            <strong>Sensitive values are shown</strong> until you leave this page. What has happened since
            stays masked.
          </Notice>
        )}
        <RunFailure />
        <RunNotices run={masked} />
        <div className="run-columns">
          <div className="stack">
            <Tabs label="Views of the run" views={VIEWS} />
          </div>
          {selected ? <StepPanel key={selected} path={selected} masked={masked} /> : <Summary />}
        </div>
      </Page>
    </RunContext>
  );
}
