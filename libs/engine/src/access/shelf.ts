import type { ActionView } from '#contracts';
import type { ShelfLimits } from '../shelves.js';

const bytesOf = (entry: ActionView): number => Buffer.byteLength(JSON.stringify(entry));

/** The latest entries, by id, within a count and a size. */
export class Shelf {
  readonly entries = new Map<string, ActionView>();
  private bytes = 0;

  constructor(
    private readonly limits: ShelfLimits,
    entries: [string, ActionView][] = [],
  ) {
    for (const [id, entry] of entries) this.put(id, entry);
  }

  put(id: string, entry: ActionView): void {
    this.remove(id);
    this.entries.set(id, entry);
    this.bytes += bytesOf(entry);
    for (const oldest of this.entries.keys()) {
      if (this.entries.size <= this.limits.count && this.bytes <= this.limits.bytes) break;
      this.remove(oldest);
    }
  }

  remove(id: string): void {
    const entry = this.entries.get(id);
    if (!entry) return;
    this.entries.delete(id);
    this.bytes -= bytesOf(entry);
  }
}
