import type { Failure, MailReceipt, Payload } from '#contracts';
import type { SubscriptionDefinition } from '#definitions';
import type { FactsOf } from '../machine.js';
import type { Head } from './board.js';
import type { Turnholder } from './commands.js';

export type BoardFact = FactsOf<{
  /** Also for a lane that exists: it then keeps its posts, and is no longer archived. */
  'lane-opened': { lane: string; subscription?: SubscriptionDefinition };
  'lane-archived': { lane: string };
  'lane-removed': { lane: string; unread: number; isExpired?: true };
  posted: { head: Head; body: Payload; lanes: string[]; requestHash?: string | undefined };
  /** With `run`, the one post has started it. With `error`, it could start none. */
  'cursor-moved': { lane: string; through: number; count: number; run?: string; error?: Failure };
  'shelves-pruned': { sentBefore: string };
  'request-opened': { head: MailReceipt; expiresAtMs: number; awaitedBy: string | undefined };
  /** `head` and `body` are the answer, or the notice that none came. */
  'request-closed': {
    request: string;
    head: MailReceipt;
    body: Payload;
    requestHash?: string | undefined;
    awaitedBy?: string | undefined;
  };
  'answer-relayed': { id: string; to: 'box' | 'run' };
  'turn-claimed': { lane: string; reader: Turnholder };
  'turn-ended': { lane: string; reader: Turnholder };
  'board-restated': { board: Payload };
}>;
