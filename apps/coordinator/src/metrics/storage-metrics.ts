import type { Observer } from '#control';
import { BY_NAMESPACE, type Instruments, seconds } from '#service';

const COMMIT_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5];
const BATCH_SIZES = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512];

export function commitMetrics(make: Instruments): Observer {
  const durations = make.histogram(
    'muster_commit_duration_seconds',
    {},
    'The time that one commit to Redis took.',
    COMMIT_SECONDS,
  );
  const sizes = make.histogram(
    'muster_commit_batch_commands',
    {},
    'Commands and readings in one commit.',
    BATCH_SIZES,
  );
  const misses = make.counter(
    'muster_commit_misses_total',
    {},
    'Commands that were decided again, because their log or the policy had changed.',
  );
  const failures = make.counter(
    'muster_commit_failures_total',
    {},
    'Commits that failed, or for which the logs could not be read.',
  );
  const refusals = make.counter(
    'muster_runs_refused_total',
    { ...BY_NAMESPACE, limit: ['open-runs', 'bytes', 'memory'] },
    'Runs that were refused at the door.',
  );
  return {
    batchCommitted(batch) {
      durations.observe({}, seconds(batch.durationMs));
      sizes.observe({}, batch.commands);
      if (batch.misses > 0) misses.inc({}, batch.misses);
    },
    commitFailed: () => failures.inc({}),
    runRefused: (muster_namespace, limit) => refusals.inc({ muster_namespace, limit }),
  };
}

export function blobMetrics(make: Instruments): Observer {
  const labels = { ...BY_NAMESPACE, change: ['written', 'read', 'deleted'] } as const;
  const blobs = make.counter('muster_blobs_total', labels, 'Blobs that were written, read and deleted.');
  const bytes = make.counter('muster_blob_bytes_total', labels, 'The sizes of those blobs.');
  return {
    blobMoved(muster_namespace, change, size) {
      blobs.inc({ muster_namespace, change });
      bytes.inc({ muster_namespace, change }, size);
    },
  };
}

export function keyMetrics(make: Instruments): Observer {
  const rewrapped = make.counter(
    'muster_data_keys_rewrapped_total',
    {},
    'Data keys that rotation wrapped anew.',
  );
  const misses = make.counter(
    'muster_master_key_misses_total',
    {},
    'Readings of a log whose master key this coordinator lacks.',
  );
  return { keysRewrapped: (count) => rewrapped.inc({}, count), keyMissed: () => misses.inc({}) };
}
