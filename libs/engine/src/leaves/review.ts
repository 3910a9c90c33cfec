import { canonicalJson, failure, isWritten, Payload, Refusal } from '#contracts';
import { type ReviewStep, UNPLANNED } from '#definitions';
import type { DecideReview } from '../commands.js';
import { overBudget, raisedBudget } from '../kernel/budget.js';
import { causesOf } from '../kernel/causes.js';
import { DRIFT } from '../kernel/drift.js';
import { Evaluation } from '../kernel/evaluation.js';
import type { DataOf } from '../kernel/events.js';
import { EXPIRED } from '../kernel/expiry.js';
import { asksForGrant, type Node, type Outcome } from '../kernel/node.js';
import { ROOT } from '../kernel/path.js';
import type { Recorder } from '../kernel/recorder.js';
import { addressedNode, parentOf, type Run } from '../kernel/run.js';
import { reviewId } from '../logs.js';
import { webhooksFor } from '../policy/policy.js';
import { messageOfQuestion } from '../policy/question-message.js';
import { refusalOfMask } from '../privacy/commands.js';
import type { Leaf } from './leaf.js';
import { denialOf } from './review-rights.js';

export type ReviewNode = Node<ReviewStep>;

const YES = Payload.of(true);
const MAX_REMINDERS = 20;
const MAX_CORRECTIONS = 20;

export const review: Leaf<ReviewStep> = {
  begin(recorder, node) {
    const { run, context } = recorder;
    const { asking } = node.opening;
    const template = node.step.expected;
    const expected =
      template === undefined
        ? undefined
        : recorder.admit(new Evaluation(run, node.path, context.limits).payload(template, 'expected'));
    const skew = skewBehind(run, node);
    const reused = skew ? undefined : reuse(recorder, node, expected);
    if (reused) return reused;
    // A workflow's root is never a review, so this is a question from Muster itself, named for its reason.
    const own = node.path === ROOT ? node.step.name : undefined;
    const message = asking?.message ?? (own && messageOfQuestion(own, node.input.value));
    recorder.record('review-opened', node.path, {
      reason: asking?.code ?? own ?? 'review',
      message: skew ? `${message ?? ''} ${skew}` : message,
      expected,
      isSkewed: skew ? true : undefined,
      remindAtMs: nextReminder(recorder, node),
      webhooks: webhooksFor(context.policy, 'review-opened', run.terms.workflow),
    });
    return undefined;
  },

  due(recorder, node) {
    const count = (node.reminder?.data.count ?? 0) + 1;
    recorder.record('review-reminder', node.path, {
      count,
      remindAtMs: count < MAX_REMINDERS ? nextReminder(recorder, node) : undefined,
      webhooks: webhooksFor(recorder.context.policy, 'review-reminder', recorder.run.terms.workflow),
    });
    return undefined;
  },
};

function nextReminder({ context }: Recorder, { step, expiresAt = Infinity }: ReviewNode): number | undefined {
  const atMs = context.now + (step.remindMs ?? context.limits.reviewReminderMs);
  return atMs < expiresAt ? atMs : undefined;
}

/** A warning, for the approval of a critical step whose causes came with a skewed clock. */
function skewBehind(run: Run, node: Node): string | undefined {
  if (!run.hasSkew || parentOf(run, node)?.step.kind !== 'critical' || !node.opening.asking) return undefined;
  for (const { path, skewMs } of causesOf(run, node, 'needs')) {
    if (skewMs !== undefined)
      return `It follows from ${path}, whose agent's clock was ${skewMs} ms ahead, so an approval needs a reason.`;
  }
  return undefined;
}

/** If a result came out the same when it was redone, asking again would only let it expire again. */
function reuse(recorder: Recorder, node: Node, expected: Payload | undefined): Outcome | undefined {
  const seq = node.generation > 0 ? recorder.run.passedReviews.get(node.path) : undefined;
  const earlier = seq === undefined ? undefined : addressedNode(recorder.run, seq);
  const output = earlier?.outcome?.output;
  const isPlanned = node.step.id !== UNPLANNED && (node.opening.asking?.code ?? 'critical') === 'critical';
  if (
    !output ||
    !isPlanned ||
    earlier.input.text !== node.input.text ||
    earlier.review?.expected?.text !== expected?.text
  )
    return undefined;
  recorder.record('review-reused', node.path, { review: earlier.openedSeq });
  return { state: 'completed', output: earlier.decision?.verdict === 'approve' ? node.input : output };
}

/** What an approval lets pass. A correction that awaits more approvals is always the first of them. */
export const valueUnderReview = ({ approvals, input }: Node): Payload => approvals?.[0]?.data.output ?? input;

/** A task's own question has no result to deviate from: a correction is simply its answer, and an approval a yes. */
export const isQuestion = ({ step, opening }: Node): boolean =>
  step.id === UNPLANNED && opening.asking?.code !== EXPIRED && opening.asking?.code !== DRIFT;

