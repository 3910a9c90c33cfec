import type { Clock } from '#clock';
import { Refusal, type Health } from '#contracts';
import type { NamespaceStore, ParkedStore, Store } from '../store.js';
import { getOrAdd } from './maps.js';
import { MemoryNamespace, type Answer } from './memory-namespace.js';
import { MemoryParked } from './memory-parked.js';

const CLOSED = 'The store is closed.';

export interface MemoryStoreOptions {
  /** Stands for Redis's `maxmemory`, and is measured against the entries of all logs. No limit by default. */
  maxMemoryBytes?: number;
}

/** The twin of `RedisStore` in this process's memory. It is deterministic, and sets no timers. */
export class MemoryStore implements Store {
  private readonly views = new Map<string, MemoryNamespace>();
  private readonly names = new Set<string>();
  private readonly groups = new Map<string, Map<string, { text: string; untilMs: number }>>();
  /** The longest idle first. */
  private readonly bindings = new Map<string, { holder: string; untilMs: number }>();
  private readonly listeners = new Set<{ onNotice: (namespace: string, notice: string) => void }>();
  private isClosed = false;

  private readonly answer: Answer = (work) =>
    new Promise((resolve) => {
      if (this.isClosed) throw new Refusal('unavailable', CLOSED);
      resolve(work());
    });

  readonly parked: ParkedStore = new MemoryParked(this.answer);

  constructor(
    private readonly clock: Clock,
    private readonly options: MemoryStoreOptions = {},
  ) {}

  /** When a timer, a gate or the outbox is next due, for a caller that skips time. Leases don't count. */
  get nextDueMs(): number {
    return Math.min(...[...this.views.values()].map(({ nextDueMs }) => nextDueMs));
  }

  namespace(name: string): NamespaceStore {
    return getOrAdd(
      this.views,
      name,
      () =>
        new MemoryNamespace({
          clock: this.clock,
          answer: this.answer,
          hasMemory: (bytes, percent) => this.hasMemory(bytes, percent),
          notify: (notice) => this.notify(name, notice),
        }),
    );
  }

  namespaces(): Promise<string[]> {
    return this.answer(() => [...this.names].sort());
  }

  addNamespace(name: string): Promise<void> {
    return this.answer(() => void this.names.add(name));
  }

  time(): Promise<number> {
    return this.answer(() => this.clock.now());
  }

  announce(group: string, member: string, text: string, nowMs: number, untilMs: number): Promise<void> {
    return this.answer(() => {
      const members = this.groups.get(group) ?? new Map<string, { text: string; untilMs: number }>();
      members.set(member, { text, untilMs });
      for (const [name, presence] of members) if (presence.untilMs <= nowMs) members.delete(name);
      if (members.size > 0) this.groups.set(group, members);
      else this.groups.delete(group);
    });
  }

  present(group: string, nowMs: number): Promise<Map<string, string>> {
    return this.answer(() => {
      const live = [...(this.groups.get(group) ?? [])].filter(([, { untilMs }]) => untilMs > nowMs);
      live.sort(([a], [b]) => (a < b ? -1 : 1));
      return new Map(live.map(([member, { text }]) => [member, text]));
    });
  }

  bind(key: string, holder: string, idleMs: number, replacing?: string): Promise<string> {
    return this.answer(() => {
      const nowMs = this.clock.now();
      const bound = this.bindings.get(key);
      const kept = bound && bound.untilMs > nowMs && bound.holder !== replacing ? bound.holder : holder;
      this.bindings.delete(key);
      for (const [idlest, { untilMs }] of this.bindings) {
        if (untilMs > nowMs) break;
        this.bindings.delete(idlest);
      }
      this.bindings.set(key, { holder: kept, untilMs: nowMs + idleMs });
      return kept;
    });
  }

  /** No notice is ever missed here, so there is no gap to report. */
  listen(onNotice: (namespace: string, notice: string) => void, _onGap?: () => void): Promise<() => void> {
    return this.answer(() => {
      const listener = { onNotice };
      this.listeners.add(listener);
      return () => void this.listeners.delete(listener);
    });
  }

  health(): Health {
    return this.isClosed ? { ok: false, reason: CLOSED } : { ok: true };
  }

  close(): Promise<void> {
    this.isClosed = true;
    this.listeners.clear();
    return Promise.resolve();
  }

  private hasMemory(bytes: number, percent: number): boolean {
    const { maxMemoryBytes } = this.options;
    if (!maxMemoryBytes) return true;
    let used = bytes;
    for (const view of this.views.values()) used += view.bytes;
    return used * 100 < maxMemoryBytes * percent;
  }

  private notify(namespace: string, notice: string): void {
    for (const listener of this.listeners) {
      queueMicrotask(() => {
        if (this.listeners.has(listener)) listener.onNotice(namespace, notice);
      });
    }
  }
}
