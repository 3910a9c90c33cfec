import { type Erased, isWritten, Refusal, type Revealed, type RevealRequest } from '#contracts';
import {
  cancelsOfChildren,
  cancelsOfShadows,
  ERASURE,
  noSuchRun,
  openReviews,
  type Run,
  runViewThrough,
  UNVEILED,
} from '#engine';
import { Copier } from '../archive/copier.js';
import type { Space } from '../commit/space.js';
import { checkRunId, type Runs } from '../operations/runs.js';
import type { Traces } from '../operations/traces.js';
import { keyHomesOf } from './key-homes.js';
import { countKeysIn, requireKeys } from './master-keys.js';

const ERASED_TOGETHER = 100;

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
    const { commons, name } = this.space;
    const keys = requireKeys(commons.surroundings.keys, 'erase');
    const homes = keyHomesOf(name, commons.surroundings);
    const counts = await Promise.all(homes.map((home) => countKeysIn(home, keys)));
    const unreadable = counts.reduce((sum, count) => sum + count.unreadable, 0);
    if (unreadable > 0) {
      throw new Refusal(
        'key-unavailable',
        `${unreadable} data keys are wrapped by a master key that this coordinator lacks, so it can't find all of a subject's runs. Add it to MUSTER_ENCRYPTION_KEYS.`,
      );
    }
    const erased: Erased = { runs: 0, canceled: 0, parkedMessages: 0 };
    for (const home of homes) {
      for (const index of keys.indexesAbout(subject)) {
        // A run leaves the index with its key.
        for (let ids; (ids = await home.keyed(index, ERASED_TOGETHER)).length > 0;)
          await this.eraseAll(ids, erased, actor);
      }
    }
    return erased;
  }

  /** As `erase`, for one run and the runs that it started. */
  async eraseRun(id: string, actor?: string): Promise<Erased> {
    const { runLogs, commons } = this.space;
    requireKeys(commons.surroundings.keys, 'erase');
    const isSealed = await runLogs.execute(checkRunId(id), undefined, ({ log }) => {
      if (!log.run) throw noSuchRun(id);
      return log.sealing.isOn;
    });
    if (!isSealed)
      throw new Refusal('no-encryption-key', `The run ${id} is not encrypted, so it has no key to destroy.`);
    const erased: Erased = { runs: 0, canceled: 0, parkedMessages: 0 };
    const family = [id];
    for (const member of family) {
      await this.eraseAll([member], erased, actor);
      const children = await this.runs.read(member, startedBy);
      const kept = await this.space.store.summaries(children);
      family.push(...children.filter((child, at) => kept[at] !== undefined && !family.includes(child)));
    }
    return erased;
  }

  private async eraseAll(ids: string[], erased: Erased, actor: string | undefined): Promise<void> {
    const { name, commons } = this.space;
    const { archive } = commons.surroundings;
    erased.canceled += await this.close(ids, actor);
    erased.parkedMessages += await commons.parking.dropAbout(name, ids);
    erased.runs += countOf(await Promise.all(ids.map((id) => this.destroyKey(id, actor))));
    if (!archive || archive.isBlank) return;
    // The patrol would do this in a moment, but the answer must not come while a key is left.
    const copies = await new Copier(name, archive, commons.surroundings).copy(ids);
    const failed = copies.find(({ outcome }) => outcome === 'failed');
    if (failed)
      throw new Refusal('archive-unavailable', `The archive refused the erasure of the run ${failed.id}.`);
  }

  /** Answers how many were open. A child or a shadow that has yet to start is made closed, so that it is erased too. */
  private async close(ids: string[], actor: string | undefined): Promise<number> {
    const { loop, archive } = this.space;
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
    // One that has left Redis would be made a second time.
    const archived = await archive?.holdings(children.map(({ log }) => log));
    await Promise.all(
      children
        .filter(({ log }) => !archived?.has(log))
        .map(({ log, command }) => loop.execute(log, command, () => undefined, actor)),
    );
    return countOf(closings.map(({ hasWritten }) => hasWritten));
  }

  private destroyKey(id: string, actor: string | undefined): Promise<boolean> {
    return this.runs.execute(id, { type: 'erase' }, actor, (_run, hasWritten) => hasWritten);
  }
}

const countOf = (answers: boolean[]): number => answers.filter(Boolean).length;

/** Its children and its shadows. */
const startedBy = (run: Run): string[] => [
  ...[...run.nodes.keys()].flatMap((path) => run.nodes.get(path)?.child?.run ?? []),
  ...cancelsOfShadows(run, ERASURE.message).map(({ log }) => log),
];
