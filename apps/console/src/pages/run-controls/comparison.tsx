import { useEffect } from 'react';
import type { ChangeView, Comparison, Difference, Json } from '#contracts';
import { call, useAction } from '../../api/index.js';
import { Loading, Notice, Table } from '../../ui/index.js';
import { routeOf, type RunProps } from './controls.js';

export const CHANGED: Record<ChangeView['action'], string> = {
  supply: 'is given an output',
  edit: 'runs again with another input',
  reassign: 'goes to another agent',
  skip: 'is skipped',
  retry: 'runs again',
};

const shown = (value: Json | undefined) =>
  value === undefined ? <span className="muted">none</span> : <code>{JSON.stringify(value)}</code>;

/** `actual` is what was there, and `expected` what takes its place. */
export const Changes = ({ label, differences }: { label: string; differences: Difference[] }) => (
  <div className="controls-changes">
    <Table
      label={label}
      rows={differences}
      keyOf={({ path }) => path}
      empty={<p className="muted">No field differs.</p>}
      columns={[
        { title: 'Field', cell: ({ path }) => path.slice(1).replaceAll('/', '.') || 'All of it' },
        { title: 'Was', cell: ({ actual }) => shown(actual) },
        { title: 'Becomes', cell: ({ expected }) => shown(expected) },
      ]}
    />
  </div>
);

/** Showing it is what records that the takeover has been compared. */
export function TakeoverComparison({ run }: RunProps) {
  const { mutate, data, error } = useAction((route: string) =>
    call<Comparison>(`${route}/takeover/compare`, { method: 'POST' }),
  );
  const route = routeOf(run);
  useEffect(() => mutate(route), [mutate, route]);
  if (error) return <Notice tone="bad">{error.message}</Notice>;
  if (!data) return <Loading what="the changes" />;
  return data.changes.map(({ step, action, agent, expected, differences, masked }, at) => (
    <section key={at} className="controls-change">
      <h3>
        {step} {agent ? `goes to ${agent}` : CHANGED[action]}
      </h3>
      {expected !== undefined && <Changes label={`Change ${at + 1}, to ${step}`} differences={differences} />}
      {masked && <p className="muted">Masked fields are not compared.</p>}
    </section>
  ));
}
