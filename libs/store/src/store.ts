import type { Effect, GateBlock, GateRules, Health, Pointer } from '#contracts';

/**
 * Where the truth is kept. It knows logs of opaque entries and the structures around them, and no rule of
 * the engine. Callers pass the time, which they take from `time()`.
 *
 * While the store can't be reached, every call rejects with an `unavailable` refusal within three seconds.
 * A commit that rejects may still have been applied.
 */
export interface Store {
  /** A cheap view, which needs no closing. */
  namespace(name: string): NamespaceStore;
  namespaces(): Promise<string[]>;
  addNamespace(name: string): Promise<void>;
  /** The store's own clock, which the fleet follows. */
  time(): Promise<number>;
  /** Keeps a member in a group until `untilMs`, with some text about it. Soft state. */
  announce(group: string, member: string, text: string, nowMs: number, untilMs: number): Promise<void>;
  /** A group's members whose time has not passed, with their texts. */
  present(group: string, nowMs: number): Promise<Map<string, string>>;
  /**
   * Binds a key to `holder`, unless it is bound to another than `replacing`, and answers whom it is bound to now.
   * Either way the binding then lasts for `idleMs`. Soft state.
   */
  bind(key: string, holder: string, idleMs: number, replacing?: string): Promise<string>;
  readonly parked: ParkedStore;
  /**
   * Hears every commit's `notice`, from all processes. Delivery is best effort: after a gap in which some
   * may have been missed, `onGap` is called. Resolves once listening, to a function that stops it.
   */
  listen(onNotice: (namespace: string, notice: string) => void, onGap: () => void): Promise<() => void>;
  /** Absent on the twin. */
  inspectServer?(): Promise<ServerReport>;
  health(): Health;
  close(): Promise<void>;
}

/** How a Redis server is set up. A field is absent where the server denies the command that tells it. */
export interface ServerReport {
  version?: string;
  appendOnly?: boolean;
  appendFsync?: string;
  /** 0 for no limit. */
  maxMemoryBytes?: number;
  maxMemoryPolicy?: string;
  usedMemoryBytes?: number;
  connectedReplicas?: number;
  /** How many replicas this store's commits wait for. */
  awaitedReplicas?: number;
}

export interface NamespaceStore {
  /** Checks each log's guards, writes those that pass, and then lets out of the gates what may go. Atomic. */
  commit(commit: Commit): Promise<CommitResult>;
  /**
   * A log's entries from an offset on: about 4 MiB of them at most, but at least one if there is any.
   * Calls made in one turn of the event loop share a round trip.
   */
  read(log: string, offset: number): Promise<LogPage>;
  dataKey(log: string): Promise<DataKey | undefined>;
  /** Replaces each log's key, if it is still wrapped as `from`: one that is gone stays gone. Answers how many it did. */
  swapDataKeys(swaps: { log: string; from: string; to: DataKey }[]): Promise<number>;
  summaries(logs: string[]): Promise<(string | undefined)[]>;
  range(index: string, query: RangeQuery): Promise<IndexEntry[]>;
  count(index: string): Promise<number>;
  /** As of one moment. */
  counts(indexes: string[]): Promise<number[]>;
  /**
   * Takes up to `limit` members that are due, earliest first, and puts them off until `againAtMs`.
   * So of several callers one gets each, and what it fails to settle comes up again.
   * Members are log ids for `timers`, agents for `gates`, and pointers for the others.
   */
  claim(queue: DueQueue, nowMs: number, againAtMs: number, limit: number): Promise<string[]>;
  /** When the earliest member is due. A claim moves it. */
  firstDue(queue: DueQueue): Promise<number | undefined>;
  /** Changes when a pointer that is still in the outbox is next due. */
  postpone(pointer: Pointer, untilMs: number): Promise<void>;
  /** When a lease runs out, as last renewed: a claim does not move it. */
  leaseEnd(pointer: Pointer): Promise<number | undefined>;
  /**
   * Makes due in the outbox, at once, up to `limit` attempts that hold a slot, have not begun, are not in the
   * outbox, and were last put there at least `quietMs` ago. Each resend of an attempt doubles its `quietMs`,
   * up to 64 times the first. Answers how many.
   */
  resendUnbegun(agent: string, nowMs: number, quietMs: number, limit: number): Promise<number>;
  /** Tells a gate how many tasks its instances can be given at once. It holds until `untilMs`. Wakes the gate. */
  setCapacity(agent: string, capacity: number, nowMs: number, untilMs: number): Promise<void>;
  gate(agent: string): Promise<GateStatus>;
  /** Whether each attempt waits at the gate, holds a slot, or neither. */
  locate(agent: string, pointers: Pointer[]): Promise<('waiting' | 'slot' | undefined)[]>;
  /** Walks a collection a few hundred members at a time, from the cursor `''` until `next` is absent. May repeat members. */
  scan(collection: Collection, cursor: string): Promise<{ members: string[]; next?: string }>;
  /**
   * Deletes logs with their keys, summaries, timers, halt marks and progress, and takes each log's id out of `indexes`.
   * A log that still has a `send` in the outbox is left. Answers how many were deleted.
   */
  prune(logs: string[], indexes: string[]): Promise<number>;
  /** As `prune`, but leaves each log whose head is another than the one given. */
  evict(evictions: Eviction[], indexes: string[]): Promise<number>;
  /** Appends to a log's progress, which keeps the latest `keep` items and lasts an hour past the last. Soft state. */
  addProgress(log: string, item: string, keep: number, notice: string): Promise<void>;
  /** Items are numbered from 1. */
  readProgress(log: string, afterSeq: number): Promise<{ seq: number; item: string }[]>;
  totals(): Promise<{ bytes: number; timers: number; leases: number; outbox: number }>;
}

