import { randomHex } from '#clock';
import {
  type Action,
  type ActionDetails,
  type ActionFilter,
  type ActionView,
  type Page,
  type PageQuery,
  Refusal,
} from '#contracts';
import { type Actions, ACTIONS_LOG, actionViews, boundedAction, type Command, type Denials } from '#engine';
import type { Space } from '../commit/space.js';
import { pageSize, seqAt } from '../operations/paging.js';
import { withDiscreetReason } from '../privacy/reasons.js';
import { logFailure } from '../routines.js';

const ID_DIGITS = 16;
const FILTERS = ['action', 'by', 'target', 'outcome'] as const;

/** After these, nobody knows whether the work was done. */
const isInconclusive = ({ code }: Refusal): boolean => code === 'unavailable' || code === 'internal';

/** The record of what people did in one namespace, or to the whole fleet. */
export class ActionLog {
  constructor(private readonly space: Space) {}

  /**
   * Does the work once the action is on disk, so nothing is done unrecorded, and then records how it went.
   * Of a refusal only the code is kept, since its message may quote a payload.
   */
  async record<Result>(
    given: Action,
    work: () => Promise<Result>,
    summarise?: (result: Result) => ActionDetails,
  ): Promise<Result> {
    const { logger } = this.space.commons.surroundings;
    const id = this.newId();
    const action = await withDiscreetReason(this.space, given);
    await this.write({ type: 'begin-action', id, action });
    logger.info({ id, record: this.space.name, ...boundedAction(action) }, 'An action has begun.');
    const end = async (ending: { code?: string; details?: ActionDetails | undefined }): Promise<void> => {
      logger.info({ id, refusal: ending.code }, 'An action has ended.');
      // The caller must hear what became of its work, even if the record never does.
      await this.write({ type: 'end-action', id, ...ending }).catch((error: unknown) =>
        logFailure(logger, error, "An action's outcome could not be recorded."),
      );
    };
    const result = await work().catch(async (error: unknown) => {
      if (error instanceof Refusal && !isInconclusive(error)) await end({ code: error.code });
      throw error;
    });
    await end({ details: summarise?.(result) });
    return result;
  }

  noteDenials(denials: Denials): Promise<void> {
    return this.write({ type: 'note-denials', id: this.newId(), denials });
  }

  /** Newest first. `after` is a `seq`. */
  async list(query: ActionFilter & PageQuery = {}): Promise<Page<ActionView>> {
    const beforeSeq = query.after === undefined ? Infinity : seqAt(query.after);
    const all = await this.space.loop.execute(ACTIONS_LOG, undefined, ({ log }) =>
      actionViews(log.state as Actions),
    );
    const wanted = all.filter(
      (one) =>
        one.seq < beforeSeq &&
        FILTERS.every((name) => query[name] === undefined || query[name] === one[name]),
    );
    const items = wanted.slice(0, pageSize(query));
    return { items, next: wanted.length > items.length ? String(items.at(-1)?.seq) : null };
  }

  private newId(): string {
    return randomHex(this.space.commons.surroundings.random, ID_DIGITS);
  }

  private write(command: Command): Promise<void> {
    return this.space.loop.execute(ACTIONS_LOG, command, () => undefined);
  }
}
