import { useState } from 'react';
import type { EventView, Page, TracedEvent } from '#contracts';
import { count, Loaded, span } from '../../ui/index.js';
import { Disclosure, Readable } from './payload.js';
import { StepLink, useReading, useRun } from './run-context.js';

const PAGE_SIZE = 100;

export function EventList({ events }: { events: EventView[] }) {
  const { run, unmasked } = useRun();
  return (
    <ol className="run-events">
      {events.map(unmasked).map(({ seq, type, at, node, actor, data }) => (
        <li key={seq}>
          <Disclosure
            summary={
              <>
                <span className="run-event-seq muted">{seq}</span>
                <strong data-tone={data.error || /drift|tripped/.test(type) ? 'bad' : undefined}>
                  {type.replaceAll('-', ' ')}
                </strong>{' '}
                {node} {actor && <span className="muted">by {actor}</span>}
                <time className="muted" dateTime={at} title={new Date(at).toLocaleString()}>
                  {span(Math.max(0, Date.parse(at) - Date.parse(run.createdAt)))}
                </time>
              </>
            }
          >
            <Readable label={`Event ${seq}`} value={data} />
            {node && <StepLink step={node}>Open the step</StepLink>}
          </Disclosure>
        </li>
      ))}
    </ol>
  );
}

export function Events() {
  const { steps, seq: total } = useRun().tree.outline;
  // An event has the path of its time, and a step that was set aside has another by now.
  const paths = new Map(steps.map(({ action, path }) => [action, path]));
  const [after, setAfter] = useState(0);
  const page = useReading<Page<TracedEvent>>('events', { after: String(after), limit: String(PAGE_SIZE) });
  const last = Math.floor((total - 1) / PAGE_SIZE) * PAGE_SIZE;
  const turns = { First: 0, Earlier: after - PAGE_SIZE, Later: after + PAGE_SIZE, Last: last };
  return (
    <>
      {last > 0 && (
        <div className="run-toolbar">
          <p className="muted">
            {count(after + 1)} to {count(Math.min(total, after + PAGE_SIZE))} of {count(total)} events
          </p>
          <div className="row">
            {Object.entries(turns).map(([title, to]) => (
              <button key={title} disabled={to === after || to < 0 || to > last} onClick={() => setAfter(to)}>
                {title}
              </button>
            ))}
          </div>
        </div>
      )}
      <div className="card">
        <Loaded query={page} what="the events">
          {({ items }) => (
            <EventList events={items.map((event) => ({ ...event, node: paths.get(event.action) ?? '' }))} />
          )}
        </Loaded>
      </div>
    </>
  );
}
