import { formatTime } from '#contracts';
import type { Context } from '../machine.js';
import { namespaceLimits } from '../policy/policy.js';
import { type Board, type Head, isDone } from './board.js';
import type { BoardFact } from './events.js';
import { isArchived } from './threads.js';

/**
 * While a board keeps something that can age, it looks this often, or as often as the retention is long.
 * Pruning rewrites the log, so it is done in rounds rather than as each post comes due.
 */
export const PRUNE_EVERY_MS = 3_600_000;

export const pruneAtMs = ({ now, policy, limits }: Context): number =>
  now + Math.min(PRUNE_EVERY_MS, namespaceLimits(policy, limits).retentionMs);

const doneWith = (board: Board): { head: Head }[] => [
  ...board.past,
  ...board.rejections,
  ...[...board.known.values()].filter((known) => isDone(board, known)),
];

export const canAge = (board: Board): boolean =>
  doneWith(board).length > 0 || [...board.lanes.values()].some(isArchived);

/** Archived threads, and messages that have been read, once they are older than the namespace keeps runs. */
export function prune(board: Board, { now, policy, limits }: Context): BoardFact[] {
  const beforeMs = now - namespaceLimits(policy, limits).retentionMs;
  const facts = [...board.lanes.values()]
    .filter(({ archivedAtMs = Infinity }) => archivedAtMs <= beforeMs)
    .map(({ name, unread }): BoardFact => ({
      type: 'lane-removed',
      data: { lane: name, unread: unread.length, isExpired: true },
    }));
  const sentBefore = formatTime(beforeMs);
  if (doneWith(board).some(({ head }) => head.sentAt < sentBefore))
    facts.push({ type: 'shelves-pruned', data: { sentBefore } });
  return facts;
}
