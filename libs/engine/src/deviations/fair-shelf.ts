import type { DeviationView } from '#contracts';
import type { ShelfLimits } from '../shelves.js';

/** The deviations of one kind and agent, by cause. Ids are oldest first. */
interface Family {
  size: number;
  causes: Map<string, Set<string>>;
}

const familyOf = ({ kind, agent = '' }: DeviationView): string => `${kind} ${agent}`;
const bytesOf = (deviation: DeviationView): number => Buffer.byteLength(JSON.stringify(deviation));

function largest<Group extends { size: number }>(groups: Iterable<Group> = []): Group | undefined {
  let found: Group | undefined;
  for (const group of groups) if (group.size > (found?.size ?? 0)) found = group;
  return found;
}

/** When full, it drops the oldest of what is repeated most, so that a flood pushes out only itself. */
export class FairShelf {
  readonly entries = new Map<string, DeviationView>();
  private readonly families = new Map<string, Family>();
  private bytes = 0;

  constructor(private readonly limits: ShelfLimits) {}

  /** Adds it, or replaces it in its place. Answers how many had to go. */
  put(deviation: DeviationView): number {
    const { id, cause } = deviation;
    const known = this.entries.get(id);
    this.bytes += bytesOf(deviation) - (known ? bytesOf(known) : 0);
    this.entries.set(id, deviation);
    if (!known) {
      const { size = 0, causes = new Map<string, Set<string>>() } =
        this.families.get(familyOf(deviation)) ?? {};
      causes.set(cause, (causes.get(cause) ?? new Set<string>()).add(id));
      this.families.set(familyOf(deviation), { size: size + 1, causes });
    }
    const held = this.entries.size;
    while (this.entries.size > this.limits.count || this.bytes > this.limits.bytes) {
      const [oldest = id] = largest(largest(this.families.values())?.causes.values()) ?? [];
      this.remove(oldest);
    }
    return held - this.entries.size;
  }

  remove(id: string): void {
    const deviation = this.entries.get(id);
    const family = deviation && this.families.get(familyOf(deviation));
    if (!family) return;
    this.entries.delete(id);
    this.bytes -= bytesOf(deviation);
    const repeats = family.causes.get(deviation.cause);
    repeats?.delete(id);
    if (repeats?.size === 0) family.causes.delete(deviation.cause);
    if (--family.size === 0) this.families.delete(familyOf(deviation));
  }
}
