import type { Clock, Random } from '#clock';
import type { Failure, Limits, Logger, TaskMessage, Verdict } from '#contracts';
import type { PendingReplies } from './pending-replies.js';
import type { ReplyBatcher } from './reply-batcher.js';
import type { Vigils } from './vigils.js';

export type WorkerLimits = Pick<Limits, 'maxPayloadBytes' | 'maxPayloadDepth' | 'maxProgressBytes'>;

/** A task's message, with what its headers say. */
export interface ReceivedTask extends TaskMessage {
  traceparent?: string;
  hlc?: string;
}

/** How a handler's attempt ended. `stopped` is the coordinator's doing, and `returned` costs no attempt. */
export type Outcome =
  | 'completed'
  | 'failed'
  | 'timed-out'
  | 'stopped'
  | 'returned'
  | 'suspended'
  | 'handed-off';

/** Why a delivery never reached its handler. */
export type SkipReason = 'not-cleared' | 'nacked' | 'duplicate' | 'unreadable';

/** For metrics and for the simulator's checks. Each `started` is followed by one `ended`. It must not throw. */
export interface WorkerObserver {
  started?(agent: string, task: TaskMessage): void;
  ended?(agent: string, task: TaskMessage, outcome: Outcome, durationMs: number): void;
  skipped?(agent: string, reason: SkipReason): void;
}

/** What all the parts of one worker share. */
export interface WorkerContext {
  clock: Clock;
  random: Random;
  logger: Logger;
  limits: WorkerLimits;
  instance: string;
  observer: WorkerObserver;
  batcher: ReplyBatcher;
  pending: PendingReplies;
  vigils: Vigils;
  /** By the id of each attempt whose handler runs: whom to tell once the coordinator says that it is over. */
  stoppers: Map<string, { stop(cause: Failure | undefined): void }>;
}

const ENDING_CODES = new Set<string | undefined>([
  'stale-attempt',
  'unknown-attempt',
  'interrupted',
  'drift',
]);

/** Whether a verdict says that the attempt is over, and not just that one reply was no good. */
export const endsAttempt = ({ verdict, error }: Verdict): boolean =>
  verdict === 'stop' || ENDING_CODES.has(error?.code);
