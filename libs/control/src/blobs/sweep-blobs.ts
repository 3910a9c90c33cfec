import { type BlobRecord, INDEX } from '#engine';
import type { IndexEntry } from '#store';
import type { Space } from '../commit/space.js';
import { logFailure } from '../routines.js';
import { keyOfBlob } from './blobs.js';

const SWEPT_TOGETHER = 20;
const HOLDERS_PER_CHECK = 50;

/**
 * Deletes the blobs that no run holds any more. It asks after the runs, and doesn't wait to be told, so it
 * doesn't matter where or how a run has gone. It falls to the coordinators, as they alone have the blob store.
 */
export async function sweepBlobs(space: Space): Promise<void> {
  const { clock, logger } = space.commons.surroundings;
  const query = { order: 'ascending', limit: SWEPT_TOGETHER, maxScore: clock.now() } as const;
  for (let after: IndexEntry | undefined; ;) {
    const due: IndexEntry[] = await space.store.range(INDEX.blobs, { ...query, after });
    const outcomes = await Promise.allSettled(due.map(({ member }) => sweep(space, member)));
    const failures = outcomes.filter((outcome) => outcome.status === 'rejected');
    if (failures[0]) logFailure(logger, failures[0].reason, 'A blob could not be swept.');
    if (due.length < SWEPT_TOGETHER || failures.length === due.length) return;
    after = due.at(-1);
  }
}

async function sweep(space: Space, log: string): Promise<void> {
  const { name, loop, store, commons } = space;
  const oldest = await loop.execute(log, undefined, ({ log: { state } }) =>
    oldestHolders(state as BlobRecord),
  );
  const gone: string[] = [];
  for (const run of oldest) {
    if (await isKept(space, run)) break;
    gone.push(run);
  }
  const blob = await loop.execute(log, { type: 'check-blob', gone }, ({ log: { state } }) => ({
    ...(state as BlobRecord),
  }));
  if (blob.seq > 0 && !blob.isDiscarded) return;
  await commons.blobs.delete(keyOfBlob(name, log));
  if ((await store.prune([log], [INDEX.blobs])) > 0)
    commons.surroundings.observer.blobMoved?.(name, 'deleted', blob.content?.size ?? 0);
}

function oldestHolders({ holders, isDiscarded }: BlobRecord): string[] {
  const oldest: string[] = [];
  for (const run of holders) if (isDiscarded || oldest.push(run) === HOLDERS_PER_CHECK) break;
  return oldest;
}

const isKept = ({ runLogs }: Space, id: string): Promise<boolean> =>
  runLogs.execute(id, undefined, ({ log: { run } }) => run !== undefined && run.erasedAt === undefined);
