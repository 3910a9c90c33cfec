import { formatTime, type ReviewView } from '#contracts';
import { present } from '../kernel/plan.js';
import { addressedNode, type Node, openNodes, type Run } from '../kernel/run.js';
import { reviewId } from '../logs.js';
import { isHeldOut } from '../patterns/verify.js';
import { HELD_OUT } from './event-view.js';
import { lensOf } from './run-view.js';

export function reviewView(run: Run, node: Node, lens = lensOf(run)): ReviewView {
  const { reason, message, expected } = present(node.review, `review at "${node.path}"`);
  return {
    id: reviewId(run.id, node.openedSeq),
    run: run.id,
    step: node.step.name,
    node: node.path,
    reason,
    message: message && lens.failure({ code: reason, message }).message,
    expected: expected && lens.value(expected),
    actual: isHeldOut(node.path) ? HELD_OUT : lens.value(node.input),
    openedAt: formatTime(node.openedAt),
    expiresAt: formatTime(present(node.expiresAt, 'TTL for its review')),
  };
}

export const openReviews = (run: Run, lens = lensOf(run)): ReviewView[] =>
  openNodes(run)
    .filter((node) => node.review && !node.held)
    .map((node) => reviewView(run, node, lens));

export function openReview(run: Run, seq: number): ReviewView | undefined {
  const node = addressedNode(run, seq);
  return node?.review && !node.outcome && !node.held ? reviewView(run, node) : undefined;
}

/** The child runs in which a person is needed. */
export const childrenNeedingPerson = (run: Run): string[] =>
  openNodes(run).flatMap(({ child, needsPerson }) => (child && needsPerson ? [child.run] : []));
