import type { Clock } from '#clock';
import type { Pointer } from '#contracts';
import { checkCommit } from '../check-commit.js';
import {
  ARCHIVED_HEAD,
  type Collection,
  type Commit,
  type CommitResult,
  type DataKey,
  type DueQueue,
  type Eviction,
  type GateStatus,
  type IndexEntry,
  type LogPage,
  type NamespaceStore,
  type RangeQuery,
} from '../store.js';
import { CommitWriter, type HasMemory } from './commit.js';
import { GateState } from './gate.js';
import { getOrAdd } from './maps.js';
import { NamespaceState } from './namespace-state.js';
import { Scans } from './scans.js';
import { compareEntries } from './sorted-set.js';

const PAGE_BYTES = 4 * 1024 * 1024;

/** Does the work at once and answers as a promise, or rejects if the store is closed. */
export type Answer = <T>(work: () => T) => Promise<T>;

/** What a namespace needs of the store around it. */
export interface Host {
  clock: Clock;
  answer: Answer;
  hasMemory: HasMemory;
  notify: (notice: string) => void;
}

export class MemoryNamespace implements NamespaceStore {
  private readonly state: NamespaceState;
  private readonly scans = new Scans();

  constructor(private readonly host: Host) {
    this.state = new NamespaceState(host.clock);
  }

  get bytes(): number {
    return this.state.bytes;
  }

  get nextDueMs(): number {
    const { timers, gates, outbox } = this.state.due;
    return Math.min(...[timers, gates, outbox].map(({ first }) => first?.score ?? Infinity));
  }

  commit(commit: Commit): Promise<CommitResult> {
    return this.host.answer(() => {
      checkCommit(commit);
      const kept = this.state.outcomes.get(commit.writer);
      if (kept?.id === commit.id) return copyOf(kept.result);
      const writer = new CommitWriter(this.state, commit, this.host.hasMemory);
      const result = writer.apply();
      if (writer.hasWritten)
        this.state.outcomes.set(commit.writer, { id: commit.id, result: copyOf(result) });
      if (result.status === 'done' && commit.notice !== undefined) this.host.notify(commit.notice);
      return result;
    });
  }

  read(log: string, offset: number): Promise<LogPage> {
    return this.host.answer(() => {
      const { head = '', entries: all = [] } = this.state.logs.get(log) ?? {};
      let end = offset;
      for (let bytes = 0; end < all.length; end++) {
        bytes += Buffer.byteLength(all[end] ?? '');
        if (bytes > PAGE_BYTES && end > offset) break;
      }
      return { head, length: all.length, entries: all.slice(offset, end) };
    });
  }

  dataKey(log: string): Promise<DataKey | undefined> {
    return this.host.answer(() => this.state.dataKeys.get(log));
  }

  swapDataKeys(swaps: { log: string; from: string; to: DataKey }[]): Promise<number> {
    return this.host.answer(() => {
      let swapped = 0;
      for (const { log, from, to } of swaps) {
        if (this.state.dataKeys.get(log)?.wrapped !== from) continue;
        this.state.setDataKey(log, to);
        swapped += 1;
      }
      return swapped;
    });
  }

  summaries(logs: string[]): Promise<(string | undefined)[]> {
    return this.host.answer(() => logs.map((log) => this.state.summaries.get(log)));
  }

  range(index: string, { order, limit, after, maxScore = Infinity }: RangeQuery): Promise<IndexEntry[]> {
    return this.host.answer(() => {
      const set = this.state.indexes.get(index);
      const walk =
        order === 'ascending'
          ? set?.ascending((entry) => after !== undefined && compareEntries(entry, after) <= 0)
          : set?.descending(
              (entry) => entry.score <= maxScore && (!after || compareEntries(entry, after) < 0),
            );
      const entries: IndexEntry[] = [];
      for (const entry of walk ?? []) {
        if (entries.length >= limit || entry.score > maxScore) break;
        entries.push({ ...entry });
      }
      return entries;
    });
  }

  count(index: string): Promise<number> {
    return this.host.answer(() => this.state.indexes.get(index)?.size ?? 0);
  }

  counts(indexes: string[]): Promise<number[]> {
    return this.host.answer(() => indexes.map((index) => this.state.indexes.get(index)?.size ?? 0));
  }

  claim(queue: DueQueue, nowMs: number, againAtMs: number, limit: number): Promise<string[]> {
    return this.host.answer(() => {
      const due = this.state.due[queue];
      const members = due.upTo(nowMs, limit);
      for (const member of members) due.set(member, againAtMs);
      return members;
    });
  }

