import { kindOf, type ReviewKind, type ReviewView } from '#contracts';
import { bold, dim, stderr, type Terminal } from './terminal.js';

/** `{ 'approve --reason TEXT': 'what follows' }` */
type Choices = Record<string, string>;

const END_THE_STEP: Choices = {
  'correct --output VALUE --reason TEXT': "Give the step's output yourself.",
  'reject --reason TEXT': 'Fail the step.',
};

const CHOICES: Record<ReviewKind, Choices> = {
  review: { 'approve [--reason TEXT]': 'Let it stand.', ...END_THE_STEP },
  escalation: { approve: 'Try the step again.', ...END_THE_STEP },
  budget: {
    'approve [--tokens N] [--cost-usd USD]': "Raise the run's budget, and try again.",
    ...END_THE_STEP,
  },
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
  interrupted: {
    'answer TEXT': 'Start the task again, with these instructions.',
    'correct --output VALUE': 'The same, with any JSON.',
    approve: 'Let it go on as it was.',
    'reject --reason TEXT': 'Fail the task.',
  },
  critical: {
    approve: 'Start the step with this input.',
    'correct --output VALUE --reason TEXT': 'Start it with another input.',
    'reject --reason TEXT': 'Fail the step, without starting it.',
  },
  'auth-required': {
    approve: 'Give the task this grant, which you must hold.',
    'reject --reason TEXT': 'Withhold it.',
  },
  'freeze-expired': {
    approve: 'Resume.',
    'reject --reason TEXT': 'Keep it frozen, and be asked again later.',
  },
  'reload-failed': { approve: 'Let the agent work as it is.', 'reject --reason TEXT': 'Freeze the agent.' },
  'boundary-tripped': { approve: 'Close the breakers.', 'reject --reason TEXT': 'Shed the tasks that wait.' },
  drift: { 'approve --reason TEXT': 'Pass the result on, in spite of the drift.', ...END_THE_STEP },
  'result-expired': { 'approve --reason TEXT': 'Let the step use the expired result.', ...END_THE_STEP },
};

/** To approve in spite of a difference needs a reason. */
const BARE_APPROVAL = /^approve( \[--reason TEXT\])?$/;

/** The commands that decide a review, each with what it would do to this one. */
export function printChoices(review: ReviewView, terminal: Terminal): void {
  for (const [usage, meaning] of Object.entries(CHOICES[kindOf(review)])) {
    const due = review.differences?.length ? usage.replace(BARE_APPROVAL, 'approve --reason TEXT') : usage;
    terminal.line(`  muster reviews ${due.replace(/^\w+/, (verb) => `${verb} ${review.id}`)}`);
    terminal.line(dim(`      ${meaning}`));
  }
}

export function announceReview(review: ReviewView): void {
  const { id, step } = review;
  stderr.line('Waiting for a person to decide the review ', bold(id), ` of the step ${step}:`);
  stderr.line(`  muster reviews show ${id}`);
  printChoices(review, stderr);
}
