import { type CycleReport, cycleReportIn, differences, kindOf, type ReviewKind } from '#contracts';
import type { Json, ReviewView } from '#sdk';
import { printDifferences } from './differences.js';
import { count, formatFailure, fromNow, glimpse } from './format.js';
import { printChoices } from './review-choices.js';
import { printApprovals, printEvidence } from './review-evidence.js';
import { printFields, printTable } from './table.js';
import { dim, red, stdout } from './terminal.js';

/** In any other kind of review, `actual` is the step's input. */
const ACTUAL_IS: Partial<Record<ReviewKind, string>> = {
  review: 'ACTUAL',
  drift: 'ACTUAL',
  'reload-failed': 'AGENT',
  'boundary-tripped': 'BOUNDARY',
  question: 'QUESTION',
  'freeze-expired': 'FREEZE',
  'auth-required': 'REQUEST',
};

export function printReview(review: ReviewView): void {
  const { id, run, node, reason, message, openedAt, expiresAt, expected, actual } = review;
  const report = cycleReportIn(review);
  printFields({
    Review: id,
    Run: run,
    Step: node || undefined,
    Reason: message ? `${reason}: ${message}` : reason,
    Reached: report && `round ${report.round}, with ${count(report.tokens, 'token')} used`,
    Assignees: review.assignees?.join(', '),
    Approvals: review.quorum > 1 ? `${review.approvals.length} of ${review.quorum}` : undefined,
    Opened: fromNow(openedAt),
    Expires: fromNow(expiresAt),
  });
  printSection('EXPECTED', expected);
  if (report) printCycle(report);
  else printSection(ACTUAL_IS[kindOf(review)] ?? 'INPUT', actual);
  printFindings(review);
  printHeading('YOUR OPTIONS');
  printChoices(review, stdout);
}

function printFindings(review: ReviewView): void {
  const { original, actual, approvals, evidence, evidenceCut } = review;
  if (review.differences?.length) {
    printHeading('DIFFERENCES');
    printDifferences(review.differences, ['expected', 'actual']);
  }
  if (original !== undefined) {
    printHeading('THE CORRECTION');
    printDifferences(differences(original, actual), ['before', 'now']);
  }
  if (approvals.length > 0) {
    printHeading('APPROVALS SO FAR');
    printApprovals(approvals);
  }
  if (evidence.length > 0) {
    printHeading(evidenceCut ? 'THE NEAREST EVIDENCE' : 'EVIDENCE');
    printEvidence(evidence);
  }
}

/** What a list shows of a review. */
export function gistOf(review: ReviewView): Json {
  if (kindOf(review) === 'question') return review.actual;
  if (review.differences?.length)
    return `differs in ${review.differences.map(({ path }) => path || 'all').join(', ')}`;
  return cycleReportIn(review)?.conflicts.at(-1) ?? review.message ?? review.actual;
}

function printCycle({ goal, plan, tasks, flaw, conflicts, results }: CycleReport): void {
  printSection('GOAL', goal);
  printSection("THE PLANNER'S LAST ANSWER WAS REFUSED", flaw);
  // A planner that gives no account of its plan has its tasks stand in.
  if (JSON.stringify(plan) !== JSON.stringify(tasks)) printSection('PARTIAL PLAN', plan);
  if (tasks?.length) {
    printHeading('PLANNED TASKS');
    printTable(tasks, {
      key: ({ key }) => key,
      agent: ({ agent }) => agent,
      needs: ({ needs }) => [needs].flat().join(', ') || undefined,
      input: ({ input }) => glimpse(input ?? null, 80),
    });
  }
  if (conflicts.length > 0) printHeading('CONFLICTS, OLDEST FIRST');
  conflicts.forEach((conflict, at) => stdout.line(`${at + 1}. ${glimpse(conflict, Infinity)}`));
  if (results.length === 0) return;
  printHeading('RESULTS SO FAR');
  printTable(results, {
    key: ({ key }) => key,
    agent: ({ agent }) => agent,
    result: ({ output, error }) => (error ? red(formatFailure(error)) : glimpse(output ?? null)),
  });
}

function printHeading(heading: string): void {
  stdout.line();
  stdout.line(dim(heading));
}

function printSection(heading: string, value: Json | undefined): void {
  if (value === undefined) return;
  printHeading(heading);
  // A result stays JSON, since a space or a type may be all that differs from the expected one.
  const isProse = typeof value === 'string' && heading !== 'EXPECTED' && heading !== 'ACTUAL';
  if (isProse) stdout.lines(value);
  else stdout.json(value);
}
