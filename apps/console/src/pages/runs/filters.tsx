import { type ComponentProps, useState } from 'react';
import { Link, useSearchParams } from 'react-router';
import { RUN_STATES } from '#contracts/states';
import { useNames } from '../../api/index.js';
import { Field, textIn } from '../../ui/index.js';

const NAMES = ['text', 'state', 'workflow', 'agent', 'since', 'error', 'labels'] as const;
export type Filter = Partial<Record<(typeof NAMES)[number], string>>;

const HOUR_MS = 3_600_000;
const PERIODS = new Map([
  ['1h', { title: 'Last hour', ms: HOUR_MS }],
  ['24h', { title: 'Last 24 hours', ms: 24 * HOUR_MS }],
  ['7d', { title: 'Last 7 days', ms: 7 * 24 * HOUR_MS }],
  ['30d', { title: 'Last 30 days', ms: 30 * 24 * HOUR_MS }],
]);

export const filterIn = (read: (name: string) => string | null): Filter =>
  Object.fromEntries(NAMES.flatMap((name) => (read(name) ? [[name, read(name)]] : [])));

/** The address holds a period, so that a bookmark stays useful. The API takes a time, and so does the address. */
export function timeOf(since: string | undefined, nowMs: number): string | undefined {
  const period = PERIODS.get(since ?? '');
  return period ? new Date(nowMs - period.ms).toISOString() : since;
}

export function Filters({ filter }: { filter: Filter }) {
  const [, setQuery] = useSearchParams();
  const [workflows, agents] = [useNames('Workflow'), useNames('Agent')];
  const apply = (form: HTMLFormElement): void =>
    setQuery(filterIn((name) => textIn(new FormData(form), name)));
  const choice = (name: keyof Filter, label: string, values: readonly string[]) => (
    <Field label={label}>
      <select
        name={name}
        value={filter[name] ?? ''}
        onChange={({ target }) => target.form && apply(target.form)}
      >
        {[...new Set(['', ...values, filter[name] ?? ''])].map((value) => (
          <option key={value} value={value}>
            {(name === 'since' && PERIODS.get(value)?.title) || value || 'Any'}
          </option>
        ))}
      </select>
    </Field>
  );
  const words = (name: keyof Filter, label: string, placeholder: string) => (
    <Field label={label}>
      <Words name={name} applied={filter[name] ?? ''} placeholder={placeholder} />
    </Field>
  );
  return (
    <form
      role="search"
      className="runs-filters"
      onSubmit={(event) => {
        event.preventDefault();
        apply(event.currentTarget);
      }}
    >
      {words('text', 'Words or id', "Words in the trace, or a run's id")}
      {choice('state', 'State', RUN_STATES)}
      {choice('workflow', 'Workflow', workflows)}
      {choice('agent', 'Agent', agents)}
      {choice('since', 'Started', [...PERIODS.keys()])}
      {words('error', 'Error code', 'Any')}
      {words('labels', 'Labels', 'name=value')}
      <div className="row">
        <button>Search</button>
        {Object.keys(filter).length > 0 && <Link to="/runs">Clear</Link>}
      </div>
    </form>
  );
}

/** It follows the address when that changes, and keeps the focus. */
function Words({ applied, ...input }: { applied: string } & ComponentProps<'input'>) {
  const [typed, setTyped] = useState({ over: applied, text: applied });
  if (typed.over !== applied) setTyped({ over: applied, text: applied });
  return (
    <input
      {...input}
      value={typed.text}
      onChange={({ target }) => setTyped({ over: applied, text: target.value })}
    />
  );
}
