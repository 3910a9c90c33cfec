import { type Marks, marksAt, NONE, type Path, united, WHOLE } from './marks.js';

/** A part of one of a plan's values, such as `customer.email` of some step's input. */
export interface Place {
  slot: string;
  path: Path;
}

export const placeIn = ({ slot, path }: Place, ...keys: string[]): Place => ({
  slot,
  path: [...path, ...keys],
});

interface Flow {
  from: Place;
  to: Place;
  /** A copy keeps its marks where they are. Anything else that reads a mark is marked as a whole. */
  isCopy: boolean;
}

/** Says which values are made from which, and spreads marks along those lines. */
export class Flows {
  private readonly flows: Flow[] = [];
  private readonly marks = new Map<string, Marks>();

  mark(slot: string, marks: Marks): void {
    this.marks.set(slot, united(this.marks.get(slot) ?? NONE, marks));
  }

  copy(from: Place, to: Place): void {
    this.flows.push({ from, to, isCopy: true });
  }

  derive(from: Place, to: Place): void {
    this.flows.push({ from, to, isCopy: false });
  }

  /** By slot. First back to where each marked value came from, and then on to all that is made from those. */
  solve(): ReadonlyMap<string, Marks> {
    this.spread(this.flows.map(({ from, to, isCopy }) => ({ from: to, to: from, isCopy })));
    this.spread(this.flows);
    return this.marks;
  }

  private spread(flows: Flow[]): void {
    const bySource = new Map<string, Flow[]>();
    for (const flow of flows) {
      if (!bySource.has(flow.from.slot)) bySource.set(flow.from.slot, []);
      bySource.get(flow.from.slot)?.push(flow);
    }
    const changed = new Set(this.marks.keys());
    for (const slot of changed) {
      changed.delete(slot);
      for (const { from, to, isCopy } of bySource.get(slot) ?? []) {
        const read = marksAt(this.marks.get(slot) ?? NONE, from.path);
        if (read.length === 0) continue;
        const before = this.marks.get(to.slot);
        this.mark(
          to.slot,
          (isCopy ? read : WHOLE).map((path) => [...to.path, ...path]),
        );
        if (this.marks.get(to.slot) !== before) changed.add(to.slot);
      }
    }
  }
}
