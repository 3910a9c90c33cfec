import type { Observer } from '#control';
import type { Instruments } from './instruments.js';

export type ExportMetrics = Required<Pick<Observer, 'exported' | 'exportDropped'>>;

export function exportMetrics(make: Instruments): ExportMetrics {
  const items = make.counter(
    'muster_export_items_total',
    ['sink', 'outcome'],
    'Tries at sending a span or a statement.',
  );
  const dropped = make.counter(
    'muster_export_dropped_runs_total',
    ['sink'],
    'Closed runs that were never exported.',
  );
  return {
    exported: (sink, outcome, count) => items.inc({ sink, outcome }, count),
    exportDropped: (sink) => dropped.inc({ sink }),
  };
}
