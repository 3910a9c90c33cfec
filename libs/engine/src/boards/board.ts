import type { Failure, MailReceipt, Payload, TopicMessage } from '#contracts';
import type { SubscriptionDefinition } from '#definitions';
import type { Turnholder } from './commands.js';

/**
 * A board is a log of posts, and lanes through it that each have a cursor. A post stays until every lane
 * that it was put in has moved past it.
 *
 * - A mailbox has one lane.
 * - The topics have a lane for each subscription.
 * - An agent's threads are a lane each. What lies ahead of the cursor is the thread's history.
 */
export interface Board<H extends Head = Head> {
  readonly log: string;
  seq: number;
  readonly lanes: Map<string, Lane<H>>;
  /** The bodies that some lane has yet to read, each counted once. */
  bytes: number;
  /** The latest posts that all have read, and those that a workflow refused. Oldest first. */
  past: Post<H>[];
  rejections: Rejection<H>[];
  /** The latest posts by id, without their bodies, and all that are unread or unanswered. */
  readonly known: Map<string, Known<H>>;
  /** Mail that waits for its answer, by id. */
  readonly requests: Map<string, Request>;
  /** Answers on their way to the sender, by id. */
  readonly relays: Map<string, Relay>;
  /** The most hops seen in each of the latest conversations. */
  readonly conversations: Map<string, number>;
  /** About how much of the stored log a snapshot would do without. */
  spentBytes: number;
  /** Whether the stored log holds something that is past its retention. */
  hasExpired: boolean;
}

/** All of a post but its body. */
export interface Head {
  id: string;
  sentAt: string;
  sensitive?: true | undefined;
}

export type Mailbox = Board<MailReceipt>;
export type TopicHead = Omit<TopicMessage, 'body'>;
export type Topics = Board<TopicHead>;

export interface Post<H extends Head = Head> {
  readonly seq: number;
  readonly head: H;
  readonly body: Payload;
  /** How many lanes have yet to read it. */
  unreadBy: number;
}

export interface Rejection<H extends Head = Head> extends Post<H> {
  readonly lane: string;
  readonly error: Failure;
}

export interface Lane<H extends Head = Head> {
  readonly name: string;
  cursor: number;
  readonly unread: Post<H>[];
  bytes: number;
  usedAtMs: number;
  /** For a subscription. */
  subscription?: SubscriptionDefinition | undefined;
  rejected: number;
  /** For a thread: the first has the turn, and the others wait for it. */
  line: Turnholder[];
  archivedAtMs?: number | undefined;
}

export interface Known<H extends Head = Head> {
  readonly head: H;
  readonly requestHash?: string | undefined;
  isUnread: boolean;
  /** For a request: its answer, or the notice that none came. */
  answer?: Known<MailReceipt>;
}

export interface Request {
  readonly head: MailReceipt;
  readonly expiresAtMs: number;
  readonly awaitedBy: string | undefined;
}

export interface Relay {
  readonly head: MailReceipt;
  readonly body: Payload;
  /** The run that awaits this answer, and the one that awaits an answer to it. */
  readonly askedBy: string | undefined;
  readonly awaitedBy: string | undefined;
  /** The box comes first, so that the turn which the signal begins finds the answer there. */
  to: 'box' | 'run';
}

const MiB = 1024 * 1024;

export const BOARD_BOUNDS = {
  /** Unread, in a mailbox or for a subscription. */
  laneBytes: 4 * MiB,
  /** Unread, for all subscriptions together. */
  topicBytes: 32 * MiB,
  /** Each of the two: posts that have been read, and those that were refused. */
  shelf: { count: 100, bytes: 1 * MiB },
  /** Each of the two: ids, by which repeats are told and mail is answered, and conversations. */
  remembered: 5000,
  /** Of its mail, and again of its topics, for one turn of a task. */
  batch: { count: 100, bytes: (3 * MiB) / 8 },
  /** Tasks that keep their place in a thread's line. More than these get their turns in any order. */
  line: 100,
  archive: { count: 500, bytes: 8 * MiB },
} as const;

export interface Bound {
  count: number;
  bytes: number;
}

export const emptyBoard = (log: string): Board => ({
  log,
  seq: 0,
  lanes: new Map(),
  bytes: 0,
  past: [],
  rejections: [],
  known: new Map(),
  requests: new Map(),
  relays: new Map(),
  conversations: new Map(),
  spentBytes: 0,
  hasExpired: false,
});

/** Whether only repeats and late answers still need it. */
export const isDone = ({ requests }: Board, { head, isUnread }: Known): boolean =>
  !isUnread && !requests.has(head.id);

/** The first items that fit together. The very first always does, so that none is too large to ever move. */
export function fitting<Item>(items: readonly Item[], bound: Bound, bytesOf: (item: Item) => number): Item[] {
  let bytes = 0;
  const end = items.findIndex((item, index) => {
    bytes += bytesOf(item);
    return index > 0 && (index >= bound.count || bytes > bound.bytes);
  });
  return items.slice(0, end === -1 ? undefined : end);
}

export const bodyBytes = ({ body }: Post): number => body.bytes;
