import { type Random, type Stamp, stampAfter } from '#clock';
import {
  type Effect,
  type Failure,
  type Json,
  type JsonObject,
  type Limits,
  Payload,
  Refusal,
} from '#contracts';
import type { PushTarget } from './a2a/correspondence.js';
import type { Command } from './commands.js';
import type { Outcome } from './kernel/node.js';
import type { Freeze } from './policy/freezes.js';
import type { Policy } from './policy/policy.js';

/** Something that happened. Users' values stand in `data` as payloads, at its top level only. */
export interface Fact {
  type: string;
  data: object;
}

/** Turns a table of event types and their data into a union of facts. */
export type FactsOf<Table> = { [Type in keyof Table]: { type: Type; data: Table[Type] } }[keyof Table];

export interface Envelope {
  /** From 1. */
  seq: number;
  hlc: Stamp;
  at: number;
  node: string;
  /** The `seq` of the event that led to this one, or 0. */
  cause: number;
  actor?: string | undefined;
}

export type Event<F extends Fact = Fact> = F & Envelope;

/** What is known of the world. With the state and the command, it is all that a decision depends on. */
export interface Context {
  namespace: string;
  now: number;
  /** For the decision's first event. The others follow it tick by tick. */
  hlc: Stamp;
  random: Random;
  policy: Policy;
  limits: Limits;
  /** What the log holds so far. */
  logBytes: number;
  /** When the store was restored from a backup, if it ever was. */
  restoredAtMs?: number | undefined;
  actor?: string | undefined;
  hasEncryptionKey?: boolean | undefined;
  /** Gives a keyed hash, where there is a key. */
  pseudonymOf?: ((text: string) => string) | undefined;
}

export interface Ceiling {
  index: string;
  limit: number;
  /** Whose ceiling it is, in words. */
  owner: string;
}

/** A refusal can come with events: a wrong hash, for one, is refused and ends the attempt. */
export interface Decision<F extends Fact = Fact> {
  events: Event<F>[];
  refusal?: Refusal | undefined;
  /** Effects that no event stands for, such as a renewed lease. */
  effects?: Effect[];
  /** Holds only while none of these logs is halted. */
  unhalted?: string[] | undefined;
  /** Holds only below these ceilings, and while there is room in the store. */
  ceilings?: Ceiling[] | undefined;
}

/** A task that reads an agent's mailbox and subscriptions, or takes a turn in one of its threads. */
export interface Reader {
  run: string;
  /** The `seq` that opened its step. */
  node: number;
  agent: string;
  /** One that belongs to the run is named `RUN:NAME`, which no other can be. */
  thread: string | undefined;
}

/** What a pointer in the outbox stands for. */
export type Outgoing =
  | {
      type: 'task';
      agent: string;
      /** Without its version. */
      contract?: string | undefined;
      body: string;
      hash: string;
      hlc: Stamp;
      traceparent: string;
      affinity?: string | undefined;
    }
  | {
      type: 'command';
      log: string;
      command: Command;
      /** What the sender's own log is told of the outcome. */
      ifTaken?: Command;
      ifRefused?: (failure: Failure) => Command;
      /** A ceiling is then no refusal: the command stays in the outbox, and is tried again. */
      waitsAtCeiling?: boolean;
    }
  /** A task waits for its unread mail and its thread. The answer is the command `gathered`. */
  | { type: 'gather'; reader: Reader; request: number }
  /** A task that may have gathered has closed. `cursors` are those of its last gathering. */
  | {
      type: 'hand-in';
      reader: Reader;
      input: Payload;
      outcome: Outcome;
      sensitive: true | undefined;
      cursors: JsonObject | undefined;
    }
  /** A run has closed, and nothing more can follow in the threads of its subtasks. */
  | { type: 'archive-threads'; threads: { agent: string; thread: string }[] }
  /** A freeze has yet to have its evidence sealed. */
  | { type: 'seal'; freeze: Freeze }
  /** An A2A client is to hear how its run stands. */
  | { type: 'push'; registration: number; target: PushTarget; atMs: number }
  | { type: 'webhook'; webhook: string; event: string; atMs: number; data: Json };

/** The rules of one kind of log. Every method is pure and synchronous. */
export interface Machine<State, F extends Fact = Fact> {
  empty(log: string): State;
  /** Leaves the state as it is. */
  decide(state: State, command: Command, context: Context): Decision<F>;
  /** May reuse the state that it is given. */
  evolve(state: State, event: Event<F>): State;
  /** Given the state just after the event. */
  effects(state: State, event: Event<F>): Effect[];
  /** Undefined once the message is no longer wanted. */
  render(state: State, key: string, namespace: string): Outgoing | undefined;
  /** For a log that never closes: one fact that can stand for all so far. */
  snapshot?(state: State): F;
  /** Whether to take the snapshot now. Without it, the number of entries decides. */
  wantsSnapshot?(state: State): boolean;
}

/** Numbers and stamps facts that follow the event `lastSeq`. */
export function stamped<F extends Fact>(facts: F[], lastSeq: number, context: Context): Event<F>[] {
  const { now: at, actor } = context;
  return facts.map(({ type, data }, index) => {
    const cause = index === 0 ? 0 : lastSeq + 1;
    return {
      type,
      data,
      seq: lastSeq + index + 1,
      hlc: stampAfter(context.hlc, index),
      at,
      node: '',
      cause,
      actor,
    } as Event<F>;
  });
}

export const refused = (refusal: Refusal): Decision<never> => ({ events: [], refusal });

/** A command that was sent to the wrong kind of log is a bug, and no refusal. */
export function misdirected(command: Command, log: string): never {
  throw new Error(`The command ${command.type} does not apply to ${log}.`);
}

export type OutgoingCommand = Extract<Outgoing, { type: 'command' }>;

export const commanding = (log: string, command: Command): OutgoingCommand => ({
  type: 'command',
  log,
  command,
});
