import type { Health } from '#contracts';
import type { TaskTarget } from './routes.js';

/**
 * Moves messages, and keeps nothing that the store can't send again.
 *
 * It reconnects by itself for as long as it is open, and restores its consumers and what it declared.
 * A publish resolves once the broker has the message on disk. Else it rejects, within a bounded time, with an
 * `unavailable` refusal or `Unroutable`. Nothing is buffered through an outage: the caller sends again.
 * Two refusals no retry can mend: `payload-too-large` for a publish, and `internal` for a declaration that
 * clashes with what the broker has or allows.
 */
export interface Bus {
  /** Declares the exchanges, the partition queues and the queue of dead letters. Hellos go to partition 0. */
  declareFleet(partitions: number): Promise<void>;
  /** Declares an agent's queue and its binding. `wasMissing` says that the queue did not exist. */
  declareAgent(namespace: string, agent: string): Promise<{ wasMissing: boolean }>;
  /** Undefined when there is no such queue. */
  inspect(queue: string): Promise<{ ready: number; consumers: number } | undefined>;

  publishTask(to: TaskTarget, message: Message): Promise<void>;
  /** `route` is a task's `replyTo`. Their `userId` is always the connection's user. Verdicts come to `onVerdicts`. */
  publishReplies(route: string, message: Message): Promise<void>;
  /** Joins the same queue as the partition's replies, through an exchange that agents can't write to. */
  publishCommands(partition: number, message: Message): Promise<void>;
  /** At most once, and only to a direct reply-to address: any other is ignored. Never throws. */
  publishVerdicts(address: string, message: Message): void;
  onVerdicts(handler: (message: Message) => void): void;

  /** Consumes from now on, through outages. A queue that is missing is waited for, and never declared. */
  consume(queue: string, prefetch: number, handler: (delivery: Delivery) => void): Consumer;
  /**
   * Declares a queue that belongs to this connection, and consumes it one delivery at a time. The queue is lost, with
   * all that it holds, on a cancel and with the connection. `onOpen` is called each time that it is being consumed anew.
   */
  consumeOwn(queue: string, handler: (delivery: Delivery) => void, onOpen: () => void): Consumer;

  /** One for each address that it was given. */
  readonly logins: readonly Login[];
  /** By namespace: those that don't live on the shared vhost. */
  readonly ownVhosts?: ReadonlyMap<string, Vhost>;
  /** Absent on the twin, and while disconnected. */
  readonly brokerVersion?: string | undefined;
  /** Not ok while disconnected, or blocked by a broker alarm, which the reason then names. */
  health(): Health;
  /** Called whenever `health()` changes. Answers a function that stops it. */
  onHealth(listener: (health: Health) => void): () => void;
  /** Deliveries that are still held return to their queues. */
  close(): Promise<void>;
}

export interface Login {
  user: string;
  /** With neither the user nor the password. Absent on the twin. */
  url?: string;
}

export interface Vhost {
  readonly bus: Bus;
  /** Its bus's, and not ok either while the fleet's queues can't be declared there. */
  health(): Health;
}

export interface Message {
  body: Buffer;
  /** On a delivery, only those headers that are strings. */
  headers: Record<string, string>;
  replyTo?: string;
}

export interface Delivery extends Message {
  /** The exchange that it was published to, as the broker tells it. For a dead letter, the original one. */
  exchange: string;
  routingKey: string;
  /** The broker user that published it, if the publisher set it: the broker validates it. */
  userId?: string;
  /** The namespace through whose own vhost it came. Absent for the shared one. */
  vhostOf?: string;
  /** The first call to either settles the delivery. Once its channel is gone, both do nothing. */
  ack(): void;
  requeue(): void;
}

export interface Consumer {
  /** Whether the broker is delivering to it, or would if its prefetch were above 0. */
  readonly isActive: boolean;
  /** Sets how many further deliveries it may hold: those held now don't count. 0 pauses it. */
  resize(prefetch: number): Promise<void>;
  /** Takes no more. Deliveries that are held can still be settled. */
  cancel(): Promise<void>;
}

/** No queue took the message. */
export class Unroutable extends Error {
  override readonly name = 'Unroutable';
}
