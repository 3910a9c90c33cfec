import { type Limits, Payload } from '#contracts';
import { POLICY_LOG, TOPICS_LOG } from '../logs.js';
import { BOARD_BOUNDS } from './board.js';
import { BoardDesk } from './boards.fixture.js';
import { matchesTopic } from './topics.js';

function topics(subscriptions: Record<string, string>, limits: Partial<Limits> = {}) {
  const desk = new BoardDesk(limits);
  const subscribe = (name: string, keys: string) =>
    desk.apply(`{ kind: Subscription, name: ${name}, ${keys} }`);
  for (const [name, keys] of Object.entries(subscriptions)) subscribe(name, keys);
  let count = 0;
  const board = () => desk.log(TOPICS_LOG).state;
  return {
    desk,
    subscribe,
    board,
    publish: (topic: string, body: any = null, fields: object = {}) =>
      desk.send(
        {
          type: 'publish',
          id: `m${++count}`,
          from: 'a',
          topic,
          body: Payload.of(body),
          hopsSeen: 0,
          ...fields,
        },
        TOPICS_LOG,
      ),
    unread: (name: string) =>
      board()
        .lanes.get(name)
        .unread.map(({ body }: any) => body.value),
  };
}

test.each([
  ['a.b', 'a.b', true],
  ['a.b', 'a.bc', false],
  ['a.*', 'a.b', true],
  ['a.*', 'a', false],
  ['a.*', 'a.b.c', false],
  ['a.#', 'a', true],
  ['a.#', 'b.a', false],
  ['#', 'a.b.c', true],
  ['#.c', 'c.c.c', true],
  ['a.#.b.*', 'a.b.x.b.y', true],
  ['a.#.b.*', 'a.b.x.b', false],
  [`${'#.'.repeat(15)}b`, `${'a.'.repeat(15)}a`, false],
])('%s matches %s: %s', (pattern, topic, expected) => expect(matchesTopic(pattern, topic)).toBe(expected));

test('each subscription has its own cursor, also across a snapshot', () => {
  const { desk, publish, unread, board } = topics({
    all: 'topic: "#", agent: a',
    paid: 'topic: "*.paid", agent: b',
  });
  publish('eu.paid', 1);
  publish('eu.sent', 2);
  desk.restate(TOPICS_LOG);
  desk.send({ type: 'move-cursors', cursors: { all: 99 } }, TOPICS_LOG);
  expect([unread('all'), unread('paid'), board().bytes]).toEqual([[], [1], 1]);
});

test('one full subscription refuses the message for all', () => {
  const { publish, unread } = topics(
    { all: 'topic: "#", agent: a', x: 'topic: x, agent: b' },
    { maxMailboxMessages: 1 },
  );
  publish('y', 1);
  expect(publish('x', 2).refusal).toMatchObject({
    code: 'mailbox-full',
    message: expect.stringContaining('subscription all'),
  });
  expect([unread('all'), unread('x')]).toEqual([[1], []]);
  expect(publish('y', 1, { id: 'm1' })).toEqual({ events: [] });
});

test('all subscriptions together are bounded in bytes', () => {
  const names = Array.from({ length: 9 }, (_, index) => `s${index}`);
  const { publish } = topics(Object.fromEntries(names.map((name) => [name, `topic: ${name}, agent: a`])));
  const body = Payload.of('x'.repeat(BOARD_BOUNDS.laneBytes - 2));
  const refusals = names.map((name) => publish(name, null, { body }).refusal?.message);
  expect(refusals).toEqual([...Array(8), expect.stringContaining('All subscriptions together')]);
});

test('a message past the hop limit is refused', () => {
  const { publish } = topics({}, { maxHops: 2 });
  expect([1, 2].map((hopsSeen) => publish('x', null, { hopsSeen }).refusal?.code)).toEqual([
    undefined,
    'hop-limit',
  ]);
});

test("a workflow's runs start one at a time, and a refused input is kept and holds up nothing", () => {
  const { desk, publish, board } = topics({ s: 'topic: x, workflow: w' });
  publish('x', 'bad', { hopsSeen: 2 });
  const [first] = desk.sent(TOPICS_LOG);
  expect(first.command).toMatchObject({
    type: 'start',
    target: { workflow: 'w' },
    input: { value: 'bad' },
    hops: 3,
  });
  publish('x', 'good');
  expect(desk.sent(TOPICS_LOG)).toEqual([]);

  const error = { code: 'invalid-input', message: 'No.' };
  desk.send(first.ifRefused(error), TOPICS_LOG);
  const [second] = desk.sent(TOPICS_LOG);
  expect(desk.send(first.ifTaken, TOPICS_LOG).events).toEqual([]);
  expect(second.log).not.toBe(first.log);
  expect(desk.send(second.ifTaken, TOPICS_LOG).events).toMatchObject([{ data: { run: second.log } }]);
  expect(board().rejections).toMatchObject([{ lane: 's', error, body: { value: 'bad' } }]);
});

test('a subscription that changes keeps its backlog, and one that is removed drops it on record', () => {
  const { desk, publish, subscribe, board } = topics({ s: 'topic: x, agent: a' });
  publish('x', 1);
  subscribe('s', 'topic: y, workflow: w');
  desk.send({ type: 'sync-subscriptions' }, TOPICS_LOG);
  const [start] = desk.sent(TOPICS_LOG);
  expect(start.command.input.value).toBe(1);

  desk.send({ type: 'remove', kind: 'Subscription', name: 's' }, POLICY_LOG);
  expect(desk.send(start.ifTaken, TOPICS_LOG).events).toMatchObject([
    { type: 'lane-removed', data: { unread: 1 } },
  ]);
  expect([board().lanes.size, board().bytes]).toEqual([0, 0]);
});