  firstDue(queue: DueQueue): Promise<number | undefined> {
    return this.host.answer(() => this.state.due[queue].first?.score);
  }

  postpone(pointer: Pointer, untilMs: number): Promise<void> {
    return this.host.answer(() => {
      const { outbox } = this.state.due;
      if (outbox.has(pointer)) outbox.set(pointer, untilMs);
    });
  }

  leaseEnd(pointer: Pointer): Promise<number | undefined> {
    return this.host.answer(() => this.state.leaseEnds.get(pointer));
  }

  resendUnbegun(agent: string, nowMs: number, quietMs: number, limit: number): Promise<number> {
    return this.host.answer(() => {
      const { outbox } = this.state.due;
      const pointers = this.state.gates.get(agent)?.slots.resend(nowMs, quietMs, limit, outbox) ?? [];
      for (const pointer of pointers) outbox.set(pointer, nowMs);
      return pointers.length;
    });
  }

  setCapacity(agent: string, capacity: number, nowMs: number, untilMs: number): Promise<void> {
    return this.host.answer(() => {
      getOrAdd(this.state.gates, agent, () => new GateState()).capacity = { slots: capacity, untilMs };
      this.state.due.gates.lower(agent, nowMs);
    });
  }

  gate(agent: string): Promise<GateStatus> {
    return this.host.answer(() => {
      const { slots, line, blockedBy } = this.state.gates.get(agent) ?? new GateState();
      const counts = { inFlight: slots.held.size, unbegun: slots.unbegun.size, waiting: line.tickets.size };
      return blockedBy ? { ...counts, blockedBy } : counts;
    });
  }

  locate(agent: string, pointers: Pointer[]): Promise<('waiting' | 'slot' | undefined)[]> {
    return this.host.answer(() => {
      const gate = this.state.gates.get(agent);
      return pointers.map((pointer) => {
        if (gate?.slots.held.has(pointer)) return 'slot';
        return gate?.line.tickets.has(pointer) ? 'waiting' : undefined;
      });
    });
  }

  scan(collection: Collection, cursor: string): Promise<{ members: string[]; next?: string }> {
    return this.host.answer(() =>
      this.scans.page(cursor, () => this.find(collection)?.keys() ?? [].values()),
    );
  }

  prune(logs: string[], indexes: string[]): Promise<number> {
    return this.host.answer(() => logs.filter((log) => this.state.delete(log, indexes)).length);
  }

  evict(evictions: Eviction[], indexes: string[]): Promise<number> {
    const { state } = this;
    const evict = ({ log, head, reservesId }: Eviction): boolean => {
      if (state.logs.get(log)?.head !== head || !state.delete(log, indexes)) return false;
      if (reservesId) state.logs.set(log, { head: ARCHIVED_HEAD, entries: [], bytes: 0 });
      return true;
    };
    return this.host.answer(() => evictions.filter(evict).length);
  }

  addProgress(log: string, item: string, keep: number, notice: string): Promise<void> {
    return this.host.answer(() => {
      const items = this.state.progress.get(log) ?? [];
      items.push({ seq: (items.at(-1)?.seq ?? 0) + 1, item });
      items.splice(0, items.length - Math.max(1, keep));
      this.state.progress.set(log, items);
      this.host.notify(notice);
    });
  }

  readProgress(log: string, afterSeq: number): Promise<{ seq: number; item: string }[]> {
    return this.host.answer(() => (this.state.progress.get(log) ?? []).filter(({ seq }) => seq > afterSeq));
  }

  totals(): Promise<{ bytes: number; timers: number; leases: number; outbox: number }> {
    return this.host.answer(() => {
      const { timers, leases, outbox } = this.state.due;
      return { bytes: this.bytes, timers: timers.size, leases: leases.size, outbox: outbox.size };
    });
  }

  private find(collection: Collection): { keys(): Iterator<string> } | undefined {
    const { state } = this;
    switch (collection.of) {
      case 'logs':
      case 'halted':
        return state[collection.of];
      case 'timers':
      case 'leases':
        return state.due[collection.of];
      case 'slots':
        return state.gates.get(collection.agent)?.slots.held;
      case 'waiting':
        return state.gates.get(collection.agent)?.line.tickets;
      case 'index':
        return state.indexes.get(collection.index);
    }
  }
}

function copyOf(result: CommitResult): CommitResult {
  if (result.status !== 'done') return result;
  const { outcomes, outbox, windows } = result;
  return { status: 'done', outcomes: [...outcomes], outbox: [...outbox], windows: { ...windows } };
}
