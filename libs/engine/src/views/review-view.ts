import { formatTime, type ReviewView } from '#contracts';
import { present } from '../kernel/plan.js';
import { addressedNode, type Node, openNodes, type Run } from '../kernel/run.js';
import { reviewId } from '../logs.js';

export function reviewView(run: Run, node: Node): ReviewView {
  const { reason, message, expected } = present(node.review, `review at "${node.path}"`);
  return {
    id: reviewId(run.id, node.openedSeq),
    run: run.id,
    step: node.step.name,
    node: node.path,
    reason,
    message,
    expected: expected?.value,
    actual: node.input.value,
    openedAt: formatTime(node.openedAt),
    expiresAt: formatTime(present(node.expiresAt, 'TTL for its review')),
  };
}

export const openReviews = (run: Run): ReviewView[] =>
  openNodes(run)
    .filter((node) => node.review && !node.held)
    .map((node) => reviewView(run, node));

export function openReview(run: Run, seq: number): ReviewView | undefined {
  const node = addressedNode(run, seq);
  return node?.review && !node.outcome && !node.held ? reviewView(run, node) : undefined;
}

/** The child runs in which a person is needed. */
export const childrenNeedingPerson = (run: Run): string[] =>
  openNodes(run).flatMap(({ child, needsPerson }) => (child && needsPerson ? [child.run] : []));
