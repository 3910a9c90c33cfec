import { type CSSProperties, useMemo } from 'react';
import type { RunSequence, SequenceMessage } from '#contracts';
import { Loaded, span } from '../../ui/index.js';
import { Rows } from './rows.js';
import { StepLink, useReading, useRun } from './run-context.js';
import './sequence.css';

function Message({ message, columns }: { message: SequenceMessage; columns: Map<string, number> }) {
  const { run } = useRun();
  const { kind, from, to = from, text, path, at } = message;
  const [start = 0, end = 0] = [columns.get(from), columns.get(to)];
  const place = { '--first': Math.min(start, end), '--across': Math.abs(end - start) } as CSSProperties;
  const content = (
    <>
      <span className="run-message-time muted">
        {span(Math.max(0, Date.parse(at) - Date.parse(run.createdAt)))}
      </span>
      <span className="run-message" data-kind={kind} data-back={end < start || undefined} style={place}>
        <span className="unseen">{kind === 'note' ? `${from}: ` : `${from} to ${to}: `}</span>
        <span className="run-cut" title={text}>
          {text}
        </span>
      </span>
    </>
  );
  return path ? (
    <StepLink step={path} className="run-row">
      {content}
    </StepLink>
  ) : (
    <div className="run-row">{content}</div>
  );
}

function Diagram({ messages }: { messages: SequenceMessage[] }) {
  const columns = useMemo(() => {
    const names = new Set(messages.flatMap(({ from, to = from }) => [from, to]));
    return new Map(Array.from(names, (name, index) => [name, index]));
  }, [messages]);
  const head = (
    <div className="run-parties">
      {Array.from(columns.keys(), (name) => (
        <strong key={name} className="run-cut" title={name}>
          {name}
        </strong>
      ))}
    </div>
  );
  return (
    <Rows
      label="Sequence"
      className="run-sequence"
      style={{ '--parties': columns.size } as CSSProperties}
      rows={messages}
      height={36}
      head={head}
    >
      {(message) => <Message message={message} columns={columns} />}
    </Rows>
  );
}

export const Sequence = () => (
  <Loaded query={useReading<RunSequence>('sequence')} what="the sequence">
    {({ items }) => <Diagram messages={items} />}
  </Loaded>
);
