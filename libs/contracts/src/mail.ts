import type { Failure } from './errors.js';
import type { Json } from './json.js';

export const ACTS = ['request', 'inform', 'propose', 'agree', 'refuse', 'done'] as const;
export type Act = (typeof ACTS)[number];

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
  isAwaited?: boolean;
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
  /** On Muster's own notice that a request has expired. */
  error?: Failure;
  sentAt: string;
  expiresAt?: string;
}

/** The signal that carries the answer to an awaited message. */
export const replySignal = (messageId: string): string => `reply.${messageId}`;

/** The `args` of the call `topic.publish`. */
export interface TopicDraft {
  topic: string;
  body?: Json;
}

export interface TopicMessage {
  id: string;
  topic: string;
  from: string;
  hops: number;
  body: Json;
  sentAt: string;
}

/** One earlier task of a thread. */
export interface ThreadTurn {
  run: string;
  input: Json;
  output?: Json;
  error?: Failure;
}
