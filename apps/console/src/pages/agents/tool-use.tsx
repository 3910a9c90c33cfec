import type { AgentToolUse, Page } from '#contracts';
import { useApi, withQuery } from '../../api/index.js';
import { Badge, Card, count, counted, Empty, Loaded } from '../../ui/index.js';
import { PagedTable } from '../../ui/paging.js';

const flagged = (number: number) =>
  number > 0 ? <Badge tone="warn">{count(number)}</Badge> : <span className="muted">0</span>;

const summaryOf = ({ calls, turns, turnsOverBudget }: AgentToolUse): string =>
  `${counted(calls, 'call')} in ${counted(turns, 'turn')}` +
  (turnsOverBudget > 0 ? `, ${count(turnsOverBudget)} of them over budget` : '');

/** The totals take in calls that are listed under no name. */
function rowsOf(use: AgentToolUse | undefined) {
  if (!use) return [];
  const rest = (of: 'calls' | 'repeated' | 'failed' | 'outOfBrief'): number =>
    use.tools.reduce((left, tool) => left - tool[of], use[of]);
  const unnamed = {
    tool: '',
    calls: rest('calls'),
    repeated: rest('repeated'),
    failed: rest('failed'),
    outOfBrief: rest('outOfBrief'),
  };
  return unnamed.calls > 0 ? [...use.tools, unnamed] : use.tools;
}

export function ToolUse({ agent }: { agent: string }) {
  const query = useApi<Page<AgentToolUse>>(withQuery('/audit/tools', { agent }));
  const use = query.data?.items[0];
  return (
    <Card title="Tool use" actions={use && use.calls > 0 && <span className="muted">{summaryOf(use)}</span>}>
      <Loaded query={query} what="its tool use">
        {() => (
          <PagedTable
            label="Tools"
            rows={rowsOf(use)}
            keyOf={({ tool }) => tool}
            empty={
              <Empty title="No tool calls recorded">
                Calls that it makes through <code>task.tool</code> are counted here.
              </Empty>
            }
            columns={[
              {
                title: 'Tool',
                cell: ({ tool }) =>
                  tool ? <code>{tool}</code> : <span className="muted">Not listed by name</span>,
              },
              { title: 'Calls', isNumber: true, cell: ({ calls }) => count(calls) },
              { title: 'Repeated', isNumber: true, cell: ({ repeated }) => flagged(repeated) },
              { title: 'Failed', isNumber: true, cell: ({ failed }) => flagged(failed) },
              { title: 'Out of brief', isNumber: true, cell: ({ outOfBrief }) => flagged(outOfBrief) },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
