import type { DeviationFilter } from '#contracts';
import { useAddress } from '../../ui/address.js';
import { Field, textIn } from '../../ui/index.js';
import { KINDS } from './deviation-kinds.js';

const FILTERS = [
  'text',
  'state',
  'kind',
  'agent',
  'owner',
  'since',
  'run',
  'source',
] satisfies (keyof DeviationFilter)[];

const STATES = { '': 'Any', open: 'Open', corrected: 'Corrected' };
const TIMES = {
  '': 'At any time',
  '1h': 'In the last hour',
  '24h': 'In the last day',
  '7d': 'In the last week',
  '30d': 'In the last 30 days',
};
const KIND_TITLES = {
  '': 'Any',
  ...Object.fromEntries(Object.entries(KINDS).map(([kind, { title }]) => [kind, title])),
};

const eachFilter = (valueOf: (name: string) => string | undefined) =>
  Object.fromEntries(FILTERS.map((name) => [name, valueOf(name)]));

export function useDeviationFilter() {
  const { query } = useAddress();
  const filter = eachFilter((name) => query[name]);
  return { filter, isFiltered: Object.values(filter).some(Boolean) };
}

export function DeviationFilters() {
  const { change } = useAddress();
  const { filter, isFiltered } = useDeviationFilter();
  function apply(form: HTMLFormElement | null): void {
    const given = new FormData(form ?? undefined);
    change(eachFilter((name) => textIn(given, name)));
  }
  // What is typed counts once it is sent. A link or "Clear" changes the address, and the fields then follow it.
  const follow = (name: string) => (control: HTMLInputElement | HTMLSelectElement | null) => {
    const value = filter[name] ?? '';
    if (control && control.dataset.applied !== value) control.value = control.dataset.applied = value;
  };
  const text = (name: string, label: string) => (
    <Field label={label}>
      <input name={name} type="search" ref={follow(name)} />
    </Field>
  );
  const choice = (name: string, label: string, options: Record<string, string>) => (
    <Field label={label}>
      <select name={name} ref={follow(name)} onChange={(event) => apply(event.target.form)}>
        {Object.keys({ ...options, [filter[name] ?? '']: '' }).map((value) => (
          <option key={value} value={value}>
            {Object.hasOwn(options, value) ? options[value] : value}
          </option>
        ))}
      </select>
    </Field>
  );
  return (
    <form
      className="audit-filters"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        apply(event.currentTarget);
      }}
    >
      {text('text', 'Words')}
      {choice('state', 'State', STATES)}
      {choice('kind', 'Kind', KIND_TITLES)}
      {choice('since', 'Detected', TIMES)}
      {text('agent', 'Agent')}
      {text('owner', 'Owned by')}
      {filter.run && text('run', 'Run')}
      {filter.source && text('source', 'Source')}
      <div className="row">
        <button>Search</button>
        {isFiltered && (
          <button type="button" className="quiet" onClick={() => apply(null)}>
            Clear
          </button>
        )}
      </div>
    </form>
  );
}
