import type { MailReceipt } from '#contracts';
import type { Event } from '../machine.js';
import {
  type Board,
  BOARD_BOUNDS,
  bodyBytes,
  fitting,
  type Head,
  isDone,
  type Lane,
  type Post,
} from './board.js';
import type { Turnholder } from './commands.js';
import type { BoardFact } from './events.js';
import { restore } from './snapshot.js';

type EventOf<Type extends BoardFact['type']> = Event<Extract<BoardFact, { type: Type }>>;

/** Roughly what an event takes in the store, apart from its body. */
const EVENT_BYTES = 400;

/** Changes the board in place. */
export function evolveBoard(board: Board, event: Event<BoardFact>): Board {
  if (event.type === 'board-restated') return restore(board.log, event.seq, event.data.board);
  board.seq = event.seq;
  board.spentBytes += EVENT_BYTES;
  switch (event.type) {
    case 'lane-opened': {
      const { lane, subscription } = event.data;
      Object.assign(laneOf(board, lane, event.at), { subscription, archivedAtMs: undefined });
      break;
    }
    case 'lane-archived':
      laneOf(board, event.data.lane, event.at).archivedAtMs = event.at;
      break;
    case 'lane-removed':
      release(board, laneOf(board, event.data.lane, event.at), event.data.unread);
      board.lanes.delete(event.data.lane);
      board.hasExpired ||= event.data.isExpired === true;
      break;
    case 'posted':
      post(board, event);
      break;
    case 'cursor-moved':
      moveCursor(board, event);
      break;
    case 'shelves-pruned': {
      const isKept = ({ head }: { head: Head }): boolean => head.sentAt >= event.data.sentBefore;
      board.past = board.past.filter(isKept);
      board.rejections = board.rejections.filter(isKept);
      for (const [id, known] of board.known)
        if (isDone(board, known) && !isKept(known)) board.known.delete(id);
      board.hasExpired = true;
      break;
    }
    case 'request-opened':
      board.requests.set(event.data.head.id, event.data);
      break;
    case 'request-closed':
      closeRequest(board, event);
      break;
    case 'answer-relayed': {
      const relay = board.relays.get(event.data.id);
      if (relay?.askedBy !== undefined && event.data.to === 'box') relay.to = 'run';
      else board.relays.delete(event.data.id);
      break;
    }
    case 'turn-claimed':
      laneOf(board, event.data.lane, event.at).line.push(event.data.reader);
      break;
    case 'turn-ended': {
      const lane = laneOf(board, event.data.lane, event.at);
      lane.line = lane.line.filter((one) => !isSameReader(one, event.data.reader));
      break;
    }
  }
  return board;
}

export const isSameReader = (one: Turnholder, other: Turnholder): boolean =>
  one.run === other.run && one.node === other.node;

export const isMail = (head: Head): head is MailReceipt => 'act' in head;

/** The lane, which is hereby used, and made if there is none. */
function laneOf(board: Board, name: string, usedAtMs: number): Lane {
  const lane = board.lanes.get(name) ?? {
    name,
    cursor: 0,
    unread: [],
    bytes: 0,
    usedAtMs,
    rejected: 0,
    line: [],
  };
  lane.usedAtMs = usedAtMs;
  board.lanes.set(name, lane);
  return lane;
}

function post(board: Board, { seq, at, data: { head, body, lanes, requestHash } }: EventOf<'posted'>): void {
  const posted: Post = { seq, head, body, unreadBy: lanes.length };
  for (const name of lanes) {
    const lane = laneOf(board, name, at);
    lane.unread.push(posted);
    lane.bytes += body.bytes;
  }
  board.bytes += body.bytes;
  board.known.set(head.id, { head, requestHash, isUnread: true });
  forgetOldest(board);
  if (isMail(head)) noteHops(board, head);
  if (lanes.length === 0) retire(board, posted);
}

function moveCursor(board: Board, { at, data }: EventOf<'cursor-moved'>): void {
  const lane = laneOf(board, data.lane, at);
  const [first] = lane.unread;
  if (data.error && first) {
    lane.rejected += 1;
    board.rejections = shelved(board.rejections, { ...first, lane: lane.name, error: data.error });
  }
  lane.cursor = data.through;
  release(board, lane, data.count);
}

function release(board: Board, lane: Lane, count: number): void {
  for (const read of lane.unread.splice(0, count)) {
    lane.bytes -= read.body.bytes;
    read.unreadBy -= 1;
    if (read.unreadBy === 0) retire(board, read);
  }
}

function retire(board: Board, read: Post): void {
  board.bytes -= read.body.bytes;
  board.spentBytes += read.body.bytes;
  const known = board.known.get(read.head.id);
  if (known) known.isUnread = false;
  // What has left a thread's history is gone. Only messages, which have a sender, can be looked up later.
  if ('from' in read.head) board.past = shelved(board.past, read);
}

const shelved = <Item extends Post>(shelf: Item[], latest: Item): Item[] =>
  fitting([latest, ...shelf.toReversed()], BOARD_BOUNDS.shelf, bodyBytes).reverse();

function closeRequest(board: Board, { data }: EventOf<'request-closed'>): void {
  const { request, head, body, requestHash, awaitedBy } = data;
  const known = board.known.get(request);
  if (known) known.answer = { head, requestHash, isUnread: false };
  board.relays.set(head.id, {
    head,
    body,
    askedBy: board.requests.get(request)?.awaitedBy,
    awaitedBy,
    to: 'box',
  });
  board.requests.delete(request);
  board.spentBytes += body.bytes;
  noteHops(board, head);
}

function noteHops({ conversations }: Board, { conversation, hops }: MailReceipt): void {
  const most = Math.max(hops, conversations.get(conversation) ?? 0);
  conversations.delete(conversation);
  const [oldest = ''] = conversations.set(conversation, most).keys();
  if (conversations.size > BOARD_BOUNDS.remembered) conversations.delete(oldest);
}

/** Looks at two for each that is added. One that is still needed goes to the back. */
function forgetOldest(board: Board): void {
  const { known } = board;
  let looked = 0;
  for (const [id, oldest] of known) {
    if (known.size <= BOARD_BOUNDS.remembered || looked++ === 2) return;
    known.delete(id);
    if (!isDone(board, oldest)) known.set(id, oldest);
  }
}
