import type { Authority } from './authority.js';
import type { Failure } from './errors.js';
import type { Json } from './json.js';
import type { TraceContext } from './trace-context.js';

export const ACTS = ['request', 'inform', 'propose', 'agree', 'refuse', 'done'] as const;
export type Act = (typeof ACTS)[number];

/** These end an exchange, and can't be answered. */
export const isTerminal = (act: Act): boolean => act === 'done' || act === 'refuse';

/** The API's own address, and the one that Muster's notices come from. No agent's name has an `@`. */
export const CLIENT_ADDRESS = '@client';
export const MUSTER_ADDRESS = '@muster';

/** The `args` of the call `mail.send`. */
export interface MailDraft {
  /** Required, unless `inReplyTo` tells it. */
  to?: string;
  /** @default 'inform' */
  act?: Act;
  body?: Json;
  conversation?: string;
  inReplyTo?: string;
  /** @default true for a `request` */
  requiresReply?: boolean;
  /** How long a reply may take. */
  ttl?: string;
  /** The reply, or the notice that none came, is also sent to the sender's run, as the signal `reply.ID`. */
  awaited?: boolean;
}

export interface MailMessage {
  id: string;
  from: string;
  to: string;
  act: Act;
  conversation: string;
  hops: number;
  requiresReply: boolean;
  body: Json;
  inReplyTo?: string;
  /** A private run sent it. Agents get its body, and the API masks it. */
  sensitive?: true | undefined;
  /** On Muster's own notice that a request has expired. */
  error?: Failure;
  sentAt: string;
  expiresAt?: string;
}

/** What the API answers. The call `mail.send` answers the whole message. */
export type MailReceipt = Omit<MailMessage, 'body'>;

/** The signal that carries the answer to an awaited message. */
export const replySignal = (messageId: string): string => `reply.${messageId}`;
export const isReplySignal = (name: string): boolean => /^reply\.[0-9a-f]{24}$/.test(name);

/** The `args` of the call `topic.publish`. */
export interface TopicDraft {
  topic: string;
  body?: Json;
}

export interface TopicMessage {
  id: string;
  topic: string;
  from: string;
  /** The publisher's. A run that the message starts acts within it. */
  authority?: Authority | undefined;
  /** A publishing task's. A run that the message starts joins this trace. */
  trace?: TraceContext | undefined;
  hops: number;
  body: Json;
  sensitive?: true | undefined;
  sentAt: string;
}

/** What the API answers. The call `topic.publish` adds the body. */
export interface TopicReceipt extends Omit<TopicMessage, 'body'> {
  /** Those that it reached. */
  subscriptions: string[];
}

/** One earlier task of a thread. */
export interface ThreadTurn {
  run: string;
  sensitive?: true | undefined;
  input: Json;
  output?: Json;
  error?: Failure;
  /** What was too large for the history, and stands as null. The run still has it. */
  omitted?: ('input' | 'output')[];
}

/** A message with its place in the log, which is what cursors count in. */
export type Listed<Message> = Message & { seq: number; read: boolean };

export interface Backlog {
  /** The `seq` of the last message that was read, or 0. */
  cursor: number;
  unread: number;
  unreadBytes: number;
  oldestUnreadAt?: string;
}

export interface MailboxView extends Backlog {
  address: string;
  /** Messages, read or not, that still wait for their answer. */
  unanswered: number;
}

export interface SubscriptionView extends Backlog {
  name: string;
  topic: string;
  agent?: string;
  workflow?: string;
  /** How many messages its workflow has refused. */
  rejected: number;
}

/** A message for which a subscription could start no run. */
export type RejectedMessage = TopicMessage & { seq: number; error: Failure };

export interface ThreadSummary {
  agent: string;
  name: string;
  state: 'idle' | 'busy' | 'archived';
  /** The run whose task has the turn. */
  run?: string;
  /** Tasks in line behind it. */
  waiting: number;
  turns: number;
  bytes: number;
  usedAt: string;
  archivedAt?: string;
}

export interface ThreadView extends ThreadSummary {
  /** Oldest first. */
  history: ThreadTurn[];
}
