import { Link } from 'react-router';
import type { Handoff, HandoffMap } from '#contracts';
import { path, useApi, withQuery } from '../../api/index.js';
import { Card, count, Empty, Loaded } from '../../ui/index.js';
import { PagedTable } from '../../ui/paging.js';

const HANDOFF_KINDS: Record<Handoff['kind'], string> = {
  result: 'passed a result to',
  handoff: 'handed off to',
  delegation: 'delegated to',
};

/** It reads whole traces, so it is not asked for again and again. */
export const useHandoffs = (workflow?: string) =>
  useApi<HandoffMap>(withQuery('/handoffs', { workflow }), { isLive: false });

/** The page of an agent, or the runs of a child workflow. */
export function pageOfParty(party: string): string {
  const workflow = /^workflow:(.*)/.exec(party)?.[1];
  return workflow ? withQuery('/runs', { workflow }) : path`/agents/${party}`;
}

export const NoHandoffs = () => (
  <Empty title="No work has changed hands">
    Results, handoffs and delegations show once their runs have closed.
  </Empty>
);

export const HandoffTable = ({ handoffs }: { handoffs: Handoff[] }) => (
  <PagedTable
    label="Who works with whom"
    rows={handoffs}
    keyOf={({ from, kind, to }) => `${from} ${kind} ${to}`}
    empty={<NoHandoffs />}
    columns={[
      { title: 'From', cell: ({ from }) => <Link to={pageOfParty(from)}>{from}</Link> },
      { title: 'How', cell: ({ kind }) => HANDOFF_KINDS[kind] },
      { title: 'To', cell: ({ to }) => <Link to={pageOfParty(to)}>{to}</Link> },
      { title: 'Times', isNumber: true, cell: (handoff) => count(handoff.count) },
    ]}
  />
);

export function Colleagues({ agent }: { agent: string }) {
  return (
    <Card title="Works with" actions={<Link to="/agents?view=map">The whole map</Link>}>
      <Loaded query={useHandoffs()} what="who it works with">
        {({ items }) => (
          <HandoffTable handoffs={items.filter(({ from, to }) => from === agent || to === agent)} />
        )}
      </Loaded>
    </Card>
  );
}
