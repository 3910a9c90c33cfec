import { type Failure, isObject, type Json, type ReviewView } from '#contracts';

/** What a cycle shows the person to whom it escalates. */
export interface CycleReport {
  goal: Json;
  round: number;
  /** Absent, as `tasks` is, if the planner's last answer had a `flaw`. */
  plan?: Json;
  tasks?: { key: string; agent: string; input: Json; needs: string[] }[];
  flaw?: string;
  conflicts: Json[];
  results: { key: string; agent: string; output: Json; error?: Failure }[];
  tokens: number;
}

export const isEscalation = ({ node }: ReviewView): boolean => /(?:^|\/)escalation-\d+$/.test(node);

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
    [results, tasks].every((list) => Array.isArray(list) && list.every(isTagged));
  return isReport ? (review.actual as unknown as CycleReport) : undefined;
}
