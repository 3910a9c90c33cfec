import type { Page, StaleRun, WaitReason } from '#contracts';
import { useApi } from '../../api/index.js';
import { Card, Loaded, RunLink, span, Table } from '../../ui/index.js';

const SHOWN = 5;

/** These are listed as needs already, or have not begun. */
const ACCOUNTED_FOR: WaitReason[] = ['review', 'freeze', 'start'];

const waitOf = ({ waits }: StaleRun) => waits.find(({ reason }) => !ACCOUNTED_FOR.includes(reason));

export function Stalest() {
  const query = useApi<Page<StaleRun>>('/runs/stale?limit=30');
  return (
    <Loaded query={query} what="the stalest runs">
      {({ items }) => {
        const runs = items.filter((run) => !run.frozen && waitOf(run)).slice(0, SHOWN);
        if (runs.length === 0) return null;
        return (
          <Card title="Stalest runs">
            <Table
              label="Stalest runs"
              rows={runs}
              keyOf={({ id }) => id}
              empty={null}
              columns={[
                {
                  title: 'Run',
                  cell: ({ id, workflow, agent }) => (
                    <span className="home-id">
                      <span>{workflow ?? agent}</span> <RunLink id={id} />
                    </span>
                  ),
                },
                { title: 'Why it waits', cell: (run) => waitOf(run)?.detail },
                { title: 'Open for', cell: ({ ageMs }) => span(ageMs), isNumber: true },
              ]}
            />
          </Card>
        );
      }}
    </Loaded>
  );
}
