import { Refusal } from '#contracts';
import { checkInput, type ChildStep } from '#definitions';
import type { RunReport, StartRun } from '../commands.js';
import {
  authorityOfRun,
  deny,
  isUnderApproval,
  refusalToStart,
  submitterOf,
  tierOf,
} from '../kernel/authority.js';
import { budgetLeft, hasGrown, overBudget } from '../kernel/budget.js';
import type { Node, Outcome } from '../kernel/node.js';
import type { Recorder } from '../kernel/recorder.js';
import { isCompensated, type Run, verifiersOver } from '../kernel/run.js';
import { seedsWithin } from '../kernel/seeds.js';
import { contextBelow } from '../kernel/trace-context.js';
import { derivedRunId, runIdBeside } from '../logs.js';
import { subjectOf } from '../privacy/privacy.js';
import type { Leaf } from './leaf.js';
import { idempotencyKeyOf } from './task-message.js';

export const child: Leaf<ChildStep> = {
  begin(recorder, node) {
    const { run, context } = recorder;
    const { maxRunDepth } = context.limits;
    if ((run.terms.ancestors?.length ?? 0) >= maxRunDepth) {
      throw new Refusal('limit-exceeded', `Child runs may nest at most ${maxRunDepth} deep.`);
    }
    const workflow = run.plan.workflow(node.step.workflow);
    const denied = refusalToStart(workflow, run.terms.principal);
    if (denied)
      throw deny(
        recorder,
        node,
        { action: 'start', by: submitterOf(run) ?? '', target: workflow.name },
        denied,
      );
    const error = overBudget(run) ?? checkInput(workflow, node.input.value)?.failure;
    if (error) return { state: 'failed', error };
    const subject = subjectOf(workflow, node.input);
    if (subject instanceof Refusal) throw subject;
    // The stamp keeps the id fresh if an idempotency key gives this run's id a second life.
    const id = runIdBeside(run.id, derivedRunId(run.id, run.submitted.hlc, node.path, node.generation));
    recorder.record('child-started', node.path, { run: id, budget: budgetLeft(run) });
    return undefined;
  },

  abandon(recorder, node, reason) {
    if (node.child) recorder.record('child-canceled', node.path, { run: node.child.run, reason });
  },
};

export function startOfChild(run: Run, node: Node<ChildStep>): StartRun {
  const { plan, ancestors = [], priority, fairnessKey, hops, principal, privacy, subjects } = run.terms;
  const verifiers = verifiersOver(run, node);
  return {
    type: 'start',
    target: { workflow: node.step.workflow },
    input: node.input,
    plan,
    origin: { log: run.id, node: node.path },
    ancestors: [...ancestors, run.id],
    budget: node.child?.budget,
    priority,
    fairnessKey,
    hops,
    principal,
    authority: authorityOfRun(run),
    tier: tierOf(run),
    isCritical: isUnderApproval(run, node) || undefined,
    isCompensated: isCompensated(run, node) || undefined,
    briefing: node.opening.briefing,
    verifiers: verifiers.length > 0 ? verifiers : undefined,
    seeds: node.generation === 0 ? seedsWithin(run, node.path) : undefined,
    privacy,
    salt: run.terms.salt,
    subjects,
    quotes: privacy?.isAll ? undefined : run.veil?.quotesIn(node.input.value),
    trace: contextBelow(run, node),
    keyStem: derivedRunId(idempotencyKeyOf(run, node)),
  };
}

/** What a child spends still counts after its step has been given up. */
export function hearChild(recorder: Recorder, node: Node, report: RunReport): Outcome | undefined {
  if (node.child?.run !== report.run || report.seq <= node.child.childSeq) return undefined;
  const { seq: childSeq, usage, needsPerson, outcome, validUntilMs, quotes } = report;
  if (node.outcome && !hasGrown(node.child.usage, usage)) return undefined;
  recorder.cause = node.lastSeq;
  recorder.record('child-reported', node.path, { childSeq, usage, needsPerson, validUntilMs, quotes });
  if (node.outcome || node.held) return undefined;
  if (outcome?.output) recorder.admit(outcome.output);
  return outcome;
}
