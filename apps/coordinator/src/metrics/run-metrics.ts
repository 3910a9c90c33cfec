import { CLOSED_STATES } from '#contracts';
import { SCHEDULE_PREFIX } from '#engine';
import { BY_NAMESPACE, BY_WORKFLOW, type Instruments, seconds } from '#service';
import type { EventFeed } from './event-feed.js';
import { reasonLabel, workflowOf } from './labels.js';

/** Runs wait for timers and people, so they reach to a week. */
const RUN_SECONDS = [
  0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400, 43_200, 86_400, 259_200,
  604_800,
];

export function countRuns(make: Instruments, { runs }: EventFeed): void {
  const started = make.counter(
    'muster_runs_started_total',
    BY_WORKFLOW,
    'Runs that were accepted, child runs included.',
  );
  const closed = make.counter(
    'muster_runs_closed_total',
    { ...BY_WORKFLOW, state: CLOSED_STATES },
    'Runs that closed.',
  );
  const durations = make.histogram(
    'muster_run_duration_seconds',
    BY_WORKFLOW,
    'From the submission of a run to its close.',
    RUN_SECONDS,
  );
  runs.on('run-submitted', (_event, muster_namespace, run) =>
    started.inc({ muster_namespace, workflow: workflowOf(run) }),
  );
  runs.on('run-closed', ({ at, data }, muster_namespace, run) => {
    const workflow = workflowOf(run);
    closed.inc({ muster_namespace, workflow, state: data.state });
    durations.observe({ muster_namespace, workflow }, seconds(at - run.submitted.at));
  });
}

export function countFirings(make: Instruments, { otherLogs }: EventFeed): void {
  const outcomes = ['started', 'skipped', 'queued', 'replaced'] as const;
  const firings = make.counter(
    'muster_schedule_firings_total',
    { ...BY_NAMESPACE, schedule: 'named', outcome: outcomes },
    'What schedules did when they were due. A firing that was queued or replaced counts again once it starts.',
  );
  for (const outcome of outcomes) {
    otherLogs.on(`firing-${outcome}`, (_event, muster_namespace, log) =>
      firings.inc({ muster_namespace, schedule: log.slice(SCHEDULE_PREFIX.length), outcome }),
    );
  }
}

export function countReviews(make: Instruments, { runs }: EventFeed): void {
  const opened = make.counter(
    'muster_reviews_opened_total',
    { ...BY_NAMESPACE, reason: 'as-seen' },
    "Reviews that were opened. The reason is `review`, `question`, `critical`, `auth-required`, or an error's code.",
  );
  const decided = make.counter(
    'muster_reviews_decided_total',
    { ...BY_NAMESPACE, verdict: ['approve', 'reject', 'correct'] },
    'Reviews that a person decided.',
  );
  const reminders = make.counter(
    'muster_review_reminders_total',
    BY_NAMESPACE,
    'Reminders of reviews that still wait.',
  );
  runs.on('review-opened', ({ data }, muster_namespace) =>
    opened.inc({ muster_namespace, reason: reasonLabel(data.reason) }),
  );
  runs.on('review-decided', ({ data }, muster_namespace) =>
    decided.inc({ muster_namespace, verdict: data.verdict }),
  );
  runs.on('review-reminder', (_event, muster_namespace) => reminders.inc({ muster_namespace }));
}
