import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { isOutage } from '../api/index.js';
import type { Tone } from './badges.js';

export function Notice({ tone, action, children }: { tone: Tone; action?: ReactNode; children: ReactNode }) {
  return (
    <div className="notice" data-tone={tone} role={tone === 'bad' ? 'alert' : 'status'}>
      <div>{children}</div>
      {action}
    </div>
  );
}

/** The children say what would make something appear. */
export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="blank">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export const Loading = ({ what }: { what: string }) => (
  <p className="blank" role="status" aria-busy>
    Loading {what}…
  </p>
);

interface LoadedProps<Answer> {
  query: UseQueryResult<Answer>;
  /** Such as "the agents". */
  what: string;
  children: (answer: Answer) => ReactNode;
}

/** In an outage it goes on showing what it last had, under the shell's warning. */
export function Loaded<Answer>({ query: { data, error, refetch }, what, children }: LoadedProps<Answer>) {
  if (data !== undefined && (!error || isOutage(error))) return children(data);
  if (!error) return <Loading what={what} />;
  return (
    <Notice tone="bad" action={<button onClick={() => void refetch()}>Try again</button>}>
      <strong>Can't show {what}.</strong> {error.message}
    </Notice>
  );
}
