import { type Action, MASK, Refusal } from '#contracts';
import type { Space } from '../commit/space.js';
import { isUnavailable } from '../routines.js';

/** A run's id, or a review's, which begins with one. */
const RUN_FIRST = /^[0-9a-f]{24}(?![0-9a-z])/;

/**
 * The record of actions is neither sealed nor erased, and is logged too. So a reason for acting on a private run
 * goes there only as the run's own views would show it.
 */
export async function withDiscreetReason({ runLogs }: Space, action: Action): Promise<Action> {
  const { reason, target = '' } = action;
  const [id] = RUN_FIRST.exec(target) ?? [];
  if (reason === undefined || id === undefined) return action;
  const shown = await runLogs
    .execute(id, undefined, ({ log: { run } }) => run?.veil?.failure({ code: '', message: reason }).message)
    .catch((error: unknown) => {
      if (error instanceof Refusal && !isUnavailable(error)) return MASK;
      throw error;
    });
  return { ...action, reason: shown ?? reason };
}
