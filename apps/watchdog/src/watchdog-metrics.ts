import type { Registry } from 'prom-client';
import { type Observer, PATROL_NAMES } from '#control';
import { instrumentsOf } from '#service';

const BY_PATROL = { patrol: PATROL_NAMES as string[] };

/** Counts what this watchdog did. It has no gauges: how the fleet stands is for the coordinators to read. */
export function watchdogMetrics(registry: Registry): Observer {
  const make = instrumentsOf(registry);
  const actions = make.counter('muster_watchdog_actions_total', BY_PATROL, 'Things that a patrol acted on.');
  const failures = make.counter(
    'muster_watchdog_failures_total',
    BY_PATROL,
    'Passes of a patrol that failed.',
  );
  const repairs = make.counter(
    'muster_watchdog_repairs_total',
    {},
    'Slots, timers and index entries that the audit repaired. It stays 0 in a healthy fleet.',
  );
  return {
    patrolled(patrol, _namespace, count) {
      if (count === 0) return;
      actions.inc({ patrol }, count);
      if (patrol === 'audit') repairs.inc({}, count);
    },
    patrolFailed: (patrol) => failures.inc({ patrol }),
  };
}
