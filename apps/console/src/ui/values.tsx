import { useMemo, useState, useSyncExternalStore } from 'react';
import { Link } from 'react-router';
import { path } from '../api/index.js';
import { count, span } from './format.js';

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

let now = Date.now();
const tickers = new Set<() => void>();
setInterval(() => {
  now = Date.now();
  for (const tick of tickers) tick();
}, 1000);

function everySecond(tick: () => void): () => void {
  tickers.add(tick);
  return () => tickers.delete(tick);
}

export const useNow = (): number => useSyncExternalStore(everySecond, () => now);

function distanceTo(atMs: number): string {
  const ms = Math.abs(now - atMs);
  if (ms < 10_000) return 'just now';
  const words = span(ms).replace(/\.\d/, '');
  return atMs < now ? `${words} ago` : `in ${words}`;
}

export function When({ at }: { at: string }) {
  const words = useSyncExternalStore(everySecond, () => distanceTo(Date.parse(at)));
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {words}
    </time>
  );
}

/** Runs that start together begin alike, so it shows the id's end. */
export const RunLink = ({ id }: { id: string }) => (
  <Link to={path`/runs/${id}`} title={id} className="unbroken">
    <code>…{id.slice(-8)}</code>
  </Link>
);

export const AgentLink = ({ name }: { name: string }) => <Link to={path`/agents/${name}`}>{name}</Link>;
