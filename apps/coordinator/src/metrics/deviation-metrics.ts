import { DEVIATION_KINDS, type DeviationView } from '#contracts';
import { tokensOf } from '#engine';
import { BY_AGENT, BY_NAMESPACE, BY_WORKFLOW, type Instruments, seconds } from '#service';
import type { EventFeed } from './event-feed.js';
import { workflowOf } from './labels.js';

/** For what waits for people, and so reaches to a week. */
export const WAIT_SECONDS = [0.1, 1, 5, 15, 60, 300, 900, 3600, 14_400, 86_400, 259_200, 604_800];

const between = (from: string, to: string): number => seconds(Date.parse(to) - Date.parse(from));

export function countDrift(make: Instruments, { runs, otherLogs }: EventFeed): void {
  const drifts = make.counter(
    'muster_drifts_total',
    { ...BY_AGENT, where: ['run', 'fleet'] },
    "Drift that was found, in a run or among an agent's instances.",
  );
  const reloads = make.histogram(
    'muster_reload_duration_seconds',
    { ...BY_NAMESPACE, outcome: ['confirmed', 'approved', 'frozen'] },
    'From asking an agent to reload to the end of its pause.',
    WAIT_SECONDS,
  );
  const trips = make.counter(
    'muster_watches_tripped_total',
    { ...BY_WORKFLOW, watch: 'as-seen' },
    'Watches that tripped.',
  );
  runs.on('drift-detected', ({ data: { agent } }, muster_namespace) =>
    drifts.inc({ muster_namespace, agent, where: 'run' }),
  );
  otherLogs.on('instances-drifted', ({ data: { agent } }, muster_namespace) =>
    drifts.inc({ muster_namespace, agent, where: 'fleet' }),
  );
  otherLogs.on('reload-ended', ({ at, data }, muster_namespace) =>
    reloads.observe({ muster_namespace, outcome: data.how }, seconds(at - data.sinceMs)),
  );
  runs.on('watch-tripped', ({ data: { watch } }, muster_namespace, run) =>
    trips.inc({ muster_namespace, workflow: workflowOf(run), watch }),
  );
}

/** Counts the register's own events, so each deviation is counted once, by whichever coordinator wrote it. */
export function countDeviations(make: Instruments, { otherLogs }: EventFeed): void {
  const labels = { ...BY_NAMESPACE, kind: DEVIATION_KINDS };
  const detections = make.histogram(
    'muster_deviation_detection_seconds',
    labels,
    'From when a deviation began, as far as is known, to when it was found.',
    WAIT_SECONDS,
  );
  const corrections = make.histogram(
    'muster_deviation_correction_seconds',
    labels,
    'From when a deviation was found to when it was corrected.',
    WAIT_SECONDS,
  );

  function countCorrection(
    muster_namespace: string,
    { kind, detectedAt, correctedAt }: Pick<DeviationView, 'kind' | 'detectedAt' | 'correctedAt'>,
  ): void {
    if (correctedAt) corrections.observe({ muster_namespace, kind }, between(detectedAt, correctedAt));
  }

  otherLogs.on('deviation-registered', ({ data: { deviation } }, muster_namespace) => {
    const { kind, beganAt, detectedAt } = deviation;
    detections.observe({ muster_namespace, kind }, between(beganAt, detectedAt));
    countCorrection(muster_namespace, deviation);
  });
  otherLogs.on('deviation-corrected', ({ data }, namespace) => countCorrection(namespace, data));
}

export function countRewinds(make: Instruments, { runs }: EventFeed): void {
  const rewinds = make.counter('muster_rewinds_total', BY_WORKFLOW, 'Runs that a rewind started.');
  const saved = make.counter(
    'muster_rewind_saved_tokens_total',
    BY_WORKFLOW,
    'Tokens that had gone into the results which rewinds kept.',
  );
  runs.on('run-submitted', ({ data }, muster_namespace, run) => {
    if (data.rewindOf) rewinds.inc({ muster_namespace, workflow: workflowOf(run) });
  });
  runs.on('step-reused', ({ data: { saving } }, muster_namespace, run) => {
    if (saving) saved.inc({ muster_namespace, workflow: workflowOf(run) }, tokensOf(saving));
  });
}
