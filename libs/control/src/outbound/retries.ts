const LEAST_MS = 1000;
const MOST_MS = 600_000;
const GIVE_UP_MS = 24 * 3_600_000;

/** A call is tried again after as long as it has been waiting, within bounds. Undefined once it has failed for a day. */
export const retryDelayMs = (ageMs: number): number | undefined =>
  ageMs < GIVE_UP_MS ? Math.min(Math.max(ageMs, LEAST_MS), MOST_MS) : undefined;
