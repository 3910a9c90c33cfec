import { useState } from 'react';
import { Link } from 'react-router';
import type { ParkedView } from '#contracts';
import { ALL_NAMESPACES, reaches } from '#contracts/access';
import { useIdentity, useRole } from '../../api/index.js';
import { useAddress } from '../../ui/address.js';
import { Badge, Card, counted, Empty, Notice, When } from '../../ui/index.js';
import { ApiTable } from '../../ui/paging.js';
import { ParkedPanel } from './parked-panel.js';

export function Parked() {
  const { query, linkTo, change } = useAddress();
  const [outcome, setOutcome] = useState<string>();
  const [identity, isOperator] = [useIdentity(), useRole('operator')];
  if (!identity || !isOperator || !reaches(identity, ALL_NAMESPACES)) {
    return (
      <Card>
        <Empty title="Parked messages belong to the whole fleet">
          Sign in as an operator of every namespace to see them.
        </Empty>
      </Card>
    );
  }
  function close(words?: string): void {
    setOutcome(words);
    change({ message: undefined });
  }
  return (
    <div className="audit-split">
      <div className="stack">
        <p className="muted">
          Messages of any namespace that could be neither applied nor delivered. They block nothing.
        </p>
        {outcome && !query.message && <Notice tone="good">{outcome}</Notice>}
        <Card>
          <ApiTable<ParkedView>
            label="Parked messages"
            route="/parked"
            keyOf={({ id }) => id}
            empty={
              <Empty title="Nothing is parked">
                A reply that can't be read, or a webhook that keeps failing, would be kept here.
              </Empty>
            }
            columns={[
              {
                title: 'Why',
                cell: ({ id, error, sensitive }) => (
                  <span className="audit-lines audit-words">
                    <span className="row">
                      <Link to={linkTo({ message: id })} aria-current={id === query.message}>
                        {error.code}
                      </Link>
                      {sensitive && <Badge tone="frozen">sensitive</Badge>}
                    </span>
                    {!sensitive && <small>{error.message}</small>}
                  </span>
                ),
              },
              { title: 'Kind', cell: ({ kind }) => kind },
              { title: 'Size', isNumber: true, cell: ({ bytes }) => counted(bytes, 'byte') },
              { title: 'Parked', cell: ({ parkedAt }) => <When at={parkedAt} /> },
            ]}
          />
        </Card>
      </div>
      {query.message && <ParkedPanel key={query.message} id={query.message} onClose={close} />}
    </div>
  );
}
