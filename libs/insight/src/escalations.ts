/** The reasons for which a workflow asks a person in its ordinary course. */
const PLANNED_REVIEWS = new Set(['review', 'critical', 'question', 'auth-required']);

/** Whether a review with this reason calls a person for something that went wrong. */
export const isEscalation = (reason: string): boolean => !PLANNED_REVIEWS.has(reason);
