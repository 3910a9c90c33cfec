import { lazy, Suspense } from 'react';
import { useAddress } from '../../ui/address.js';
import { Card, counted, Loaded, Loading, Notice } from '../../ui/index.js';
import { WorkflowChoice } from '../../ui/workflow-choice.js';
import type { Fleet } from './condition.js';
import { HandoffTable, NoHandoffs, useHandoffs } from './handoffs.js';

const MapDrawing = lazy(() => import('./map-drawing.js'));

/** More can't be read, and the time to lay them out grows faster than their number. */
const MAX_ARROWS = 120;

export function WorkMap(fleet: Fleet) {
  const { workflow } = useAddress().query;
  const query = useHandoffs(workflow);
  const items = query.data?.items ?? [];
  return (
    <>
      <Card
        title="Who works with whom"
        actions={
          <>
            {query.data && (
              <span className="muted">In the latest {counted(query.data.runs, 'closed run')}</span>
            )}
            <WorkflowChoice />
          </>
        }
      >
        <Loaded query={query} what="the map">
          {() =>
            items.length === 0 ? (
              <NoHandoffs />
            ) : (
              <Suspense fallback={<Loading what="the map" />}>
                <MapDrawing key={workflow} handoffs={items.slice(0, MAX_ARROWS)} {...fleet} />
              </Suspense>
            )
          }
        </Loaded>
        {items.length > MAX_ARROWS && (
          <Notice tone="plain">
            The map has the {MAX_ARROWS} busiest links. Choose a workflow, or read them all in the table.
          </Notice>
        )}
      </Card>
      {items.length > 0 && (
        <Card title="As a table">
          <HandoffTable handoffs={items} />
        </Card>
      )}
    </>
  );
}
