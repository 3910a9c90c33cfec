import { useMemo, useState } from 'react';
import { count } from './format.js';

const SHOWN_CHARACTERS = 20_000;

interface ValueProps {
  label: string;
  value: unknown;
  /** Shows a string as it stands, and not as JSON. */
  isText?: boolean;
}

/** Any payload, always as text. A long one is shown whole only on request. */
export function Value({ label, value, isText }: ValueProps) {
  const [isWhole, setWhole] = useState(false);
  const text = useMemo(
    () => (isText && typeof value === 'string' ? value : JSON.stringify(value ?? null, null, 2)),
    [value, isText],
  );
  const isCut = !isWhole && text.length > SHOWN_CHARACTERS;
  return (
    <div>
      <pre className="value" role="group" aria-label={label} tabIndex={0}>
        {isCut ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text}
      </pre>
      {isCut && (
        <button className="quiet" onClick={() => setWhole(true)}>
          Show all {count(text.length)} characters
        </button>
      )}
    </div>
  );
}
