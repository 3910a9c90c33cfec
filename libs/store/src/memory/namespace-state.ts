import type { Clock } from '#clock';
import { splitPointer, type Pointer } from '#contracts';
import type { CommitResult, DataKey, DueQueue } from '../store.js';
import type { GateState } from './gate.js';
import { ExpiringMap, getOrAdd } from './maps.js';
import type { Allowance } from './pace.js';
import { SortedSet } from './sorted-set.js';

const OUTCOME_KEPT_MS = 60_000;
const PROGRESS_KEPT_MS = 3_600_000;

export interface Log {
  head: string;
  entries: string[];
  bytes: number;
}

/** All that one namespace holds. */
export class NamespaceState {
  bytes = 0;
  readonly logs = new Map<string, Log>();
  readonly summaries = new Map<string, string>();
  readonly dataKeys = new Map<string, DataKey>();
  readonly halted = new Set<string>();
  readonly indexes = new Map<string, SortedSet>();
  readonly due: Record<DueQueue, SortedSet> = {
    timers: new SortedSet(),
    leases: new SortedSet(),
    outbox: new SortedSet(),
    gates: new SortedSet(),
  };
  readonly leaseEnds = new Map<Pointer, number>();
  /** For each log, its pointers in the outbox that came by `send`. */
  readonly sends = new Map<string, Set<Pointer>>();
  readonly gates = new Map<string, GateState>();
  readonly allowances = new Map<string, Allowance>();
  readonly outcomes: ExpiringMap<{ id: string; result: CommitResult }>;
  readonly progress: ExpiringMap<{ seq: number; item: string }[]>;

  constructor(clock: Clock) {
    this.outcomes = new ExpiringMap(clock, OUTCOME_KEPT_MS);
    this.progress = new ExpiringMap(clock, PROGRESS_KEPT_MS);
  }

  index(name: string): SortedSet {
    return getOrAdd(this.indexes, name, () => new SortedSet());
  }

  unindex(name: string, member: string): boolean {
    const index = this.indexes.get(name);
    if (!index?.delete(member)) return false;
    if (index.size === 0) this.indexes.delete(name);
    return true;
  }

  /** Answers whether there was such a log. One with a `send` in the outbox is left. */
  delete(log: string, indexes: string[]): boolean {
    if (this.sends.has(log)) return false;
    this.bytes -= this.logs.get(log)?.bytes ?? 0;
    for (const holder of [this.summaries, this.due.timers, this.halted, this.progress]) holder.delete(log);
    for (const index of indexes) this.unindex(index, log);
    this.setDataKey(log, null);
    return this.logs.delete(log);
  }

  setDataKey(log: string, key: DataKey | null): void {
    for (const index of this.dataKeys.get(log)?.indexes ?? []) this.unindex(index, log);
    for (const index of key?.indexes ?? []) this.index(index).set(log, 0);
    if (key) this.dataKeys.set(log, key);
    else this.dataKeys.delete(log);
  }

  takeFromOutbox(pointer: Pointer): boolean {
    if (!this.due.outbox.delete(pointer)) return false;
    const { log } = splitPointer(pointer);
    const sends = this.sends.get(log);
    if (sends?.delete(pointer) && sends.size === 0) this.sends.delete(log);
    return true;
  }
}
