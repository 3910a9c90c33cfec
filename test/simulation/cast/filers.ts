import { type BlobRef, type Json, Refusal, type StartRequest } from '#contracts';
import { BLOB_PREFIX, type BlobFact, blobName } from '#engine';
import type { Trace } from '../checks/trace.js';
import type { Stage } from '../stage.js';
import type { Connection } from './connection.js';

const BYTES = Buffer.from('a file');

/** Clients who hand a file to their runs, and see that it lasts as long as those do. */
export class Filers {
  private latest: BlobRef | undefined;
  /** By a blob's log: the runs whose input has it, and whether the blob has heard so. */
  private readonly users = new Map<string, Map<Trace, boolean>>();

  constructor(
    private readonly stage: Stage,
    private readonly connection: Connection,
  ) {
    stage.referee.ledger.checks.push({
      event: (trace, event) => {
        if (event.type !== 'run-submitted') return;
        for (const id of event.data.input.blobs)
          this.users.get(BLOB_PREFIX + blobName(id))?.set(trace, false);
      },
      otherEvent: (log, event) => this.hear(log, event as BlobFact),
      leftovers: () =>
        [...this.users].flatMap(([log, users]) =>
          [...users].flatMap(([{ id, isPruned }, isHeld]) =>
            isHeld || isPruned ? [] : `${id} does not hold ${log}`,
          ),
        ),
    });
  }

  /** Runs often share a file. */
  async attach(request: StartRequest): Promise<StartRequest> {
    if (!this.latest || this.stage.world.dice.chance(0.5)) {
      const blob = await this.connection.insist((api) => api.blobs.write([BYTES]));
      if (blob instanceof Refusal) throw blob;
      this.users.set(BLOB_PREFIX + blobName(blob.$blob), new Map());
      this.latest = blob;
    }
    return { ...request, input: { ...(request.input as object), file: { ...this.latest } } as Json };
  }

  private hear(log: string, { type, data }: BlobFact): void {
    const { world } = this.stage;
    const users = this.users.get(log);
    if (!users) return;
    world.count('outcome', type);
    for (const [trace, isHeld] of users) {
      if (type === 'blob-held' && data.run === trace.id) users.set(trace, true);
      if (type === 'blob-discarded' && isHeld && !trace.isPruned)
        world.fail(1, `${log} was discarded while ${trace.id} held it.`);
    }
    if (type === 'blob-discarded') this.users.delete(log);
  }
}
