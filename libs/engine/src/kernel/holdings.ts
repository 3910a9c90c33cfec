import { type Effect, RUN_STATES } from '#contracts';
import { INDEX } from '../logs.js';
import { nextDeadline } from './deadlines.js';
import {
  a2aIndexing,
  beginning,
  enqueuing,
  freezeListing,
  indexing,
  reviewIndexing,
  summarising,
} from './effects.js';
import { currentAttempt, openNodes, type Run } from './run.js';
import { openIndexesOf } from './submit.js';

/**
 * Effects that restate what should stand in the indexes, gates and timers for a run. Applied to a healthy
 * store they change nothing. A missing timer is set for `notBeforeMs` at the earliest, since a timer that
 * has been claimed is rightly later than its deadline.
 */
export function holdingsOf(run: Run, notBeforeMs: number): Effect[] {
  const unindexing = (index: string): Effect => ({ type: 'unindex', index, member: run.id });
  const effects = [
    indexing(run, INDEX.runs),
    ...(run.terms.contextId === undefined ? [] : [a2aIndexing(run)]),
    ...(run.wasFrozen ? freezeListing(run) : [summarising(run)]),
    ...RUN_STATES.map((state) =>
      state === run.state ? indexing(run, INDEX.inState(state)) : unindexing(INDEX.inState(state)),
    ),
    ...openIndexesOf(run.terms).map((index) => (run.closed ? unindexing(index) : indexing(run, index))),
  ];
  if (run.closed) {
    return [
      ...effects,
      { type: 'index', index: INDEX.closed, member: run.id, score: run.closed.at },
      { type: 'reset-timer' },
    ];
  }
  effects.push(unindexing(INDEX.closed));
  const deadline = nextDeadline(run);
  if (deadline !== undefined) effects.push({ type: 'wake', atMs: Math.max(deadline, notBeforeMs) });
  for (const node of openNodes(run)) {
    const attempt = currentAttempt(run, node);
    if (attempt) effects.push(attempt.beganAt === undefined ? enqueuing(attempt) : beginning(attempt));
    if (node.review && !node.decision) effects.push(reviewIndexing(run, node));
  }
  return effects;
}
