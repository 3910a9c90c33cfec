import type { ReviewDecision, ReviewView } from '#contracts';
import { keysOfPointer } from '#contracts/json-pointer';
import { MASK } from '#contracts/privacy';
import { cycleReportIn, kindOf, type ReviewKind } from '#contracts/review-kinds';
import { counted } from '../../ui/index.js';

export type Verdict = ReviewDecision['verdict'];

interface Wording {
  title: (step: string) => string;
  /** What the review's `actual` is. */
  value: string;
  /** What each verdict does. One that is left out is not offered. */
  effects: Partial<Record<Verdict, string>>;
}

const END_THE_STEP = {
  correct: "You give the step's output, and the run goes on with it.",
  reject: 'The step fails.',
};

const WORDINGS: Record<ReviewKind, Wording> = {
  review: {
    title: (step) => `Check the result of ${step}`,
    value: 'Actual',
    effects: { approve: 'The run goes on with the actual value.', ...END_THE_STEP },
  },
  critical: {
    title: (step) => `The critical step ${step} needs approval`,
    value: 'Input',
    effects: {
      approve: 'The step starts with this input.',
      correct: 'The step starts with an input that you give.',
      reject: 'The step fails, and never starts.',
    },
  },
  escalation: {
    title: (step) => `The step ${step} has failed`,
    value: 'Input',
    effects: { approve: 'The step is tried again, with fresh attempts.', ...END_THE_STEP },
  },
  budget: {
    title: (step) => `The budget ran out at ${step}`,
    value: 'Input',
    effects: { approve: "The run's budget is raised, and the step is tried again.", ...END_THE_STEP },
  },
  cycle: {
    title: (step) => `The budget ran out at ${step}`,
    value: 'Report',
    effects: {
      approve: 'Planning goes on. The planner gets your reason as an instruction.',
      ...END_THE_STEP,
    },
  },
  drift: {
    title: (step) => `The step ${step} rests on outdated beliefs`,
    value: 'Result',
    effects: { approve: 'The result is passed on, in spite of the drift.', ...END_THE_STEP },
  },
  'result-expired': {
    title: (step) => `The step ${step} needs a result that has expired`,
    value: 'Input',
    effects: { approve: 'The step uses the expired result.', ...END_THE_STEP },
  },
  question: {
    title: (step) => `The agent of ${step} has a question`,
    value: 'Question',
    effects: {
      approve: 'The answer is yes.',
      correct: 'You give the answer.',
      reject: 'The agent is told that you decline to answer.',
    },
  },
  interrupted: {
    title: (step) => `The step ${step} was interrupted`,
    value: 'Input',
    effects: {
      approve: 'The task goes on as it was.',
      correct: 'The task starts again, with instructions that you give.',
      reject: 'The task fails.',
    },
  },
  'auth-required': {
    title: (step) => `The step ${step} asks for a grant`,
    value: 'Request',
    effects: {
      approve: 'This task alone gets the grant, which you must hold yourself.',
      reject: 'The grant is withheld.',
    },
  },
  'freeze-expired': {
    title: () => 'A freeze has outlasted its time',
    value: 'Freeze',
    effects: { approve: 'The work resumes.', reject: 'It stays frozen, and you are asked again later.' },
  },
  'reload-failed': {
    title: () => 'An agent that drifted could not reload',
    value: 'Agent',
    effects: { approve: 'The agent works on with what it believes.', reject: 'The agent is frozen.' },
  },
  'boundary-tripped': {
    title: () => 'A boundary has tripped',
    value: 'Boundary',
    effects: {
      approve: 'Its breakers close, and the tasks that wait go out.',
      reject: 'The tasks that wait are shed.',
    },
  },
};

const CYCLE_TITLES: Partial<Record<string, Wording['title']>> = {
  deadlock: (step) => `The step ${step} is in a deadlock`,
  'round-limit': (step) => `The step ${step} ran out of rounds`,
};

export function wordingOf(review: ReviewView): Omit<Wording, 'title'> & { title: string } {
  const kind = kindOf(review);
  const wording = WORDINGS[kind];
  const title = (kind === 'cycle' && CYCLE_TITLES[review.reason]) || wording.title;
  return { ...wording, title: title(`“${review.step}”`) };
}

/** `/fees/0` as `fees.0`. */
const fieldAt = (pointer: string): string => keysOfPointer(pointer).join('.');

/** Why it is asked, in a line. */
export function gistOf(review: ReviewView): string {
  const { message, actual } = review;
  const differences = (review.differences ?? []).filter(
    (one) => one.expected !== MASK && one.actual !== MASK,
  );
  const said = kindOf(review) === 'question' ? actual : cycleReportIn(review)?.conflicts.at(-1);
  if (typeof said === 'string') return said;
  const [first] = differences;
  if (!first) return message ?? 'Nothing after it starts until a person has decided.';
  if (first.path === '') return 'It is not what was expected.';
  return differences.length > 3
    ? `${counted(differences.length, 'field')} are not what was expected.`
    : `Not as expected: ${differences.map(({ path }) => fieldAt(path)).join(', ')}.`;
}

/** As far as can be seen here. The coordinator also compares what is masked. */
export function needsReason(review: ReviewView, verdict: Verdict): boolean {
  const kind = kindOf(review);
  if (verdict === 'correct') return !takesWords(review);
  return (
    verdict === 'reject' || kind === 'drift' || kind === 'result-expired' || !!review.differences?.length
  );
}

/** Whether a correction is an answer to an agent, rather than a value. */
export const takesWords = (review: ReviewView): boolean =>
  ['question', 'interrupted'].includes(kindOf(review));
