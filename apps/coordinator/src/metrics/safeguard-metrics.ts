import { BY_AGENT, BY_NAMESPACE, BY_WORKFLOW, type Instruments } from '#service';
import { attemptEndedBy } from './attempt-metrics.js';
import type { EventFeed } from './event-feed.js';
import { workflowOf } from './labels.js';

/** Counts what contracts, authority and the check of clocks have caught. */
export function countSafeguards(make: Instruments, { runs }: EventFeed): void {
  const breaches = make.counter(
    'muster_contract_breaches_total',
    BY_AGENT,
    'Attempts whose answer broke a contract or a brief.',
  );
  const redos = make.counter(
    'muster_steps_redone_total',
    BY_WORKFLOW,
    'Steps that were set aside because a result had expired, the step that would use it included.',
  );
  const denials = make.counter(
    'muster_access_denials_total',
    { ...BY_NAMESPACE, action: ['start', 'hand-off', 'delegate', 'write', 'answer', 'authorize', 'review'] },
    'Acts within runs that were denied.',
  );
  const skews = make.counter(
    'muster_clock_skew_detections_total',
    BY_AGENT,
    'Attempts whose stamps came from too far ahead.',
  );
  runs.on('task-failed', (event, muster_namespace, run) => {
    const attempt = event.data.error.code === 'contract-breach' && attemptEndedBy(run, event);
    if (attempt) breaches.inc({ muster_namespace, agent: attempt.terms.agent });
  });
  runs.on('step-superseded', (_event, muster_namespace, run) =>
    redos.inc({ muster_namespace, workflow: workflowOf(run) }),
  );
  runs.on('access-denied', ({ data: { action } }, muster_namespace) =>
    denials.inc({ muster_namespace, action }),
  );
  runs.on('clock-skew-detected', ({ data: { agent } }, muster_namespace) =>
    skews.inc({ muster_namespace, agent }),
  );
}

export function countPrivateRuns(make: Instruments, { runs }: EventFeed): void {
  const changes = ['submitted', 'revealed', 'erased'] as const;
  const privateRuns = make.counter(
    'muster_private_runs_total',
    { ...BY_NAMESPACE, change: changes },
    'What happened to private runs.',
  );
  for (const change of changes) {
    runs.on(`run-${change}`, (_event, muster_namespace, run) => {
      if (run.terms.privacy) privateRuns.inc({ muster_namespace, change });
    });
  }
}
