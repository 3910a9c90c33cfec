import type { ReviewView } from '#sdk';
import { cycleReportIn, isEscalation } from './cycle-report.js';
import { bold, dim, stderr, type Terminal } from './terminal.js';

/** `{ 'approve --reason TEXT': 'what follows' }` */
type Choices = Record<string, string>;

export type ReviewKind = 'result' | 'question' | 'interrupt' | 'escalation' | 'cycle';

export function kindOf(review: ReviewView): ReviewKind {
  if (isEscalation(review)) return cycleReportIn(review) ? 'cycle' : 'escalation';
  return review.reason === 'question' ? 'question' : review.reason === 'interrupted' ? 'interrupt' : 'result';
}

const END_THE_STEP: Choices = {
  'correct --output VALUE --reason TEXT': "Give the step's output yourself.",
  'reject --reason TEXT': 'Fail the step.',
};

const CHOICES: Record<ReviewKind, Choices> = {
  result: { 'approve [--reason TEXT]': 'Let it stand.', ...END_THE_STEP },
  escalation: { approve: 'Try the step again.', ...END_THE_STEP },
  cycle: {
    'approve [--rounds N] [--tokens N] [--reason TEXT]': 'Let it go on. The planner gets your reason.',
    ...END_THE_STEP,
  },
  question: {
    'answer TEXT': 'Answer in words.',
    'correct --output VALUE': 'Answer with any JSON.',
    approve: 'Answer yes.',
    'reject --reason TEXT': 'Decline to answer.',
  },
  interrupt: {
    'answer TEXT': 'Start the task again, with these instructions.',
    'correct --output VALUE': 'The same, with any JSON.',
    approve: 'Let it go on as it was.',
    'reject --reason TEXT': 'Fail the task.',
  },
};

const GRANT_BUDGET: Choices = {
  'approve [--tokens N] [--cost USD]': "Raise the run's budget, and try again.",
  ...END_THE_STEP,
};

/** The commands that decide a review, each with what it would do to this one. */
export function printChoices(review: ReviewView, terminal: Terminal): void {
  const kind = kindOf(review);
  const choices = kind === 'escalation' && review.reason === 'over-budget' ? GRANT_BUDGET : CHOICES[kind];
  for (const [usage, meaning] of Object.entries(choices)) {
    terminal.line(`  muster reviews ${usage.replace(/^\w+/, (verb) => `${verb} ${review.id}`)}`);
    terminal.line(dim(`      ${meaning}`));
  }
}

export function announceReview(review: ReviewView): void {
  const { id, step } = review;
  stderr.line('Waiting for a person to decide the review ', bold(id), ` of the step ${step}:`);
  stderr.line(`  muster reviews show ${id}`);
  printChoices(review, stderr);
}
