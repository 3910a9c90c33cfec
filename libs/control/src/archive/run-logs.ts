import { Refusal } from '#contracts';
import type { Command } from '#engine';
import type { NamespaceArchive } from '#store';
import { PushCourier } from '../a2a/push-courier.js';
import { Draft } from '../commit/draft.js';
import type { Settled } from '../commit/job.js';
import type { Space } from '../commit/space.js';
import { LoadedLog } from '../logs/loaded-log.js';
import { archivedRun } from './archived-run.js';
import { sourceOf, storedTrace } from './stored-trace.js';

const MAX_TRIES = 20;

const ignore = (): void => undefined;

const undelivered = (run: string): Refusal =>
  new Refusal(
    'unavailable',
    `The notification could not be delivered. The run ${run} is archived, so nothing would try again, and the config is not kept.`,
  );

/**
 * Commands and readings for a run in either home. The commit loop comes first, and never waits for the archive.
 *
 * A run that has left Redis doesn't come back. What can still be added to it, such as an erasure, is decided
 * by the same engine and written straight to the archive, whose own guard catches a race.
 */
export class RunLogs {
  private readonly courier: PushCourier;

  constructor(private readonly space: Space) {
    this.courier = new PushCourier(space);
  }

  /** As `CommitLoop.execute`. */
  execute<Answer>(
    id: string,
    command: Command | undefined,
    answer: (settled: Settled) => Answer,
    actor?: string,
  ): Promise<Answer> {
    const { loop, archive } = this.space;
    if (!archive) return loop.execute(id, command, answer, actor);
    // A new run must not depend on the archive. Redis knows the ids that a start could meet there.
    const isHere = ({ log }: Settled): boolean =>
      log.run !== undefined || (command?.type === 'start' && !log.isArchived);
    return loop
      .execute(id, command, (settled) => isHere(settled) && { answer: answer(settled) }, actor)
      .then(async (here) => {
        if (here) return here.answer;
        const settled = await this.inArchive(archive, id, command, actor);
        return settled ? answer(settled) : loop.execute(id, command, answer, actor);
      });
  }

  private async inArchive(
    archive: NamespaceArchive,
    id: string,
    command: Command | undefined,
    actor: string | undefined,
  ): Promise<Settled | undefined> {
    const { name, commons } = this.space;
    const { keys, observer } = commons.surroundings;
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const trace = await storedTrace(archive, id);
      if (!trace) return undefined;
      const log = await new LoadedLog(id, keys).catchUp(sourceOf(trace));
      const policy = await this.space.policy();
      const draft = new Draft(log, name, commons.surroundings);
      draft.add({ log: id, command, actor, settle: ignore, fail: ignore }, policy);
      const { append } = draft.seal(policy);
      const settled = { log, policy, refusal: draft.decided[0]?.refusal, hasWritten: append !== undefined };
      if (!append) return settled;

      await this.tellOthers(draft);
      const entries = trace.entries.concat(append.entries);
      const amended = await archivedRun({ ...trace, head: append.head, entries }, keys);
      if (!amended || (await archive.put([amended])).get(id) !== append.head) continue;
      if (log.sealing.holdsErased) commons.pausedReaders.forget(name, id);
      observer.committed?.(name, id, draft.events, log.run);
      return settled;
    }
    throw new Refusal('archive-unavailable', `The run ${id} keeps changing in the archive. Try again.`);
  }

  /** There is no outbox here. So these messages, such as to release a blob, go first: a repeat sends them again. */
  private async tellOthers({ log, effects }: Draft): Promise<void> {
    const { name, loop } = this.space;
    for (const effect of effects) {
      const outgoing = effect.type === 'send' ? log.machine.render(log.state, effect.key, name) : undefined;
      if (outgoing?.type === 'command') await loop.execute(outgoing.log, outgoing.command, ignore);
      if (outgoing?.type === 'push' && (await this.courier.deliver(log.id, outgoing)) !== undefined)
        throw undelivered(log.id);
    }
  }
}
