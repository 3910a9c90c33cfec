import { CLOSED_STATES } from '#contracts';
import { INDEX, namespaceLimits } from '#engine';
import type { IndexEntry } from '#store';
import type { Beat, Patrol } from './patrol.js';

const PRUNED_TOGETHER = 200;
export const RUN_INDEXES = [
  INDEX.runs,
  INDEX.unarchived,
  INDEX.setAside,
  INDEX.a2a,
  ...CLOSED_STATES.map(INDEX.inState),
];

/** Deletes runs that have been closed, and the evidence of freezes that have ended, for longer than the namespace keeps them. */
export function retentionPatrol(beat: Beat): Patrol {
  const { store, surroundings } = beat;

  async function prune(byEnd: string, otherIndexes: string[], maxScore: number): Promise<number> {
    let pruned = 0;
    // A log that still owes a message is left, so the walk goes on from where it was and not from the start.
    for (let after: IndexEntry | undefined; ;) {
      const entries: IndexEntry[] = await store.range(byEnd, {
        order: 'ascending',
        limit: PRUNED_TOGETHER,
        after,
        maxScore,
      });
      const logs = entries.map(({ member }) => member);
      if (logs.length > 0) pruned += await store.prune(logs, [byEnd, ...otherIndexes]);
      if (logs.length < PRUNED_TOGETHER) return pruned;
      after = entries.at(-1);
    }
  }

  return {
    async runOnce(now) {
      const { policy } = await beat.policy();
      const maxScore = now - namespaceLimits(policy, surroundings.limits).retentionMs;
      return (
        // With an archive, runs leave only by eviction.
        (surroundings.archive ? 0 : await prune(INDEX.closed, RUN_INDEXES, maxScore)) +
        (await prune(INDEX.endedFreezes, [INDEX.freezes], maxScore))
      );
    },
  };
}
