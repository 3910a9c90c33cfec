import type { Leak } from '#contracts';
import type { Event, Run } from '#engine';

/** Hears what happens, for metrics and for the simulator's checks. It must not throw, nor keep a run. */
export interface Observer {
  /** `run` is the log's state after the events, if the log is a run's. */
  committed?(namespace: string, log: string, events: Event[], run: Run | undefined): void;
  batchCommitted?(batch: { commands: number; misses: number; durationMs: number }): void;
  commitFailed?(): void;
  /** A message could not be sent, and stays in the outbox. */
  sendFailed?(namespace: string): void;
  runRefused?(namespace: string, limit: 'open-runs' | 'bytes' | 'memory'): void;
  replyHandled?(type: string, verdict: string): void;
  parked?(kind: string, pushedOut: number): void;
  pushTried?(namespace: string, outcome: 'delivered' | 'failed' | 'dropped'): void;
  webhookTried?(namespace: string, outcome: 'delivered' | 'failed' | 'parked'): void;
  blobMoved?(namespace: string, change: 'written' | 'read' | 'deleted', size: number): void;
  leaksAudited?(namespace: string, leaks: Leak[]): void;
  exported?(sink: string, outcome: 'sent' | 'failed' | 'rejected', items: number): void;
  exportDropped?(sink: string): void;
  keysRewrapped?(count: number): void;
  /** A log could not be read for want of its master key. */
  keyMissed?(): void;
  /** A patrol found this many things to act on. For the audit, each is a repair. */
  patrolled?(patrol: string, namespace: string, count: number): void;
  patrolFailed?(patrol: string): void;
}
