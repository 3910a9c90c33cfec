import type { Authority, Act, Failure, MailReceipt, Payload, TraceContext } from '#contracts';
import type { Outcome } from '../kernel/node.js';
import type { Reader } from '../machine.js';

export type BoardCommand =
  /** To the sender's own box, which holds the message that is answered. */
  | { type: 'answer-mail'; letter: Letter }
  | PostMail
  /** The answer to a request, or the notice that none came. It is never refused. */
  | { type: 'deliver-answer'; head: MailReceipt; body: Payload; awaitedBy: string | undefined }
  | { type: 'answer-relayed'; id: string; to: 'box' | 'run' }
  | Publish
  | { type: 'sync-subscriptions' }
  /** A subscription's oldest message has started its run, or never can. */
  | { type: 'topic-handled'; subscription: string; seq: number; error?: Failure }
  /** By lane, the `seq` up to which all has been read. */
  | { type: 'move-cursors'; cursors: Record<string, number> }
  | { type: 'claim-turn'; thread: string; reader: Turnholder }
  /** Without `result`, the reader's run is gone. */
  | {
      type: 'end-turn';
      thread: string;
      reader: Turnholder;
      result?: { input: Payload; outcome: Outcome; sensitive?: true | undefined };
    }
  | { type: 'archive-thread'; thread: string };

export type Turnholder = Pick<Reader, 'run' | 'node'>;

interface Sending {
  /** The same for a repeat. */
  id: string;
  from: string;
  body: Payload;
  sensitive?: true | undefined;
  /** With an idempotency key from the API: what tells a repeat from a conflict. */
  requestHash?: string | undefined;
}

/** Mail as its sender wrote it. */
export interface Letter extends Sending {
  to?: string | undefined;
  act: Act;
  conversation?: string | undefined;
  inReplyTo?: string | undefined;
  requiresReply: boolean;
  ttlMs?: number | undefined;
  /** The run to which the answer is signalled. */
  awaitedBy?: string | undefined;
}

/** To the addressee's box. */
export interface PostMail {
  type: 'post-mail';
  letter: Letter;
  conversation: string;
  /** How far the sender has seen the conversation go. */
  hopsSeen: number;
  /** Whether the sender's own box could take an answer. */
  canBeAnswered: boolean;
}

export interface Publish extends Sending {
  type: 'publish';
  topic: string;
  /** How many topics lie behind the run that publishes. */
  hopsSeen: number;
  /** The publisher's, for the runs that the message starts. */
  authority?: Authority | undefined;
  trace?: TraceContext | undefined;
}
