import { allows, type JsonObject, Refusal } from '#contracts';
import type { ReviewStep } from '#definitions';
import type { DecideReview } from '../commands.js';
import { deny, isAmong, isUnderApproval, refusalOfSubmitter } from '../kernel/authority.js';
import { asksForGrant, type Node } from '../kernel/node.js';
import type { Recorder } from '../kernel/recorder.js';

export const grantAskedIn = ({ input }: Pick<Node, 'input'>): string =>
  (input.value as JsonObject).grant as string;

/** Records and answers why this person may not decide so, if that is the case. */
export function denialOf(
  recorder: Recorder,
  node: Node<ReviewStep>,
  decision: DecideReview,
): Refusal | undefined {
  const by = recorder.context.actor ?? '';
  const message = objectionTo(recorder, node, decision, by);
  if (message === undefined) return undefined;
  const target = asksForGrant(node) ? grantAskedIn(node) : node.step.name;
  return deny(recorder, node, { action: 'review', by, target }, new Refusal('forbidden', message));
}

function objectionTo(
  { run, context }: Recorder,
  node: Node<ReviewStep>,
  { verdict, grants, roles = [] }: DecideReview,
  by: string,
): string | undefined {
  const { assignees } = node.step;
  // An admin can end a review whose assignees are away, but can't let anything pass in their place.
  const isVeto = verdict === 'reject' && roles.includes('admin');
  if (assignees && !isVeto && !isAmong(assignees, { name: by, roles }))
    return `${by} is not among the assignees of this review: ${assignees.join(', ')}.`;
  if (verdict === 'reject') return undefined;
  if (verdict === 'approve' && node.approvals?.some(({ actor = '' }) => actor === by))
    return `${by} has approved this already. The next approval must be another person's.`;
  if (asksForGrant(node) && !allows(grants, grantAskedIn(node)))
    return `${by} does not hold the grant ${grantAskedIn(node)}, and so can't give it.`;
  return isUnderApproval(run, node) ? refusalOfSubmitter(run, context.actor)?.message : undefined;
}
