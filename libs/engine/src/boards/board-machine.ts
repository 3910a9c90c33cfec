import { type Effect, Refusal } from '#contracts';
import type { Command } from '../commands.js';
import { TOPICS_LOG } from '../logs.js';
import { type Context, type Event, type Machine, misdirected, refused, stamped } from '../machine.js';
import { type Board, emptyBoard, type Mailbox, type Topics } from './board.js';
import type { BoardFact } from './events.js';
import { evolveBoard } from './evolve.js';
import { moveCursors } from './lanes.js';
import { answerMail, deliverAnswer, expireRequests, postMail, renderRelay } from './mail.js';
import { canAge, prune, PRUNE_EVERY_MS, pruneAtMs } from './retention.js';
import { snapshotOf } from './snapshot.js';
import { archiveThread, claimTurn, endTurn } from './threads.js';
import { publish, renderStart, syncSubscriptions, topicHandled } from './topics.js';

/** A log is rewritten once this much of it is spent, and more than is unread: so a backlog is never copied often. */
const MAX_SPENT_BYTES = 2 * 1024 * 1024;

/** Mailboxes, topics and threads. See `Board`. */
export const boardMachine: Machine<Board, BoardFact> = {
  empty: emptyBoard,

  decide(board, command, context) {
    const own = factsFor(board, command, context);
    if (own instanceof Refusal) return refused(own);
    const facts = board.log === TOPICS_LOG ? afterSync(board as Topics, own, context) : own;
    const events = stamped(facts, board.seq, context);
    if (command.type === 'tick') return { events, effects: [resetTimer(board, facts, context)] };
    if (facts.length === 0) return { events };
    // New messages need room in the store, as new runs do. What only finishes something always goes through.
    const isNew = (command.type === 'post-mail' || command.type === 'publish') && own.length > 0;
    return {
      events,
      effects: [{ type: 'wake', atMs: pruneAtMs(context) }],
      ceilings: isNew ? [] : undefined,
    };
  },

  evolve: evolveBoard,
  effects: boardEffects,

  render(board, key) {
    const [kind, name = '', detail] = key.split(':');
    if (kind === 'start') {
      const lane = (board as Topics).lanes.get(name);
      return lane && renderStart(lane, Number(detail));
    }
    const relay = board.relays.get(name);
    return relay && relay.to === detail ? renderRelay(relay) : undefined;
  },

  snapshot: (board) => ({ type: 'board-restated', data: { board: snapshotOf(board) } }),
  wantsSnapshot: ({ hasExpired, spentBytes, bytes }) =>
    hasExpired || spentBytes > Math.max(MAX_SPENT_BYTES, bytes),
};

function factsFor(board: Board, command: Command, context: Context): BoardFact[] | Refusal {
  switch (command.type) {
    case 'tick':
      return [...expireRequests(board as Mailbox, context.now), ...prune(board, context)];
    case 'move-cursors':
      return moveCursors(board, command.cursors);
    case 'post-mail':
      return postMail(board as Mailbox, command, context);
    case 'answer-mail':
      return answerMail(board as Mailbox, command.letter, context);
    case 'deliver-answer':
      return deliverAnswer(board as Mailbox, command, context);
    case 'answer-relayed': {
      const { type, ...data } = command;
      return board.relays.get(data.id)?.to === data.to ? [{ type, data }] : [];
    }
    case 'publish':
      return publish(board as Topics, command, context);
    case 'topic-handled':
      return topicHandled(board as Topics, command);
    case 'sync-subscriptions':
      return [];
    case 'claim-turn':
      return claimTurn(board, command, context);
    case 'end-turn':
      return endTurn(board, command, context);
    case 'archive-thread':
      return archiveThread(board, command);
    default:
      return misdirected(command, 'a board');
  }
}

/** Every decision about topics first follows the policy, so that none depends on having been told of a change. */
function afterSync(board: Topics, facts: BoardFact[], { policy: { catalog } }: Context): BoardFact[] {
  const stands = ({ type, data }: BoardFact): boolean =>
    type !== 'cursor-moved' || catalog.Subscription.has(data.lane);
  return [...syncSubscriptions(board, catalog), ...facts.filter(stands)];
}

function nextExpiryMs({ requests }: Board, afterMs: number): number {
  let nextMs = Infinity;
  for (const { expiresAtMs } of requests.values())
    if (expiresAtMs > afterMs) nextMs = Math.min(nextMs, expiresAtMs);
  return nextMs;
}

function resetTimer(board: Board, facts: BoardFact[], context: Context): Effect {
  const mayAge = facts.length > 0 || canAge(board);
  const atMs = Math.min(nextExpiryMs(board, context.now), mayAge ? pruneAtMs(context) : Infinity);
  return { type: 'reset-timer', atMs: atMs === Infinity ? undefined : atMs };
}

/** The timer that a board must have, for the audit. It is never earlier than a sound one. */
export function boardHoldings(board: Board, notBeforeMs: number): Effect[] {
  const atMs = Math.min(nextExpiryMs(board, 0), canAge(board) ? notBeforeMs + PRUNE_EVERY_MS : Infinity);
  return atMs === Infinity ? [] : [{ type: 'wake', atMs: Math.max(atMs, notBeforeMs) }];
}

function boardEffects(board: Board, { type, data, seq }: Event<BoardFact>): Effect[] {
  const relaying = (id: string): Effect[] => {
    const relay = board.relays.get(id);
    return relay ? [{ type: 'send', key: `relay:${id}:${relay.to}` }] : [];
  };
  const starting = (name: string): Effect[] => {
    const { subscription, unread: [first] = [] } = board.lanes.get(name) ?? {};
    const isFirstAlready = type === 'posted' && first?.seq !== seq;
    if (subscription?.workflow === undefined || !first || isFirstAlready) return [];
    return [{ type: 'send', key: `start:${name}:${first.seq}:${seq}` }];
  };
  switch (type) {
    case 'posted':
      return data.lanes.flatMap(starting);
    case 'lane-opened':
    case 'cursor-moved':
      return starting(data.lane);
    case 'request-opened':
      return [{ type: 'wake', atMs: data.expiresAtMs }];
    case 'request-closed':
      return relaying(data.head.id);
    case 'answer-relayed':
      return relaying(data.id);
    default:
      return [];
  }
}
