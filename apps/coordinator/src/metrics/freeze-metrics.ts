import { FREEZE_SCOPES, TAKEOVER_ACTIONS } from '#contracts';
import { BY_NAMESPACE, type Instruments, seconds } from '#service';
import { WAIT_SECONDS } from './deviation-metrics.js';
import type { EventFeed } from './event-feed.js';

const BY_SCOPE = { ...BY_NAMESPACE, scope: FREEZE_SCOPES };

export function countFreezes(make: Instruments, { runs, otherLogs }: EventFeed): void {
  const imposed = make.counter('muster_freezes_total', BY_SCOPE, 'Freezes that were imposed.');
  const durations = make.histogram(
    'muster_freeze_duration_seconds',
    BY_SCOPE,
    'How long a freeze stood.',
    WAIT_SECONDS,
  );
  const reminders = make.counter(
    'muster_freeze_reminders_total',
    BY_NAMESPACE,
    'Reminders of freezes that still stand.',
  );
  const escalations = make.counter(
    'muster_freeze_escalations_total',
    BY_NAMESPACE,
    'Reviews that were opened for a freeze past its TTL.',
  );
  const sealed = make.counter(
    'muster_evidence_sealed_total',
    BY_NAMESPACE,
    'Bundles of evidence that were sealed.',
  );
  const takeovers = make.counter(
    'muster_takeover_changes_total',
    { ...BY_NAMESPACE, action: TAKEOVER_ACTIONS },
    'Steps of frozen runs that people changed.',
  );
  otherLogs.on('freeze-imposed', ({ data: { scope } }, muster_namespace) =>
    imposed.inc({ muster_namespace, scope }),
  );
  otherLogs.on('freeze-lifted', ({ at, data: { scope, sinceMs } }, muster_namespace) =>
    durations.observe({ muster_namespace, scope }, seconds(at - sinceMs)),
  );
  otherLogs.on('freeze-reminded', (_event, muster_namespace) => reminders.inc({ muster_namespace }));
  otherLogs.on('freeze-escalated', (_event, muster_namespace) => escalations.inc({ muster_namespace }));
  otherLogs.on('evidence-sealed', (_event, muster_namespace) => sealed.inc({ muster_namespace }));
  runs.on('step-taken-over', ({ data: { action } }, muster_namespace) =>
    takeovers.inc({ muster_namespace, action }),
  );
}
