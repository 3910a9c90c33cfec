import type { Effect } from '#contracts';
import { creationScore, INDEX, namespaceLimits, POLICY_LOG } from '#engine';
import type { Archive, IndexEntry, LogCommit } from '#store';
import { Copier, type Copy } from '../archive/copier.js';
import type { Beat, Patrol } from './patrol.js';

const COPIED_TOGETHER = 200;
/** So that a pass ends, and other namespaces get their turn. */
const MAX_PAGES_PER_PASS = 10;
const RETRY_EVERY_MS = 60_000;
const TURN_LASTS_MS = 10_000;

/** Making an embedded archive takes seconds of a core, which a brief `muster dev` is spared. */
const BLANK_FOR_MS = 60_000;

const IDLE: Patrol = { runOnce: () => Promise.resolve(0) };

export const withArchiveOnly =
  (create: (beat: Beat, archive: Archive) => Patrol) =>
  (beat: Beat): Patrol =>
    beat.surroundings.archive ? create(beat, beat.surroundings.archive) : IDLE;

/** How long a closed run stays in Redis, once the archive has it. */
export async function stayOf(beat: Beat): Promise<{ stayMs: number; retentionMs: number; maxBytes: number }> {
  const { limits } = beat.surroundings;
  const { retentionMs, maxBytes } = namespaceLimits((await beat.policy()).policy, limits);
  return { stayMs: Math.min(limits.archiveAfterMs, retentionMs), retentionMs, maxBytes };
}

/** Several watchdogs could safely do the same work. To spare them that, it falls to the first of those that lately asked. */
export async function hasTurn({ namespace, surroundings }: Beat, duty: string): Promise<boolean> {
  const { store, clock, id } = surroundings;
  const [group, now] = [`${duty}:${namespace}`, clock.now()];
  await store.announce(group, id, '', now, now + TURN_LASTS_MS);
  return [...(await store.present(group, now)).keys()].every((other) => id <= other);
}

/**
 * Copies runs to the archive when they close, and again after a reveal or an erasure. A run that can't go is set
 * aside, so that it holds up no other, and is tried again now and then.
 */
export function archivePatrol(beat: Beat, archive: Archive): Patrol {
  const { namespace, store, surroundings } = beat;
  const copier = new Copier(namespace, archive, surroundings);
  const retry: { atMs: number; after?: IndexEntry | undefined } = { atMs: 0 };
  let commits = 0;

  async function copy(entries: IndexEntry[]): Promise<number> {
    const copies = await copier.copy(entries.map(({ member }) => member));
    const scores = new Map(entries.map(({ member, score }) => [member, score]));
    const nowMs = surroundings.clock.now();
    await store.commit({
      writer: `${surroundings.id}-archive`,
      id: String(++commits),
      nowMs,
      policy: { log: POLICY_LOG, head: (await beat.policy()).head },
      logs: copies.map((one) => dequeuing(one, scores.get(one.id) ?? 0)),
      gates: {},
      delivered: [],
      redeliverAtMs: nowMs,
    });
    return copies.filter(({ outcome }) => outcome === 'archived').length;
  }

  async function copyQueued(): Promise<number> {
    let copied = 0;
    for (let page = 0; page < MAX_PAGES_PER_PASS; page++) {
      const entries = await store.range(INDEX.unarchived, { order: 'ascending', limit: COPIED_TOGETHER });
      if (entries.length > 0) copied += await copy(entries);
      if (entries.length < COPIED_TOGETHER) break;
    }
    return copied;
  }

  async function retrySetAside(now: number): Promise<number> {
    const { after } = retry;
    const entries = await store.range(INDEX.setAside, { order: 'ascending', limit: COPIED_TOGETHER, after });
    retry.atMs = now + RETRY_EVERY_MS;
    retry.after = entries[COPIED_TOGETHER - 1];
    return entries.length > 0 ? copy(entries) : 0;
  }

  async function isWorthMaking(now: number): Promise<boolean> {
    const maxScore = creationScore(now - Math.min(BLANK_FOR_MS, (await stayOf(beat)).stayMs));
    return (await store.range(INDEX.unarchived, { order: 'ascending', limit: 1, maxScore })).length > 0;
  }

  return {
    async runOnce(now) {
      const [waiting = 0, setAside = 0] = await store.counts([INDEX.unarchived, INDEX.setAside]);
      const isRetryDue = setAside > 0 && now >= retry.atMs;
      if (waiting === 0 && !isRetryDue) return 0;
      if (archive.isBlank && !(await isWorthMaking(now))) return 0;
      // First, so that a watchdog which is cut off leaves the turn to the others.
      await archive.reach();
      if (!(await hasTurn(beat, 'archive'))) return 0;
      return (await copyQueued()) + (isRetryDue ? await retrySetAside(now) : 0);
    },
  };
}

/** Guarded by the head that was copied, so a run that has gained an event meanwhile stays in the queue. */
function dequeuing({ id: member, head, outcome }: Copy, score: number): LogCommit {
  const index = INDEX.setAside;
  const aside: Effect =
    outcome === 'archived' || outcome === 'gone'
      ? { type: 'unindex', index, member }
      : { type: 'index', index, member, score };
  return {
    log: member,
    expectedHead: head,
    effects: [{ type: 'unindex', index: INDEX.unarchived, member }, aside],
  };
}
