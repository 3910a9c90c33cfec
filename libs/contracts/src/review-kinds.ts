import type { Failure } from './errors.js';
import { isObject } from './is-object.js';
import type { Json } from './json.js';
import type { ReviewView } from './review.js';

/** What a cycle shows the person to whom it escalates. */
export interface CycleReport {
  goal: Json;
  round: number;
  /** Absent, as `tasks` is, if the planner's last answer had a `flaw`. */
  plan?: Json;
  tasks?: { key: string; agent: string; input: Json; needs: string[] }[];
  flaw?: string;
  conflicts: Json[];
  results: { key: string; agent: string; task: string; output: Json; error?: Failure }[];
  tokens: number;
}

const isEscalation = ({ node }: ReviewView): boolean => /(?:^|\/)escalation-\d+$/.test(node);

const REASONS = ['deadlock', 'round-limit', 'over-budget'];

const isTagged = (item: Json): boolean =>
  isObject(item) && typeof item.key === 'string' && typeof item.agent === 'string';

/** Another step can escalate for the same reasons, with any input as its `actual`, so the shape is checked too. */
export function cycleReportIn(review: ReviewView): CycleReport | undefined {
  if (!isEscalation(review) || !REASONS.includes(review.reason) || !isObject(review.actual)) return undefined;
  const { goal, round, tokens, conflicts, results, tasks = [], flaw = '' } = review.actual;
  const isReport =
    goal !== undefined &&
    typeof round === 'number' &&
    typeof tokens === 'number' &&
    typeof flaw === 'string' &&
    Array.isArray(conflicts) &&
    [results, tasks].every((list) => Array.isArray(list) && list.every(isTagged)) &&
    (results as Json[]).every((result) => isObject(result) && typeof result.task === 'string');
  return isReport ? (review.actual as unknown as CycleReport) : undefined;
}

/** A cycle can stop before its last plan is carried out, or after. */
export const tasksAhead = ({ round, tasks = [], results }: CycleReport): NonNullable<CycleReport['tasks']> =>
  results.some(({ task }) => task.includes(`/round-${round}/@`)) ? [] : tasks;

const OWN_REASONS = [
  'question',
  'interrupted',
  'critical',
  'auth-required',
  'result-expired',
  'drift',
  'freeze-expired',
  'reload-failed',
  'boundary-tripped',
] as const;

/** What is asked, which settles what each verdict does. The other kinds are named by the review's reason. */
export type ReviewKind = 'review' | 'escalation' | 'budget' | 'cycle' | (typeof OWN_REASONS)[number];

export function kindOf(review: ReviewView): ReviewKind {
  // An escalation's reason is an error's code, which an agent may have chosen.
  if (!isEscalation(review)) return OWN_REASONS.find((reason) => reason === review.reason) ?? 'review';
  if (cycleReportIn(review)) return 'cycle';
  return review.reason === 'over-budget' ? 'budget' : 'escalation';
}