/** Answers no outcome while the quorum is not met. */
export function decideReview(
  recorder: Recorder,
  node: ReviewNode,
  decision: DecideReview,
): Outcome | Refusal | undefined {
  const { verdict, grant } = decision;
  const reason = isWritten(decision.reason) ? decision.reason : undefined;
  const refusal =
    denialOf(recorder, node, decision) ??
    staleness(recorder.run, node, decision) ??
    flawIn(node, decision, reason);
  if (refusal) return refusal;
  if (verdict === 'reject') {
    recorder.record('review-decided', node.path, { verdict, reason, grant });
    return { state: 'failed', error: failure('review-rejected', `A person rejected it: ${reason ?? ''}`) };
  }
  const correction =
    decision.output === undefined
      ? undefined
      : Payload.check(decision.output, 'output', recorder.context.limits);
  if (correction instanceof Refusal) return correction;
  const masked = correction && refusalOfMask(recorder.run, correction);
  if (masked) return masked;
  if (correction) recorder.admit(correction);
  if (node.step.quorum) return countApproval(recorder, node, node.step.quorum, correction, reason);
  recorder.record('review-decided', node.path, { verdict, reason, grant, ...warningsOn(node) });
  const isOverBudget =
    node.opening.asking?.code === 'over-budget' && recorder.run.budget && overBudget(recorder.run);
  if (verdict === 'approve' && isOverBudget)
    recorder.record('budget-raised', ROOT, { budget: raisedBudget(recorder.run, grant) });
  return { state: 'completed', output: correction ?? (isQuestion(node) ? YES : node.input) };
}

/** A correction is the first approval of a new value. Once the quorum is met, the verdict and its reason are the first's. */
function countApproval(
  recorder: Recorder,
  node: Node,
  quorum: number,
  output: Payload | undefined,
  reason: string | undefined,
): Outcome | undefined {
  const count = output ? 1 : (node.approvals?.length ?? 0) + 1;
  recorder.record('review-approved', node.path, { count, quorum, output, reason });
  const { approvals = [] } = node;
  if (count < quorum) return undefined;
  recorder.record('review-decided', node.path, {
    verdict: node.revision ? 'correct' : 'approve',
    reason: approvals.find(({ data }) => data.reason !== undefined)?.data.reason,
    approvers: approvals.map(({ actor = '' }) => actor),
    ...warningsOn(node),
  });
  return { state: 'completed', output: valueUnderReview(node) };
}

/** A decision counts only for the value that its id stood for. */
function staleness(run: Run, node: Node, { revision = 0 }: DecideReview): Refusal | undefined {
  if (revision === (node.revision ?? 0)) return undefined;
  if (revision > (node.revision ?? 0)) return new Refusal('not-found', 'There is no such review.');
  const id = reviewId(run.id, node.openedSeq, node.revision);
  const by = node.approvals?.[0]?.actor ?? 'Someone';
  return new Refusal('review-closed', `${by} has corrected the value meanwhile. See the review ${id}.`);
}

function flawIn(
  node: Node,
  { verdict, output }: DecideReview,
  reason: string | undefined,
): Refusal | undefined {
  if ((verdict === 'correct') !== (output !== undefined))
    return new Refusal('invalid-request', 'A correction needs an output, and no other verdict takes one.');
  if (verdict === 'correct' && asksForGrant(node))
    return new Refusal('invalid-request', 'A grant can be approved or rejected, and not corrected.');
  if (verdict === 'correct' && node.revision === MAX_CORRECTIONS)
    return new Refusal('limit-exceeded', `A review takes at most ${MAX_CORRECTIONS} corrections.`);
  const act = actToExplain(node, verdict);
  return act && reason === undefined
    ? new Refusal('reason-required', `A reason is required to ${act}.`)
    : undefined;
}

/** They are recorded, since a trace that is erased can no longer compare the values. */
const warningsOn = (node: Node): Pick<DataOf<'review-decided'>, 'isSkewed' | 'wasWarned'> => ({
  isSkewed: node.review?.isSkewed,
  wasWarned: actToExplain(node, 'approve') === undefined ? undefined : true,
});

function actToExplain(node: Node, verdict: DecideReview['verdict']): string | undefined {
  if (verdict !== 'approve') return verdict === 'correct' && isQuestion(node) ? undefined : verdict;
  if (node.opening.asking?.code === EXPIRED) return 'let a step use a result that has expired';
  if (node.step.id === UNPLANNED && node.opening.asking?.code === DRIFT) return 'go on in spite of drift';
  if (node.review?.isSkewed) return 'start a critical step whose causes came with a skewed clock';
  const expected = node.review?.expected;
  const deviates =
    expected !== undefined && canonicalJson(expected.value) !== canonicalJson(valueUnderReview(node).value);
  return deviates ? 'approve a result that differs from the expected one' : undefined;
}
