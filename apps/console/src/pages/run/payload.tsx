import { type ReactNode, useState } from 'react';
import type { Json } from '#contracts';
import { ERASED, MASK } from '#contracts/privacy';
import { Badge, count, Value } from '../../ui/index.js';
import { fieldsOf, textOf } from './words.js';

const HIDDEN = new Set([MASK, ERASED, '[held out]']);
/** What is larger or deeper than this reads better as JSON. */
const MOST = { characters: 4000, depth: 2 };
const BRIEF_CHARACTERS = 240;

function Fields({ label, value, depth }: { label: string; value: Json; depth: number }): ReactNode {
  if (typeof value === 'string' && HIDDEN.has(value)) return <Badge>{value}</Badge>;
  if (typeof value === 'string' && value) return <span className="run-text">{value}</span>;
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  const omitted = fieldsOf(value).$omitted;
  if (typeof omitted === 'number')
    return <span className="muted">{count(omitted)} bytes, too large to show here</span>;
  const text = JSON.stringify(value);
  if (entries.length === 0 || (Array.isArray(value) && text.length < 40)) return <code>{text}</code>;
  if (depth > MOST.depth) return <Value label={label} value={value} />;
  return (
    <dl className="run-fields">
      {entries.map(([name, inner]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <Fields label={name} value={inner} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A value, field by field where it is small enough. */
export const Readable = ({ label, value = null }: { label: string; value: Json | undefined }) =>
  textOf(value).length > MOST.characters ? (
    <Value label={label} value={value} />
  ) : (
    <Fields label={label} value={value} depth={0} />
  );

export function Section({
  title,
  action,
  children,
}: {
  title: string;
  action?: ReactNode;
  children: ReactNode;
}) {
  return (
    <div className="run-section" role="group" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {action}
      </header>
      {children}
    </div>
  );
}

/** Nothing, if there is no value. */
export function Payload({ title, value }: { title: string; value: Json | undefined }) {
  const [isJson, setJson] = useState(false);
  if (value === undefined) return null;
  const toggle = (
    <button
      className="quiet"
      aria-pressed={isJson}
      aria-label={`${title} as JSON`}
      onClick={() => setJson(!isJson)}
    >
      JSON
    </button>
  );
  return (
    <Section title={title} action={toggle}>
      {isJson ? (
        <Value label={title} value={value} />
      ) : (
        <div className="run-payload" tabIndex={0}>
          <Readable label={title} value={value} />
        </div>
      )}
    </Section>
  );
}

/** Its content is made, and read, only once it is opened. */
export function Disclosure({ summary, children }: { summary: ReactNode; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="run-disclosure" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <div className="run-section">{children}</div>}
    </details>
  );
}

/** Takes a `Failure`, or the mask that stands for one. A long message, such as a stack trace, is cut or scrolls. */
export function FailureText({ error, isBrief = false }: { error: unknown; isBrief?: boolean }) {
  const { code, message = error as Json } = fieldsOf(error as Json);
  const whole = textOf(message);
  const isLong = whole.length > BRIEF_CHARACTERS;
  const scrolls = isLong && !isBrief;
  return (
    <span className={scrolls ? 'run-text run-long' : 'run-text'} tabIndex={scrolls ? 0 : undefined}>
      {isLong && isBrief ? `${whole.slice(0, BRIEF_CHARACTERS).replace(/\s+/g, ' ')}…` : whole}{' '}
      {code && !whole.endsWith(`${textOf(code)}.`) && <code>{textOf(code)}</code>}
    </span>
  );
}
