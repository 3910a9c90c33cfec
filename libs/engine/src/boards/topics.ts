import { formatTime, type Failure, type Refusal } from '#contracts';
import type { Catalog } from '#definitions';
import type { Command, CommandOf } from '../commands.js';
import { derivedRunId, TOPICS_LOG } from '../logs.js';
import type { Context, Outgoing } from '../machine.js';
import { BOARD_BOUNDS, type Lane, type TopicHead, type Topics } from './board.js';
import type { Publish } from './commands.js';
import type { BoardFact } from './events.js';
import { full, noRoomIn, repeated, tooManyHops } from './lanes.js';

/** `*` stands for one word, and `#` for any number. It never backtracks. */
export function matchesTopic(pattern: string, topic: string): boolean {
  const words = topic.split('.');
  // Whether the pattern so far can take exactly the first 0, 1, 2… words.
  let takes = [true, ...words.map(() => false)];
  for (const part of pattern.split('.')) {
    const fewest = takes.indexOf(true);
    if (fewest === -1) return false;
    takes = takes.map((_, count, before) =>
      part === '#'
        ? count >= fewest
        : before[count - 1] === true && (part === '*' || part === words[count - 1]),
    );
  }
  return takes[words.length] === true;
}

export const subscribersTo = (catalog: Catalog, topic: string): string[] =>
  [...catalog.Subscription.values()].filter((one) => matchesTopic(one.topic, topic)).map(({ name }) => name);

/** Gives each subscription a lane, and no lane to anything else. One that has changed keeps what it has yet to read. */
export function syncSubscriptions({ lanes }: Topics, catalog: Catalog): BoardFact[] {
  const removed = [...lanes.values()].filter(({ name }) => !catalog.Subscription.has(name));
  const changed = [...catalog.Subscription.values()].filter((wanted) => {
    const known = lanes.get(wanted.name)?.subscription;
    return (
      known?.topic !== wanted.topic || known.agent !== wanted.agent || known.workflow !== wanted.workflow
    );
  });
  return [
    ...removed.map(({ name, unread }): BoardFact => ({
      type: 'lane-removed',
      data: { lane: name, unread: unread.length },
    })),
    ...changed.map((subscription): BoardFact => ({
      type: 'lane-opened',
      data: { lane: subscription.name, subscription },
    })),
  ];
}

/** To all subscriptions that match, or to none. */
export function publish(
  board: Topics,
  command: Publish,
  { now, policy, limits }: Context,
): BoardFact[] | Refusal {
  const { id, topic, from, body, sensitive, requestHash, authority, trace } = command;
  const known = board.known.get(id);
  if (known) return repeated(known, requestHash);
  const hops = command.hopsSeen + 1;
  let refusal = tooManyHops(hops, `The chain of topics and runs that leads to ${topic}`, limits);
  const lanes = subscribersTo(policy.catalog, topic);
  for (const name of lanes)
    refusal ??= noRoomIn(board.lanes.get(name), body, `The subscription ${name}`, limits);
  const { topicBytes } = BOARD_BOUNDS;
  if (lanes.length > 0 && board.bytes + body.bytes > topicBytes)
    refusal ??= full(
      `All subscriptions together would have more unread than their limit of ${topicBytes} bytes.`,
      topicBytes,
    );
  const head = { id, topic, from, hops, sensitive, authority, trace, sentAt: formatTime(now) };
  return refusal ?? [{ type: 'posted', data: { head, body, lanes, requestHash } }];
}

export function topicHandled(board: Topics, command: CommandOf<'topic-handled'>): BoardFact[] {
  const { subscription: lane, seq, error } = command;
  const [first] = board.lanes.get(lane)?.unread ?? [];
  if (first?.seq !== seq) return [];
  const outcome = error ? { error } : { run: runForTopic(lane, first.head.id) };
  return [{ type: 'cursor-moved', data: { lane, through: seq, count: 1, ...outcome } }];
}

/** The run that a subscription starts for a message. However often the start is sent, it is this one. */
const runForTopic = (subscription: string, message: string): string =>
  derivedRunId(TOPICS_LOG, subscription, message);

/** Only a lane's oldest message is ever on its way, so runs start in order, and a ceiling is tried by one. */
export function renderStart(
  { name, subscription, unread: [first] }: Lane<TopicHead>,
  seq: number,
): Outgoing | undefined {
  const workflow = subscription?.workflow;
  if (workflow === undefined || first?.seq !== seq) return undefined;
  const handled = (error?: Failure): Command => ({ type: 'topic-handled', subscription: name, seq, error });
  return {
    type: 'command',
    log: runForTopic(name, first.head.id),
    command: {
      type: 'start',
      target: { workflow },
      input: first.body,
      hops: first.head.hops,
      authority: first.head.authority,
      trace: first.head.trace,
      privacy: first.head.sensitive && { isAll: true },
    },
    ifTaken: handled(),
    ifRefused: handled,
    waitsAtCeiling: true,
  };
}
