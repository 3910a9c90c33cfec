import { type Erased, isWritten, Refusal, type Revealed, type RevealRequest } from '#contracts';
import { cancelsOfChildren, cancelsOfShadows, ERASURE, openReviews, runViewThrough, UNVEILED } from '#engine';
import type { Space } from '../commit/space.js';
import type { Runs } from '../operations/runs.js';
import type { Traces } from '../operations/traces.js';
import { countKeysIn, requireKeys } from './master-keys.js';

const ERASED_TOGETHER = 500;

/** Reveals and erases what one namespace's private runs hold. */
export class PersonalData {
  constructor(
    private readonly space: Space,
    private readonly runs: Runs,
    private readonly traces: Traces,
  ) {}

  /** The reveal is on disk, in the run's own trace, before anything is shown. */
  async reveal(id: string, { reason, after }: RevealRequest, actor?: string): Promise<Revealed> {
    if (!isWritten(reason)) throw new Refusal('reason-required', 'A reason is required to reveal a run.');
    const views = await this.runs.execute(id, { type: 'reveal', reason }, actor, (run) => ({
      run: runViewThrough(UNVEILED, run),
      reviews: openReviews(run, UNVEILED),
    }));
    return { ...views, events: await this.traces.unveiledEvents(id, { after }) };
  }

  /** Cancels a subject's open runs, and destroys the keys of all. What is cut short, a repeat finishes. */
  async erase(subject: string, actor?: string): Promise<Erased> {
    const { store, commons, name } = this.space;
    const keys = requireKeys(commons.surroundings.keys, 'erase');
    const { unreadable } = await countKeysIn(store, keys);
    if (unreadable > 0) {
      throw new Refusal(
        'key-unavailable',
        `${unreadable} data keys are wrapped by a master key that this coordinator lacks, so it can't find all of a subject's runs. Add it to MUSTER_ENCRYPTION_KEYS.`,
      );
    }
    const erased: Erased = { runs: 0, canceled: 0, parkedMessages: 0 };
    for (const index of keys.indexesAbout(subject)) {
      // A run leaves the index with its key.
      for (;;) {
        const entries = await store.range(index, { order: 'ascending', limit: ERASED_TOGETHER });
        if (entries.length === 0) break;
        const ids = entries.map(({ member }) => member);
        erased.canceled += await this.close(ids, actor);
        erased.parkedMessages += await commons.parking.dropAbout(name, ids);
        erased.runs += countOf(await Promise.all(ids.map((id) => this.destroyKey(id, actor))));
      }
    }
    return erased;
  }

  /** Answers how many were open. A child or a shadow that has yet to start is made closed, so that it is erased too. */
  private async close(ids: string[], actor: string | undefined): Promise<number> {
    const { loop } = this.space;
    const cancel = { type: 'cancel', reason: ERASURE.message } as const;
    const closings = await Promise.all(
      ids.map((id) =>
        loop.execute(
          id,
          cancel,
          ({ log: { run }, hasWritten }) => ({
            hasWritten,
            children: run ? [...cancelsOfChildren(run), ...cancelsOfShadows(run, cancel.reason)] : [],
          }),
          actor,
        ),
      ),
    );
    const children = closings.flatMap((closing) => closing.children);
    await Promise.all(children.map(({ log, command }) => loop.execute(log, command, () => undefined, actor)));
    return countOf(closings.map(({ hasWritten }) => hasWritten));
  }

  private destroyKey(id: string, actor: string | undefined): Promise<boolean> {
    return this.runs.execute(id, { type: 'erase' }, actor, (_run, hasWritten) => hasWritten);
  }
}

const countOf = (answers: boolean[]): number => answers.filter(Boolean).length;
