import { type Approval, differences, formatTime, type ReviewView } from '#contracts';
import type { ReviewStep } from '#definitions';
import type { EventOf } from '../kernel/events.js';
import type { Node } from '../kernel/node.js';
import { present } from '../kernel/present.js';
import { addressedNode, openNodes, type Run } from '../kernel/run.js';
import { valueUnderReview } from '../leaves/review.js';
import { reviewId } from '../logs.js';
import { isHeldOut } from '../patterns/verify.js';
import type { Lens } from '../privacy/veil.js';
import { HELD_OUT } from './event-view.js';
import { evidenceFor } from './review-evidence.js';
import { lensOf } from './run-view.js';

/** All that holds nothing of a payload, and so can go to a webhook. */
export function reviewSummary(run: Run, node: Node, lens = lensOf(run)) {
  const { reason, message } = present(node.review, `review at "${node.path}"`);
  const { name, assignees, quorum = 1 } = node.step as ReviewStep;
  return {
    id: reviewId(run.id, node.openedSeq, node.revision),
    run: run.id,
    step: name,
    node: node.path,
    reason,
    message: message && lens.failure({ code: reason, message }).message,
    assignees,
    quorum,
    openedAt: formatTime(node.openedAt),
    expiresAt: formatTime(present(node.expiresAt, 'TTL for its review')),
  };
}

function reviewView(run: Run, node: Node, lens = lensOf(run)): ReviewView {
  const isShown = !isHeldOut(node.path);
  const expected = node.review?.expected && lens.value(node.review.expected);
  const actual = isShown ? lens.value(valueUnderReview(node)) : HELD_OUT;
  return {
    ...reviewSummary(run, node, lens),
    workflow: run.terms.workflow,
    expected,
    actual,
    original: node.revision && isShown ? lens.value(node.input) : undefined,
    // From what is shown, or a difference would tell of what is masked.
    differences: expected !== undefined && isShown ? differences(expected, actual) : undefined,
    approvals: (node.approvals ?? []).map((event) => approvalIn(event, lens)),
    ...evidenceFor(run, node, lens),
  };
}

const approvalIn = (event: EventOf<'review-approved'>, lens: Lens): Approval => ({
  by: event.actor ?? '',
  at: formatTime(event.at),
  verdict: event.data.output ? 'correct' : 'approve',
  reason: event.data.reason && (lens.field(event, 'reason', event.data.reason) as string),
});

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
