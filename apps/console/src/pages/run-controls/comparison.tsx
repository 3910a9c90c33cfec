import { useEffect } from 'react';
import type { ChangeView, Comparison, Json } from '#contracts';
import { call, useAction } from '../../api/index.js';
import { Loading, Notice } from '../../ui/index.js';
import { Comparison as SideBySide } from '../review/comparison.js';
import { routeOf, type RunProps } from './controls.js';

export const CHANGED: Record<ChangeView['action'], string> = {
  supply: 'is given an output',
  edit: 'runs again with another input',
  reassign: 'goes to another agent',
  skip: 'is skipped',
  retry: 'runs again',
};

interface ChangesProps {
  label: string;
  yours: Json;
  before: Json | undefined;
}

export const Changes = ({ label, yours, before }: ChangesProps) => (
  <div className="controls-changes">
    <SideBySide label={label} titles={['Yours', 'Before']} expected={yours} actual={before} />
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
  return data.changes.map(({ step, action, agent, expected, actual, masked }, at) => (
    <section key={at} className="controls-change">
      <h3>
        {step} {agent ? `goes to ${agent}` : CHANGED[action]}
      </h3>
      {expected !== undefined && (
        <Changes label={`Change ${at + 1}, to ${step}`} yours={expected} before={actual} />
      )}
      {masked && <p className="muted">Masked fields are not compared.</p>}
    </section>
  ));
}
