import {
  type Backlog,
  formatTime,
  type Json,
  type Listed,
  MASK,
  type ThreadSummary,
  type ThreadTurn,
} from '#contracts';
import { type Board, type Head, type Lane, type Post } from './board.js';

export const withBody = <H extends Head>({
  head,
  body,
}: Pick<Post<H>, 'head' | 'body'>): H & { body: Json } => ({
  ...head,
  body: body.value,
});

/** For the API. An agent gets the body as it is. */
export const shown = <H extends Head>(post: Post<H>): H & { body: Json } =>
  post.head.sensitive ? { ...post.head, body: MASK } : withBody(post);

export const listed = <H extends Head>(post: Post<H>): Listed<H & { body: Json }> => ({
  seq: post.seq,
  read: post.unreadBy === 0,
  ...shown(post),
});

export const backlogOf = (lane: Lane | undefined): Backlog => ({
  cursor: lane?.cursor ?? 0,
  unread: lane?.unread.length ?? 0,
  unreadBytes: lane?.bytes ?? 0,
  oldestUnreadAt: lane?.unread[0]?.head.sentAt,
});

/** What these lanes have yet to read, each post once, oldest first. */
export const unreadIn = <H extends Head>(lanes: Iterable<Lane<H>>): Post<H>[] =>
  [...new Set([...lanes].flatMap(({ unread }) => unread))].sort(bySeq);

/** All that a board still has the body of, oldest first. */
export const postsOn = <H extends Head>({ past, lanes }: Board<H>): Post<H>[] =>
  [...past, ...unreadIn(lanes.values())].sort(bySeq);

const bySeq = (a: Post, b: Post): number => a.seq - b.seq;

export const historyOf = ({ unread }: Lane): ThreadTurn[] =>
  unread.map(({ body }) => body.value as unknown as ThreadTurn);

export function shownTurn(turn: ThreadTurn): ThreadTurn {
  const { sensitive, output, error } = turn;
  if (!sensitive) return turn;
  return {
    ...turn,
    input: MASK,
    output: output === undefined ? undefined : MASK,
    error: error && { code: error.code, message: MASK },
  };
}

export function threadSummary(
  agent: string,
  { name, line, unread, bytes, usedAtMs, archivedAtMs }: Lane,
): ThreadSummary {
  return {
    agent,
    name,
    state: archivedAtMs !== undefined ? 'archived' : line.length > 0 ? 'busy' : 'idle',
    run: line[0]?.run,
    waiting: Math.max(0, line.length - 1),
    turns: unread.length,
    bytes,
    usedAt: formatTime(usedAtMs),
    archivedAt: archivedAtMs === undefined ? undefined : formatTime(archivedAtMs),
  };
}
