import { type Address, noSuchRun, type Reach, reachesRun, reachOf, type Run } from '#engine';
import type { Space } from '../commit/space.js';

/** How many rewinds back a pointer in a kept result still leads. */
const MAX_REWINDS = 8;

/** One task's way to the runs that it may read. */
export class Reading {
  private knownRoots: Promise<string[]> | undefined;

  private constructor(
    readonly space: Space,
    readonly reach: Reach,
  ) {}

  static async of(space: Space, { run: id, seq }: Address): Promise<Reading> {
    const reach = await space.loop.execute(id, undefined, ({ log: { run } }) => run && reachOf(run, seq));
    if (!reach) throw noSuchRun(id);
    return new Reading(space, reach);
  }

  /** Whether it is the task's own run or one that started it, which are open and so in Redis. */
  isNear(id: string): boolean {
    return id === this.reach.run || this.reach.ancestors.includes(id);
  }

  /** Undefined for a run that is out of reach, as for one that doesn't exist. The view must take what it needs at once. */
  async open<View>(id: string, view: (run: Run) => View): Promise<View | undefined> {
    const reach = this.isNear(id) ? this.reach : { ...this.reach, roots: await this.roots() };
    return this.read(id, (run) => (reachesRun(reach, run) ? view(run) : undefined));
  }

  private roots(): Promise<string[]> {
    return (this.knownRoots ??= this.followRewinds());
  }

  /** A rewind keeps results that can point into the run that it was made from. */
  private async followRewinds(): Promise<string[]> {
    const roots = [...this.reach.roots];
    for (const root of roots) {
      const earlier = await this.read(root, ({ terms }) => terms.rewindOf?.run);
      if (earlier !== undefined && roots.length <= MAX_REWINDS) roots.push(earlier);
    }
    return roots;
  }

  private read<View>(id: string, view: (run: Run) => View): Promise<View | undefined> {
    return this.space.runLogs.execute(id, undefined, ({ log: { run } }) => run && view(run));
  }
}