/** What it takes to read a log. */
export type LogSource = Pick<NamespaceStore, 'read' | 'dataKey' | 'summaries'>;

/** The head of a log that has no entries left, and whose id stays taken. */
export const ARCHIVED_HEAD = 'archived';

export interface Eviction {
  log: string;
  head: string;
  /** Leaves `ARCHIVED_HEAD` in the log's place. */
  reservesId: boolean;
}

export type DueQueue = 'timers' | 'leases' | 'outbox' | 'gates';

/** `logs`, `timers` and `halted` hold log ids. The others hold pointers, or for an index, its members. */
export type Collection =
  | { of: 'logs' | 'timers' | 'leases' | 'halted' }
  | { of: 'slots' | 'waiting'; agent: string }
  | { of: 'index'; index: string };

export interface Commit {
  /** The outcome of a writer's latest commit is kept for a minute, so that sending it again answers as before. */
  writer: string;
  id: string;
  nowMs: number;
  /** If this log's head is another, nothing at all is done. */
  policy: { log: string; head: string };
  /** Each log at most once. */
  logs: LogCommit[];
  /** The gates to work, with their rules. Every agent that an effect names is here. */
  gates: Record<string, GateRules>;
  /** Pointers to take out of the outbox, before anything is put in. */
  delivered: Pointer[];
  /** When pointers that this commit puts in the outbox fall due, should the caller fail to deliver them. */
  redeliverAtMs: number;
  /** Sent to all listeners. */
  notice?: string;
}

export interface LogCommit {
  log: string;
  /** The head that the decisions were made on. `''` for a log that does not exist. */
  expectedHead: string;
  /** Absent when the decisions wrote no event. With `replace`, the entries take the place of all before them. */
  append?: { entries: string[]; head: string; replace?: boolean };
  effects: Effect[];
  /** Only with `append`. `null` destroys the log's key. */
  dataKey?: DataKey | null | undefined;
  /** Logs that must not be halted. */
  unhalted?: string[];
  admission?: Admission;
  /** Asks for `changed` in the outcome. */
  isRepair?: boolean;
}

/** What an encrypted log's entries are read with. It is kept apart from them, so that it can be destroyed. */
export interface DataKey {
  wrapped: string;
  /** The indexes that hold the log for as long as it has this key. At least one. */
  indexes: string[];
}

/** The door. It counts what earlier logs of the same commit added and removed. */
export interface Admission {
  /** Each index must have fewer members than its limit. */
  ceilings: { index: string; limit: number }[];
  /** The namespace's logs, with these entries, must fit in this many bytes. */
  maxBytes: number;
  /** The store, with these entries, must use less than this share of its memory limit, if it has one. */
  maxMemoryPercent: number;
}

export type LogOutcome =
  /** `changed` counts the effects that made a difference. An `index` that only moves a score is none. */
  | { status: 'committed'; changed?: number }
  | { status: 'stale' }
  | { status: 'halted' }
  | { status: 'at-ceiling'; index: string; limit: number }
  | { status: 'over-bytes' }
  | { status: 'over-memory' };

export type CommitResult =
  | { status: 'stale-policy' }
  | {
      status: 'done';
      /** In the order of `logs`. */
      outcomes: LogOutcome[];
      /** All that the commit put in the outbox and left there: sends, and attempts that gates let out. */
      outbox: Pointer[];
      /**
       * Breaker windows, oldest call first, `1` for a failure and `0` for a success. Given for each agent that had a
       * failure recorded, or any call while its rules have `probe`. Attempts that were in flight together and
       * lapsed count as one failure: a lapse is recorded only if it began after the last one was recorded.
       */
      windows: Record<string, string>;
    };

export interface LogPage {
  /** `''` for a log that does not exist. */
  head: string;
  /** How many entries the log has. */
  length: number;
  entries: string[];
}

export interface IndexEntry {
  member: string;
  score: number;
}

/** By score, and by member among equal scores. */
export interface RangeQuery {
  order: 'ascending' | 'descending';
  limit: number;
  /** Starts past this entry, whether or not it is still there. */
  after?: IndexEntry;
  maxScore?: number;
}

export interface GateStatus {
  inFlight: number;
  /** Of those in flight, how many have not begun. */
  unbegun: number;
  waiting: number;
  /** What stopped the gate when it was last worked. Absent when nothing waits. */
  blockedBy?: GateBlock;
}

/** Messages that could not be applied. They belong to no namespace, since junk names none. */
export interface ParkedStore {
  /** Keeps the latest `keep`, and 64 MiB at most. Adding an id again replaces it. Answers how many it pushed out. */
  add(message: ParkedMessage, keep: number): Promise<number>;
  /** By descending id, from past `afterId`, without the bodies. */
  list(limit: number, afterId?: string): Promise<Omit<ParkedMessage, 'body'>[]>;
  get(id: string): Promise<ParkedMessage | undefined>;
  remove(id: string): Promise<boolean>;
  count(): Promise<number>;
}

export interface ParkedMessage {
  /** Sorts by age. */
  id: string;
  about: string;
  body: Buffer;
}
