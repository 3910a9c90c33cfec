import type { Labels, Passage } from '#contracts';
import type { DataKey, IndexEntry, LogPage, NamespaceStore } from '../store.js';

/**
 * The second home of closed runs. It opens on first use, and a call that fails, for whatever reason, rejects
 * with an `archive-unavailable` refusal. A write that rejects may still have been applied.
 */
export interface Archive {
  /** A cheap view, which needs no closing. */
  namespace(name: string): NamespaceArchive;
  /** An embedded archive that has never been written. Reading it costs nothing, and its first write is slow. */
  readonly isBlank: boolean;
  /** Resolves once the archive answers, with its tables in place. */
  reach(): Promise<void>;
  inspect(): Promise<ArchiveReport>;
  /** Makes room for embeddings, and answers whether that worked: it needs pgvector. */
  prepareVectors(): Promise<boolean>;
  close(): Promise<void>;
}

export interface ArchiveReport {
  version: string;
  encoding: string;
  /** Whether pgvector is installed, or could be. */
  hasPgvector: boolean;
}

/** What it shares with the store means what it means there. */
export interface NamespaceArchive extends Pick<NamespaceStore, 'dataKey' | 'swapDataKeys' | 'summaries'> {
  /**
   * Stores each run, unless a trace is stored that this one doesn't continue. So no copy that comes late, and
   * no writer that lost a race, can undo an event. Answers the heads that are stored then.
   * @param overrules Stores it even so.
   */
  put(runs: ArchivedRun[], options?: { overrules: boolean }): Promise<Map<string, string>>;
  /** All the entries from an offset on. */
  read(run: string, offset: number): Promise<LogPage>;
  /** Of those runs that are stored. */
  holdings(runs: string[]): Promise<Map<string, Holding>>;
  /** Runs whose data key lists this index. */
  keyed(index: string, limit: number): Promise<string[]>;
  countKeyed(indexes: string[]): Promise<number[]>;
  /** Newest first. */
  find(filter: Facets & ScoreRange, limit: number): Promise<FoundRun[]>;
  closedBy(atMs: number, limit: number): Promise<string[]>;
  /** With their keys, passages and embeddings. */
  remove(runs: string[]): Promise<void>;
  readonly vectors: VectorIndex;
}

export interface VectorIndex {
  /** Passages that this model has not been given. */
  pending(model: string, limit: number): Promise<PendingPassage[]>;
  /** A passage with no vector is not offered again. One that has been erased meanwhile is left out. */
  save(model: string, embedded: { id: string; vector: number[] | undefined }[]): Promise<void>;
  /** Nearest first, among the passages of the newest runs that match. */
  nearest(model: string, vector: number[], filter: Facets, limit: number): Promise<Passage[]>;
}

export interface PendingPassage {
  id: string;
  text: string;
}

/** What a run is found by. */
export interface Facets {
  workflow?: string | undefined;
  state?: string | undefined;
  error?: string | undefined;
  agents?: string[] | undefined;
  labels?: Labels | undefined;
  words?: string[] | undefined;
}

export interface ScoreRange {
  minScore: number;
  maxScore: number;
  /** Starts below this entry. */
  after?: IndexEntry | undefined;
}

export interface FoundRun extends IndexEntry {
  summary: string;
}

/** A run's log, byte for byte as the store had it. */
export interface StoredTrace {
  id: string;
  head: string;
  entries: string[];
  dataKey: DataKey | undefined;
  summary: string;
}

export interface ArchivedRun extends StoredTrace {
  /** Its place in lists of runs. */
  score: number;
  closedAtMs: number;
  /** Whether a request can name its id again, so that the store must keep the id taken. */
  reservesId: boolean;
  /** Storing an erased run destroys its key, its words and its passages. */
  isErased: boolean;
  facets: Facets;
  passages: Passage[];
}

export interface Holding {
  head: string;
  wrappedKey: string | undefined;
  reservesId: boolean;
}
