import { messageOf } from '#contracts';
import type { Archive, ArchivedRun, NamespaceArchive, NamespaceStore } from '#store';
import type { Surroundings } from '../dependencies.js';
import { isUnavailable } from '../routines.js';
import { archivedRun } from './archived-run.js';
import { continues, storedTrace } from './stored-trace.js';

/** A batch takes no more runs past this. */
const MAX_BATCH_LENGTH = 4 * 1024 * 1024;

export interface Copy {
  id: string;
  /** Of the log in Redis that this is about. */
  head: string;
  /** `unprotected`: the run is private and not encrypted. `gone`: Redis doesn't have it. */
  outcome: 'archived' | 'unprotected' | 'gone' | 'failed';
}

/** Copies closed runs from Redis to the archive. It throws only if one of them is down: a bad run fails alone. */
export class Copier {
  private readonly store: NamespaceStore;
  private readonly archived: NamespaceArchive;

  constructor(
    private readonly namespace: string,
    private readonly archive: Archive,
    private readonly surroundings: Surroundings,
  ) {
    this.store = surroundings.store.namespace(namespace);
    this.archived = archive.namespace(namespace);
  }

  async copy(ids: string[]): Promise<Copy[]> {
    const copies: Copy[] = [];
    const batch: ArchivedRun[] = [];
    let length = 0;
    // One at a time, since a trace can be large, and the patrols that keep time share this thread.
    for (const id of ids) {
      const run = await this.prepare(id);
      if ('outcome' in run) {
        copies.push(run);
        continue;
      }
      batch.push(run);
      length += run.entries.reduce((sum, entry) => sum + entry.length, 0);
      if (length < MAX_BATCH_LENGTH) continue;
      copies.push(...(await this.put(batch.splice(0))));
      length = 0;
    }
    return batch.length > 0 ? copies.concat(await this.put(batch)) : copies;
  }

  private async prepare(id: string): Promise<ArchivedRun | Copy> {
    const trace = await storedTrace(this.store, id);
    if (!trace) return { id, head: '', outcome: 'gone' };
    const { head } = trace;
    try {
      return (await archivedRun(trace, this.surroundings.keys)) ?? { id, head, outcome: 'unprotected' };
    } catch (error) {
      return this.failed(trace, error);
    }
  }

  private async put(runs: ArchivedRun[]): Promise<Copy[]> {
    const copies: Copy[] = [];
    try {
      const heads = await this.archived.put(runs);
      for (const run of runs) {
        if (heads.get(run.id) !== run.head) await this.reconcile(run);
        copies.push({ id: run.id, head: run.head, outcome: 'archived' });
      }
      return copies;
    } catch (error) {
      if (isUnavailable(error)) throw error;
      // If it answers, the fault lies with a run.
      await this.archive.reach();
      if (runs.length === 1) return runs.map((run) => this.failed(run, error));
      for (const run of runs.slice(copies.length)) copies.push(...(await this.put([run])));
      return copies;
    }
  }

  /** The archive is ahead, as after a late copy, or has another history, as after Redis was restored from a backup. */
  private async reconcile(run: ArchivedRun): Promise<void> {
    if (continues((await this.archived.read(run.id, 0)).entries, run.entries)) return;
    // Neither history may be dropped, unless keeping one would undo an erasure.
    if (!run.isErased)
      throw new Error(
        'The archive has another trace under this id, as after a restore: see docs/operations.md.',
      );
    await this.archived.put([run], { overrules: true });
  }

  private failed({ id, head }: Pick<Copy, 'id' | 'head'>, error: unknown): Copy {
    this.surroundings.logger.error(
      { namespace: this.namespace, run: id, reason: messageOf(error) },
      'A run could not be archived, and stays in Redis.',
    );
    return { id, head, outcome: 'failed' };
  }
}
