import { canonicalJson, failure, Payload, Refusal, type ReviewDecision } from '#contracts';
import { type ReviewStep, UNPLANNED } from '#definitions';
import { overBudget, raisedBudget } from '../kernel/budget.js';
import { Evaluation } from '../kernel/evaluation.js';
import { type Node, type Outcome, ROOT } from '../kernel/run.js';
import type { Turn } from '../kernel/turn.js';
import { webhooksFor } from '../policy/policy.js';
import type { Leaf } from './leaf.js';

const YES = Payload.of(true);

export const review: Leaf<ReviewStep> = {
  begin(turn, node) {
    const { run, context } = turn;
    const trouble = node.opening.asking;
    const template = node.step.expected;
    const expected =
      template === undefined
        ? undefined
        : turn.admit(new Evaluation(run, node.path, context.limits).payload(template, 'expected'));
    turn.record('review-opened', node.path, {
      // A workflow's root is never a review, so this is a question from Muster itself, named for its reason.
      reason: trouble?.code ?? (node.path === ROOT ? node.step.name : 'review'),
      message: trouble?.message,
      expected,
      webhooks: webhooksFor(context.policy, 'review-opened', run.terms.workflow),
    });
    return undefined;
  },
};

export function decideReview(turn: Turn, node: Node, decision: ReviewDecision): Outcome | Refusal {
  const { verdict, grant } = decision;
  // A task's question has no result to deviate from: a correction is simply its answer, and an approval a yes.
  const isQuestion = node.step.id === UNPLANNED;
  const reason = decision.reason?.trim() ? decision.reason : undefined;
  if ((verdict === 'correct') !== (decision.output !== undefined)) {
    return new Refusal('invalid-request', 'A correction needs an output, and no other verdict takes one.');
  }
  if (reason === undefined && (isQuestion ? verdict === 'reject' : verdict !== 'approve' || deviates(node))) {
    const act = verdict === 'approve' ? 'approve a result that differs from the expected one' : verdict;
    return new Refusal('reason-required', `A reason is required to ${act}.`);
  }
  const output =
    decision.output === undefined
      ? isQuestion
        ? YES
        : node.input
      : Payload.check(decision.output, 'output', turn.context.limits);
  if (output instanceof Refusal) return output;
  turn.record('review-decided', node.path, { verdict, reason, grant });
  const isOverBudget = node.opening.asking?.code === 'over-budget' && turn.run.budget && overBudget(turn.run);
  if (verdict === 'approve' && isOverBudget)
    turn.record('budget-raised', ROOT, { budget: raisedBudget(turn.run, grant) });
  if (verdict !== 'reject') return { state: 'completed', output: turn.admit(output) };
  return { state: 'failed', error: failure('review-rejected', `A person rejected it: ${reason ?? ''}`) };
}

function deviates({ review: opened, input }: Node): boolean {
  return (
    opened?.expected !== undefined && canonicalJson(opened.expected.value) !== canonicalJson(input.value)
  );
}
