import { type ReactNode, useState } from 'react';
import type { EventView, StepDetail } from '#contracts';
import { Badge, count, span } from '../../../ui/index.js';
import { Disclosure, FailureText, Payload, Readable, Section } from '../payload.js';
import { textOf } from '../words.js';
import { eventsOf } from './detail.js';

const AT_A_TIME = 20;

function Listed({ title, children }: { title: string; children: ReactNode[] }) {
  const [shown, setShown] = useState(AT_A_TIME);
  if (children.length === 0) return null;
  return (
    <Section title={title}>
      <div>{children.slice(0, shown)}</div>
      {children.length > shown && (
        <button onClick={() => setShown(shown + 5 * AT_A_TIME)}>Show more of {count(children.length)}</button>
      )}
    </Section>
  );
}

function ToolCall({ data: { tool, args, result, error, durationMs, repeats, isOutOfBrief } }: EventView) {
  const summary = (
    <>
      <code>{textOf(tool)}</code> {error && <Badge tone="bad">failed</Badge>}{' '}
      {repeats && <Badge tone="warn">repeat</Badge>}{' '}
      {isOutOfBrief && <Badge tone="warn">not in its brief</Badge>}{' '}
      {typeof durationMs === 'number' && <span className="muted">{span(durationMs)}</span>}
    </>
  );
  return (
    <Disclosure summary={summary}>
      {error && <FailureText error={error} />}
      <Payload title="Arguments" value={args} />
      <Payload title="Result" value={result} />
    </Disclosure>
  );
}

/** What an agent put in the trace as it worked. */
export const Records = ({ detail }: { detail: StepDetail }) => (
  <>
    <Listed title="Notes">
      {eventsOf(detail, 'note-added').map(({ seq, data }) => (
        <div key={seq} className="run-note">
          <strong>{textOf(data.key)}</strong>
          <Readable label="Note" value={data.note} />
        </div>
      ))}
    </Listed>
    <Listed title="Tool calls">
      {eventsOf(detail, 'tool-called').map((event) => (
        <ToolCall key={event.seq} {...event} />
      ))}
    </Listed>
  </>
);
