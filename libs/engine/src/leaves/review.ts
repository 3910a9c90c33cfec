import { allows, canonicalJson, failure, type JsonObject, Payload, Refusal } from '#contracts';
import { type ReviewStep, UNPLANNED } from '#definitions';
import type { CommandOf } from '../commands.js';
import { deny, isUnderApproval, refusalOfSubmitter } from '../kernel/authority.js';
import { overBudget, raisedBudget } from '../kernel/budget.js';
import { DRIFT } from '../kernel/drift.js';
import { Evaluation } from '../kernel/evaluation.js';
import { EXPIRED } from '../kernel/expiry.js';
import { addressedNode, asksForGrant, type Node, type Outcome, ROOT } from '../kernel/run.js';
import type { Turn } from '../kernel/turn.js';
import { webhooksFor } from '../policy/policy.js';
import { refusalOfMask } from '../privacy/commands.js';
import type { Leaf } from './leaf.js';

type Decision = CommandOf<'decide-review'>;

const YES = Payload.of(true);

export const review: Leaf<ReviewStep> = {
  begin(turn, node) {
    const { run, context } = turn;
    const { asking } = node.opening;
    const template = node.step.expected;
    const expected =
      template === undefined
        ? undefined
        : turn.admit(new Evaluation(run, node.path, context.limits).payload(template, 'expected'));
    const reused = reuse(turn, node, expected);
    if (reused) return reused;
    turn.record('review-opened', node.path, {
      // A workflow's root is never a review, so this is a question from Muster itself, named for its reason.
      reason: asking?.code ?? (node.path === ROOT ? node.step.name : 'review'),
      message: asking?.message,
      expected,
      webhooks: webhooksFor(context.policy, 'review-opened', run.terms.workflow),
    });
    return undefined;
  },
};

/** If a result came out the same when it was redone, asking again would only let it expire again. */
function reuse(turn: Turn, node: Node, expected: Payload | undefined): Outcome | undefined {
  const seq = node.generation > 0 ? turn.run.passedReviews.get(node.path) : undefined;
  const earlier = seq === undefined ? undefined : addressedNode(turn.run, seq);
  const output = earlier?.outcome?.output;
  const isPlanned = node.step.id !== UNPLANNED && (node.opening.asking?.code ?? 'critical') === 'critical';
  if (
    !output ||
    !isPlanned ||
    earlier.input.text !== node.input.text ||
    earlier.review?.expected?.text !== expected?.text
  )
    return undefined;
  turn.record('review-reused', node.path, { review: earlier.openedSeq });
  return { state: 'completed', output: earlier.decision?.verdict === 'approve' ? node.input : output };
}

export const grantAskedIn = ({ input }: Node): string => (input.value as JsonObject).grant as string;

/** A task's own question has no result to deviate from: a correction is simply its answer, and an approval a yes. */
const isQuestion = ({ step, opening }: Node): boolean =>
  step.id === UNPLANNED && opening.asking?.code !== EXPIRED && opening.asking?.code !== DRIFT;

export function decideReview(turn: Turn, node: Node, decision: Decision): Outcome | Refusal {
  const { verdict, grant } = decision;
  const reason = decision.reason?.trim() ? decision.reason : undefined;
  const refusal = flawIn(node, decision, reason) ?? denialOf(turn, node, decision);
  if (refusal) return refusal;
  const approved = isQuestion(node) ? YES : node.input;
  const output =
    decision.output === undefined ? approved : Payload.check(decision.output, 'output', turn.context.limits);
  if (output instanceof Refusal) return output;
  const masked = decision.output === undefined ? undefined : refusalOfMask(turn.run, output);
  if (masked) return masked;
  turn.record('review-decided', node.path, { verdict, reason, grant });
  const isOverBudget = node.opening.asking?.code === 'over-budget' && turn.run.budget && overBudget(turn.run);
  if (verdict === 'approve' && isOverBudget)
    turn.record('budget-raised', ROOT, { budget: raisedBudget(turn.run, grant) });
  if (verdict !== 'reject') return { state: 'completed', output: turn.admit(output) };
  return { state: 'failed', error: failure('review-rejected', `A person rejected it: ${reason ?? ''}`) };
}

function flawIn(node: Node, { verdict, output }: Decision, reason: string | undefined): Refusal | undefined {
  if ((verdict === 'correct') !== (output !== undefined))
    return new Refusal('invalid-request', 'A correction needs an output, and no other verdict takes one.');
  if (verdict === 'correct' && asksForGrant(node))
    return new Refusal('invalid-request', 'A grant can be approved or rejected, and not corrected.');
  const act = actToExplain(node, verdict);
  return act && reason === undefined
    ? new Refusal('reason-required', `A reason is required to ${act}.`)
    : undefined;
}

function actToExplain(node: Node, verdict: Decision['verdict']): string | undefined {
  if (verdict !== 'approve') return verdict === 'correct' && isQuestion(node) ? undefined : verdict;
  if (node.opening.asking?.code === EXPIRED) return 'let a step use a result that has expired';
  if (node.step.id === UNPLANNED && node.opening.asking?.code === DRIFT) return 'go on in spite of drift';
  const expected = node.review?.expected;
  const deviates =
    expected !== undefined && canonicalJson(expected.value) !== canonicalJson(node.input.value);
  return deviates ? 'approve a result that differs from the expected one' : undefined;
}

/** Anyone who may review can say no. */
function denialOf(turn: Turn, node: Node, { verdict, grants }: Decision): Refusal | undefined {
  const { run, context } = turn;
  const by = context.actor ?? '';
  const denied = (target: string, message: string): Refusal =>
    deny(turn, node, { action: 'review', by, target }, new Refusal('forbidden', message));
  if (verdict === 'reject') return undefined;
  if (asksForGrant(node) && !allows(grants, grantAskedIn(node)))
    return denied(
      grantAskedIn(node),
      `${by} does not hold the grant ${grantAskedIn(node)}, and so can't give it.`,
    );
  const refusal = isUnderApproval(run, node) ? refusalOfSubmitter(run, context.actor) : undefined;
  return refusal && denied(node.step.name, refusal.message);
}
