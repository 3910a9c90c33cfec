import type { FleetStatus } from '#contracts';
import { BY_NAMESPACE, seconds } from '#service';
import type { GaugeMaker, NamespaceReader } from './fleet-gauges.js';

const OF_STATUS = [
  ['openRuns', 'muster_open_runs', 'Open runs that count against the ceiling.'],
  ['maxOpenRuns', 'muster_open_runs_ceiling', 'How many runs may be open.'],
  ['bytes', 'muster_namespace_bytes', "The size of the namespace's logs."],
  ['maxBytes', 'muster_namespace_budget_bytes', 'The size past which new runs are refused.'],
  ['reviews', 'muster_open_reviews', 'Reviews that wait for a person.'],
  ['freezes', 'muster_standing_freezes', 'Freezes that stand, of any scope.'],
  ['timers', 'muster_timers', 'Timers that are pending.'],
  ['leases', 'muster_leases', 'Leases that are held.'],
  ['outbox', 'muster_outbox_messages', 'Messages that are committed and not yet known to be sent.'],
] as const satisfies [keyof FleetStatus, string, string][];

const DUE_QUEUES = ['timers', 'leases', 'gates', 'outbox'] as const;

export const namespaceGauges = (make: GaugeMaker): NamespaceReader[] =>
  [statusGauges, delayGauges, troubleGauges, archiveGauges].map((gauges) => gauges(make));

function statusGauges(make: GaugeMaker): NamespaceReader {
  const gauges = OF_STATUS.map(
    ([field, name, help]) => [field, make.gauge(name, BY_NAMESPACE, help)] as const,
  );
  return async (muster_namespace, { fleet }) => {
    const status = await fleet.status();
    for (const [field, gauge] of gauges) gauge.set({ muster_namespace }, status[field]);
  };
}

function delayGauges(make: GaugeMaker): NamespaceReader {
  const overdue = make.gauge(
    'muster_overdue_seconds',
    { ...BY_NAMESPACE, queue: DUE_QUEUES },
    'For how long the earliest thing that is due has gone unclaimed. Coordinators claim the outbox, and watchdogs the rest.',
  );
  const reviewAge = make.gauge(
    'muster_oldest_review_age_seconds',
    BY_NAMESPACE,
    'How long the oldest open review has waited. 0 if none is open.',
  );
  return async (muster_namespace, { vitals }) => {
    const [ageMs, ...overdueMs] = await Promise.all([
      vitals.oldestReviewAgeMs(),
      ...DUE_QUEUES.map((queue) => vitals.overdueMs(queue)),
    ]);
    reviewAge.set({ muster_namespace }, seconds(ageMs));
    DUE_QUEUES.forEach((queue, at) => overdue.set({ muster_namespace, queue }, seconds(overdueMs[at] ?? 0)));
  };
}

function troubleGauges(make: GaugeMaker): NamespaceReader {
  const openIncidents = make.gauge('muster_open_incidents', BY_NAMESPACE, 'Incidents that have not closed.');
  const openDeviations = make.gauge(
    'muster_open_deviations',
    BY_NAMESPACE,
    'Deviations that have not been corrected.',
  );
  const droppedDeviations = make.gauge(
    'muster_dropped_deviations',
    BY_NAMESPACE,
    'Open deviations for which the register has had no room.',
  );
  const tripped = make.gauge(
    'muster_boundary_tripped',
    { ...BY_NAMESPACE, boundary: 'named' },
    '1 while the boundary holds, sheds or is escalated.',
  );
  return async (muster_namespace, { fleet, deviations }) => {
    const [incidents, { open, dropped }, boundaries] = await Promise.all([
      fleet.incidents(),
      deviations.counts(),
      fleet.boundaries(),
    ]);
    openIncidents.set({ muster_namespace }, incidents.filter(({ state }) => state === 'open').length);
    openDeviations.set({ muster_namespace }, open);
    droppedDeviations.set({ muster_namespace }, dropped);
    for (const { name, state } of boundaries)
      tripped.set({ muster_namespace, boundary: name }, Number(state !== 'clear'));
  };
}

function archiveGauges(make: GaugeMaker): NamespaceReader {
  const unarchived = make.gauge(
    'muster_unarchived_runs',
    { ...BY_NAMESPACE, status: ['waiting', 'set-aside'] },
    'Closed runs that the archive lacks. Absent where there is no archive.',
  );
  return async (muster_namespace, { vitals }) => {
    const runs = await vitals.unarchived();
    if (!runs) return;
    unarchived.set({ muster_namespace, status: 'waiting' }, runs.waiting);
    unarchived.set({ muster_namespace, status: 'set-aside' }, runs.setAside);
  };
}
