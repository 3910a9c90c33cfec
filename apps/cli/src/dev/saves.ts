import { stat } from 'node:fs/promises';
import { type Clock, sleep } from '#clock';

export interface Watched {
  /** One that appears here, or leaves, has changed. */
  listed: string[];
  /** One that appears here was perhaps there all along, and has only now been imported. It need not exist. */
  imported: Iterable<string>;
}

const LOOK_EVERY_MS = 200;
/** An editor may take several steps to save, and a checkout changes many files. */
const SETTLE_MS = 60;
/** A large project is looked at less often, so that looking takes about a tenth of the time. */
const PAUSE_PER_SCAN = 10;
const LONGEST_PAUSE_MS = 2000;

/**
 * Finds the files that have been saved, by looking at them. The system's notices go missing when an editor swaps
 * a file for another, when a folder is made anew, and on the mounts of containers and virtual machines.
 */
export class Saves {
  private stamps: Map<string, string> | undefined;

  /** @param loadedAtMs When the files began to be read. */
  constructor(
    private readonly watched: () => Promise<Watched>,
    private readonly clock: Clock,
    private loadedAtMs: number,
  ) {}

  /** Waits until files have changed and come to rest. Gives none once the signal aborts. */
  async next(signal: AbortSignal): Promise<string[]> {
    const changed = new Set<string>();
    while (!signal.aborted) {
      const startedMs = this.clock.now();
      const found = await this.scan();
      if (found.length === 0 && changed.size > 0) {
        this.loadedAtMs = startedMs;
        return [...changed];
      }
      for (const file of found) changed.add(file);
      const idleMs = Math.max(LOOK_EVERY_MS, PAUSE_PER_SCAN * (this.clock.now() - startedMs));
      await sleep(this.clock, changed.size > 0 ? SETTLE_MS : Math.min(idleMs, LONGEST_PAUSE_MS), signal);
    }
    return [];
  }

  private async scan(): Promise<string[]> {
    const { listed, imported } = await this.watched();
    const [before, isListed] = [this.stamps, new Set(listed)];
    const stamps = new Map<string, string>();
    const changed: string[] = [];
    const look = async (file: string): Promise<void> => {
      const found = await stat(file).catch(() => undefined);
      const stamp = found ? [found.ino, found.size, found.mtimeMs, found.ctimeMs].join() : 'absent';
      const isNew = (before && isListed.has(file)) || (found && found.ctimeMs >= this.loadedAtMs);
      if (before?.has(file) ? before.get(file) !== stamp : isNew) changed.push(file);
      stamps.set(file, stamp);
    };
    await Promise.all([...new Set([...listed, ...imported])].map(look));
    this.stamps = stamps;
    return [...changed, ...[...(before?.keys() ?? [])].filter((file) => !stamps.has(file))];
  }
}
