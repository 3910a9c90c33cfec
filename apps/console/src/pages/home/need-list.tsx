import { useState } from 'react';
import { Link } from 'react-router';
import type {
  AgentView,
  DeviationView,
  DriftView,
  FleetStatus,
  FreezeView,
  Page,
  ReviewView,
} from '#contracts';
import { isOutage, useApi, useIdentity, withQuery } from '../../api/index.js';
import { Badge, Card, counted, Empty, Loaded, RunLink, When } from '../../ui/index.js';
import { FreezeButton } from '../run-controls/index.js';
import { type Need, needsIn, toneOf } from './needs.js';

/** Of each source. */
const AT_FIRST = 25;
const AT_MOST = 400;
const DRIFTED_RESULTS = 5;

export function NeedList({ status, agents }: { status: FleetStatus; agents: AgentView[] }) {
  const [limit, setLimit] = useState(AT_FIRST);
  const identity = useIdentity();
  const reviews = useApi<Page<ReviewView>>(withQuery('/reviews', { limit }));
  const freezes = useApi<Page<FreezeView>>('/freezes');
  const drifts = useApi<Page<DriftView>>('/drift');
  const deviations = useApi<Page<DeviationView>>(
    withQuery('/deviations', { state: 'open', kind: 'drift', limit: DRIFTED_RESULTS }),
  );
  const sources = Object.entries({ reviews, freezes, drift: drifts, deviations });
  const missing = sources.filter(([, { data, error }]) => !data || (error && !isOutage(error)));
  const needs = needsIn(
    {
      status,
      agents,
      reviews: reviews.data?.items ?? [],
      freezes: freezes.data?.items ?? [],
      drifts: drifts.data?.items ?? [],
      deviations: deviations.data?.items ?? [],
      identity,
    },
    reviews.dataUpdatedAt,
  );
  const unread = reviews.data?.next ? status.reviews - reviews.data.items.length : 0;
  const hidden = Math.max(0, needs.length - limit) + unread;
  return (
    <Card>
      {needs.length > 0 && (
        <ol className="home-needs" aria-label="What needs you">
          {needs.slice(0, limit).map((need) => (
            <Item key={need.key} need={need} />
          ))}
        </ol>
      )}
      {missing.slice(0, 1).map(([what, query]) => (
        <Loaded<unknown> key={what} query={query} what={`the ${what}`}>
          {() => null}
        </Loaded>
      ))}
      {needs.length + missing.length === 0 && (
        <Empty title="Nothing needs you">
          No review is open, no breaker has tripped, and nothing has drifted or is frozen.
        </Empty>
      )}
      {(hidden > 0 || deviations.data?.next) && (
        <div className="row">
          {hidden > 0 && <span className="muted">{counted(hidden, 'more waits', 'more wait')}.</span>}
          {hidden > 0 && limit < AT_MOST && <button onClick={() => setLimit(limit * 2)}>Show more</button>}
          {deviations.data?.next && <Link to="/audit?view=deviations">More drift is in the register</Link>}
        </div>
      )}
    </Card>
  );
}

function Item({ need }: { need: Need }) {
  const { kind, title, detail, since, run, note, action } = need;
  return (
    <li>
      <Badge tone={toneOf(need)}>{kind}</Badge>
      <div>
        <h2>{title}</h2>
        <p className="home-detail">{detail}</p>
        <div className="home-meta muted">
          {since && <When at={since} />}
          {run && <RunLink id={run} />}
          {note && <span>{note}</span>}
        </div>
      </div>
      {action === 'resume' ? (
        <FreezeButton scope="namespace" />
      ) : (
        <Link className="button" to={action.to} aria-description={title}>
          {action.label}
        </Link>
      )}
    </li>
  );
}
