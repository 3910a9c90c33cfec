import { Link } from 'react-router';
import type { Leak, LeakReport } from '#contracts';
import { useApi, withQuery } from '../../api/index.js';
import { useAddress } from '../../ui/address.js';
import {
  AgentLink,
  Badge,
  Card,
  count,
  counted,
  Empty,
  Loaded,
  pageOfStep,
  RunLink,
} from '../../ui/index.js';
import { PagedTable } from '../../ui/paging.js';
import { WorkflowChoice } from '../../ui/workflow-choice.js';

const KINDS: Record<Leak['kind'], { title: string; advice: string }> = {
  'repeated-call': {
    title: 'repeated call',
    advice: 'Have the agent keep the first result, or mark the call as a poll.',
  },
  'repeated-step': {
    title: 'repeated step',
    advice: 'Give the agent something new each round, or allow fewer rounds.',
  },
  'after-answer': {
    title: 'work after the answer',
    advice: 'Tell the agent when it is done, or tighten its budget.',
  },
  'cost-inflation': {
    title: 'cost inflation',
    advice: "Compare the step's input and build with those of an earlier run.",
  },
};

/** The coordinator examines 500 at most. */
const SAMPLES = ['100', '300', '500'];

const extentOf = ({ examined, compared }: LeakReport): string =>
  `${counted(examined, 'closed run')} examined, ${count(compared)} with enough history to judge their cost.`;

export function Leaks() {
  const { query, change } = useAddress();
  const { workflow, limit } = query;
  // It reads whole traces, so it is asked for only when wanted.
  const report = useApi<LeakReport>(withQuery('/audit/leaks', { workflow, limit }), { isLive: false });
  return (
    <>
      <div className="row audit-intro">
        <p className="muted">
          Work that a run paid for and did not need. {report.data && extentOf(report.data)}
        </p>
        <WorkflowChoice />
        <select
          aria-label="Runs to examine"
          value={limit}
          onChange={(event) => change({ limit: event.target.value })}
        >
          {SAMPLES.map((size) => (
            <option key={size} value={size}>
              Latest {count(Number(size))} runs
            </option>
          ))}
        </select>
        <button onClick={() => void report.refetch({ cancelRefetch: false })}>
          {report.isFetching ? 'Examining…' : 'Examine again'}
        </button>
      </div>
      <Card>
        <Loaded query={report} what="the leaks">
          {({ items, examined }) => (
            <PagedTable
              label="Leaks"
              rows={items.map((leak, at) => ({ ...leak, at }))}
              keyOf={({ at }) => at}
              empty={
                <Empty title={examined > 0 ? 'No leaks found' : 'No closed runs to examine'}>
                  Tool calls show only where agents record them, and cost only where they report it.
                </Empty>
              }
              columns={[
                {
                  title: 'What happened',
                  cell: ({ kind, message }) => (
                    <span className="audit-lines audit-words">
                      <span className="row">
                        <Badge tone="warn">{KINDS[kind].title}</Badge>
                        {message}
                      </span>
                      <small>{KINDS[kind].advice}</small>
                    </span>
                  ),
                },
                {
                  title: 'Agent',
                  cell: ({ agent }) =>
                    agent ? <AgentLink name={agent} /> : <span className="muted">Several</span>,
                },
                { title: 'Run', cell: ({ run }) => <RunLink id={run} /> },
                {
                  title: 'Step',
                  cell: ({ run, node }) => node && <Link to={pageOfStep(run, node)}>{node}</Link>,
                },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}
