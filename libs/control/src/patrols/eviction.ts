import { INDEX } from '#engine';
import { type Archive, ARCHIVED_HEAD, type Eviction, type Holding, type IndexEntry } from '#store';
import { headOf } from '../archive/both-homes.js';
import { Copier } from '../archive/copier.js';
import { masterOf } from '../privacy/key-ring.js';
import { stayOf } from './archive.js';
import type { Beat, Patrol } from './patrol.js';
import { RUN_INDEXES } from './retention.js';

const TOGETHER = 200;
const MAX_PAGES_PER_PASS = 25;
const ROUND_MS = 60_000;

/** Runs begin to leave early at this share of the use at which new runs would be refused. */
const PRESSURE_AT = 0.8;
/** Even then they stay this long: a command to start one may still be on its way a second time. */
const LEAST_STAY_MS = 10_000;

/**
 * Takes closed runs out of Redis once their stay is over, or sooner if memory is short. It goes by no record of
 * what was copied: it asks the archive what it holds now, and Redis lets go only of a log with that very head.
 */
export function evictionPatrol(beat: Beat, archive: Archive): Patrol {
  const { namespace, store, surroundings } = beat;
  const archived = archive.namespace(namespace);
  const copier = new Copier(namespace, archive, surroundings);
  /** A run that can't leave is passed over until the next round. */
  let round: { endsAtMs: number; after?: IndexEntry | undefined } = { endsAtMs: 0 };

  async function isMemoryShort(maxBytes: number): Promise<boolean> {
    if ((await store.totals()).bytes >= maxBytes * PRESSURE_AT) return true;
    const { maxMemoryBytes = 0, usedMemoryBytes = 0 } = (await surroundings.store.inspectServer?.()) ?? {};
    const refusedAtBytes = (maxMemoryBytes * surroundings.limits.maxMemoryPercent) / 100;
    return maxMemoryBytes > 0 && usedMemoryBytes >= refusedAtBytes * PRESSURE_AT;
  }

  /** A copy that crossed a rotation has its key under a master key that may since have been dropped. */
  async function hasUsableKey(log: string, { wrappedKey: from }: Holding): Promise<boolean> {
    const to = from === undefined ? undefined : await store.dataKey(log);
    if (from === undefined || !to || masterOf(to.wrapped) === masterOf(from)) return true;
    return (await archived.swapDataKeys([{ log, from, to }])) === 1;
  }

  async function evict(entries: IndexEntry[], expiredByMs: number): Promise<number> {
    const ids = entries.map(({ member }) => member);
    const heads = await Promise.all(ids.map((id) => headOf(store, id)));
    let holdings = await archived.holdings(ids);
    const copies = await copier.copy(ids.filter((id, at) => holdings.get(id)?.head !== heads[at]));
    if (copies.length > 0) holdings = await archived.holdings(ids);
    const copyOf = new Map(copies.map((copy) => [copy.id, copy]));

    const evictions = entries.map(async ({ member: log, score: closedAtMs }): Promise<Eviction[]> => {
      const [holding, copy] = [holdings.get(log), copyOf.get(log)];
      if (copy?.outcome === 'unprotected')
        return closedAtMs <= expiredByMs ? [{ log, head: copy.head, reservesId: false }] : [];
      if (!holding || (copy && copy.outcome !== 'archived') || !(await hasUsableKey(log, holding))) return [];
      return [{ log, head: copy?.head ?? holding.head, reservesId: holding.reservesId }];
    });
    return store.evict((await Promise.all(evictions)).flat(), [INDEX.closed, ...RUN_INDEXES]);
  }

  return {
    async runOnce(now) {
      const { stayMs, retentionMs, maxBytes } = await stayOf(beat);
      if (now >= round.endsAtMs) round = { endsAtMs: now + Math.min(ROUND_MS, stayMs) };
      let evicted = 0;
      for (let page = 0; page < MAX_PAGES_PER_PASS; page++) {
        const oldest = await store.range(INDEX.closed, {
          order: 'ascending',
          limit: TOGETHER,
          after: round.after,
          maxScore: now - Math.min(stayMs, LEAST_STAY_MS),
        });
        const due = oldest.filter(({ score }) => score <= now - stayMs);
        const leaving = due.length < oldest.length && (await isMemoryShort(maxBytes)) ? oldest : due;
        if (leaving.length > 0) evicted += await evict(leaving, now - retentionMs);
        round.after = leaving.at(-1) ?? round.after;
        if (leaving.length < TOGETHER) break;
      }
      return evicted;
    },
  };
}

/** Deletes the runs that have been closed for longer than the archive keeps them. */
export function expiryPatrol({ namespace, store, surroundings }: Beat, archive: Archive): Patrol {
  const archived = archive.namespace(namespace);
  return {
    async runOnce(now) {
      let removed = 0;
      for (let page = 0; page < MAX_PAGES_PER_PASS; page++) {
        const ids = await archived.closedBy(now - surroundings.limits.archiveRetentionMs, TOGETHER);
        if (ids.length === 0) break;
        // Redis first: once the rows are gone, nothing would lead back to the ids that it keeps taken.
        await store.evict(
          ids.map((log) => ({ log, head: ARCHIVED_HEAD, reservesId: false })),
          [],
        );
        await archived.remove(ids);
        removed += ids.length;
      }
      return removed;
    },
  };
}
