import type { ClosedState } from './states.js';
import type { Usage } from './wire.js';

/** How many runs closed in each state, and what they spent. A child run counts only in its parent's spending. */
export type Tally = Record<ClosedState, number> & Required<Usage>;

/** The last hour of a namespace, over all coordinators. */
export interface Activity {
  total: Tally;
  /** Sixty, oldest first. The last is still going on. */
  minutes: (Tally & { at: string })[];
}
