import { Payload } from '#contracts';
import {
  type Board,
  emptyBoard,
  type Known,
  type Lane,
  type Post,
  type Rejection,
  type Relay,
  type Request,
} from './board.js';

/** Bodies stand as their text, so that taking a snapshot and reading one parse none of them. */
type Stored<Item> = Omit<Item, 'body'> & { body: string };

interface Snapshot {
  /** Each once, however many lanes it is in. */
  unread: Stored<Post>[];
  lanes: (Omit<Lane, 'unread'> & { unread: number[] })[];
  past: Stored<Post>[];
  rejections: Stored<Rejection>[];
  relays: Stored<Relay>[];
  known: Known[];
  requests: Request[];
  conversations: [string, number][];
}

const stored = <Item extends { body: Payload }>(item: Item): Stored<Item> => ({
  ...item,
  body: item.body.text,
});
const revived = <Item extends { body: string }>({ body, ...rest }: Item) => ({
  ...rest,
  body: Payload.fromText(body),
});
const byId = <Item extends { head: { id: string } }>(items: Item[]): Map<string, Item> =>
  new Map(items.map((item) => [item.head.id, item]));

export function snapshotOf(board: Board): Payload {
  const lanes = [...board.lanes.values()];
  const snapshot: Snapshot = {
    unread: [...new Set(lanes.flatMap(({ unread }) => unread))].map(stored),
    lanes: lanes.map((lane) => ({ ...lane, unread: lane.unread.map(({ seq }) => seq) })),
    past: board.past.map(stored),
    rejections: board.rejections.map(stored),
    relays: [...board.relays.values()].map(stored),
    known: [...board.known.values()],
    requests: [...board.requests.values()],
    conversations: [...board.conversations],
  };
  return Payload.fromText(JSON.stringify(snapshot));
}

export function restore(log: string, seq: number, payload: Payload): Board {
  // Parsed afresh, since the board changes its parts in place.
  const snapshot = JSON.parse(payload.text) as Snapshot;
  const posts = new Map(snapshot.unread.map((post) => [post.seq, revived(post)]));
  const withPosts = (lane: Snapshot['lanes'][number]): [string, Lane] => [
    lane.name,
    { ...lane, unread: lane.unread.flatMap((post) => posts.get(post) ?? []) },
  ];
  return {
    ...emptyBoard(log),
    seq,
    lanes: new Map(snapshot.lanes.map(withPosts)),
    bytes: [...posts.values()].reduce((sum, { body }) => sum + body.bytes, 0),
    past: snapshot.past.map(revived),
    rejections: snapshot.rejections.map(revived),
    known: byId(snapshot.known),
    requests: byId(snapshot.requests),
    relays: byId(snapshot.relays.map(revived)),
    conversations: new Map(snapshot.conversations),
  };
}
