import { boardHoldings, boardMachine } from './board-machine.js';
import { BOARD_BOUNDS } from './board.js';
import { BoardDesk } from './boards.fixture.js';

const HOUR = 3_600_000;
const RUN = 'f'.repeat(24);
const refusal = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

test.each([
  ['bb', 'unknown-agent', /Did you mean "b"/],
  ['@muster', 'unknown-agent', /There is no agent/],
  ['c', 'no-mailbox', /mailbox: true/],
  ['d', 'no-mailbox', /advisor/],
])('mail to %s is refused', (to, code, message) => {
  expect(new BoardDesk().mail('a', { to })).toMatchObject(refusal(code, message));
});

test('a repeat posts nothing, even once read, and a key with another body is a conflict', () => {
  const desk = new BoardDesk();
  const letter = { id: 'one', to: 'b', requestHash: 'first' };
  desk.mail('a', letter);
  desk.readAll('b');
  expect(desk.mail('a', letter)).toBe('one');
  expect(desk.mail('a', { ...letter, requestHash: 'second' }).code).toBe('idempotency-conflict');
  expect(desk.events('posted', 'mailbox:b')).toHaveLength(1);
});

test('a cursor moves neither back nor past what has been posted', () => {
  const desk = new BoardDesk();
  for (const body of [1, 2]) desk.mail('a', { to: 'b', body });
  const move = (inbox: number) => desk.send({ type: 'move-cursors', cursors: { inbox } }, 'mailbox:b').events;
  expect(move(1)).toHaveLength(1);
  expect(move(1)).toEqual([]);
  move(1000);
  desk.mail('a', { to: 'b', body: 3 });
  expect(desk.unread('b')).toMatchObject([{ body: 3 }]);
});

describe('answers', () => {
  test('the first reaches the box and then the run that awaits it, once each', () => {
    const desk = new BoardDesk();
    const id = desk.mail('a', { to: 'b', act: 'request', awaitedBy: RUN });
    desk.readAll('b');
    for (let time = 0; time < 2; time++)
      desk.mail('b', { id: 'yes', inReplyTo: id, act: 'agree', body: 'Will do.' });
    desk.mail('b', { inReplyTo: id, act: 'done' });
    desk.tick('mailbox:b', 2 * HOUR);
    const answer = { from: 'b', to: 'a', act: 'agree', conversation: id, hops: 2, body: 'Will do.' };
    expect(desk.unread('a')).toMatchObject([answer, { act: 'done', hops: 3 }]);
    expect(desk.signals).toMatchObject([{ run: RUN, name: `reply.${id}`, body: { value: answer } }]);
    expect([desk.box('b').relays.size, desk.box('b').requests.size]).toEqual([0, 0]);
  });

  test('one can itself be awaited, and an agent can ask itself', () => {
    const desk = new BoardDesk();
    const first = desk.mail('a', { to: 'a', act: 'request' });
    const second = desk.mail('a', { inReplyTo: first, act: 'propose', requiresReply: true, awaitedBy: RUN });
    desk.mail('a', { inReplyTo: second, act: 'agree' });
    expect(desk.unread('a').map(({ act }) => act)).toEqual(['request', 'propose', 'agree']);
    expect(desk.signals).toMatchObject([{ name: `reply.${second}` }]);
  });

  test.each([
    ['done', 'b', {}, /"done", which ends/],
    ['refuse', 'b', {}, /"refuse", which ends/],
    ['request', 'c', {}, /Only its addressee/],
    ['request', 'a', {}, /Only its addressee/],
    ['request', 'b', { to: '@client' }, /came from a/],
    ['request', 'b', { conversation: 'other' }, /can be in no other/],
  ] as const)('to %s, from %s with %j, is refused', (act, from, fields, message) => {
    const desk = new BoardDesk();
    const inReplyTo = desk.mail('a', { to: 'b', act });
    expect(desk.mail(from, { inReplyTo, ...fields })).toMatchObject(refusal('not-answerable', message));
    expect(desk.unread('a')).toEqual([]);
  });
});

describe('hops', () => {
  test('two agents that always answer are stopped', () => {
    const desk = new BoardDesk({ maxHops: 4 });
    let last = desk.mail('a', { to: 'b', act: 'request' });
    for (const from of ['b', 'a', 'b', 'a']) last = desk.mail(from, { inReplyTo: last, act: 'request' });
    expect(last).toMatchObject(refusal('hop-limit', /4 hops/));
    expect(desk.unread('a').map(({ hops }) => hops)).toEqual([2, 4]);
  });

  test('a fresh message goes on from what either end has seen', () => {
    const desk = new BoardDesk({ maxHops: 3 });
    const conversation = 'plan';
    desk.mail('c', { to: 'a', conversation });
    desk.mail('a', { to: 'b', conversation });
    desk.mail('c', { to: 'b', conversation });
    expect(desk.unread('b').map(({ hops }) => hops)).toEqual([2, 3]);
    expect(desk.mail('b', { to: '@client', conversation }).code).toBe('hop-limit');
  });
});

describe('bounds', () => {
  test('a box that is full by count refuses, drops nothing, and takes mail again once read', () => {
    const desk = new BoardDesk({ maxMailboxMessages: 2 });
    const sent = [1, 2, 3].map((body) => desk.mail('a', { to: 'b', body }));
    expect(sent[2]).toMatchObject(refusal('mailbox-full', /mailbox of b .* 2 unread/));
    expect(desk.unread('b')).toMatchObject([{ body: 1 }, { body: 2 }]);
    desk.readAll('b');
    expect(desk.mail('a', { to: 'b' })).toBe('m4');
  });

  test('by bytes too, and what has been read makes it ask for a snapshot', () => {
    const desk = new BoardDesk();
    const body = 'x'.repeat(BOARD_BOUNDS.laneBytes / 4 - 2);
    for (let count = 0; count < 4; count++) desk.mail('a', { to: 'b', body });
    expect(desk.mail('a', { to: 'b' })).toMatchObject(refusal('mailbox-full', /4194304 bytes/));
    expect(boardMachine.wantsSnapshot!(desk.box('b'))).toBe(false);
    desk.readAll('b');
    expect(boardMachine.wantsSnapshot!(desk.box('b'))).toBe(true);
    desk.restate('mailbox:b');
    expect([boardMachine.wantsSnapshot!(desk.box('b')), desk.box('b').past.length]).toEqual([false, 1]);
  });

  test('requests that were read and not answered count', () => {
    const desk = new BoardDesk({ maxMailboxMessages: 1 });
    desk.mail('a', { to: 'b', act: 'request' });
    desk.readAll('b');
    expect(desk.mail('a', { to: 'b', act: 'request' })).toMatchObject(refusal('mailbox-full', /unanswered/));
  });

  test('answers pass a full box, until its owner may ask no more', () => {
    const desk = new BoardDesk({ maxMailboxMessages: 1 });
    for (let time = 0; time < 2; time++) {
      desk.mail('b', { inReplyTo: desk.mail('a', { to: 'b', act: 'request' }) });
      desk.readAll('b');
    }
    expect(desk.unread('a')).toHaveLength(2);
    expect(desk.mail('a', { to: 'b', act: 'request' })).toMatchObject(
      refusal('mailbox-full', /of a has no room/),
    );
  });

  test('old ids are forgotten, but never that of an open request', () => {
    const desk = new BoardDesk();
    const inReplyTo = desk.mail('a', { to: 'b', act: 'request' });
    for (let count = 0; count < BOARD_BOUNDS.remembered + 10; count++) {
      desk.mail('a', { to: 'b' });
      if (count % 500 === 0) desk.readAll('b');
    }
    const { known, conversations } = desk.box('b');
    expect([known.size, conversations.size]).toEqual([BOARD_BOUNDS.remembered, BOARD_BOUNDS.remembered]);
    desk.mail('b', { inReplyTo });
    expect(desk.unread('a')).toMatchObject([{ inReplyTo, hops: 2 }]);
  });
});

describe('expiry', () => {
  const notice = { from: '@muster', act: 'refuse', error: { code: 'ttl-expired' } };

  test('tells a sender whose box is full, and the request can then not be answered', () => {
    const desk = new BoardDesk({ maxMailboxMessages: 1 });
    desk.mail('b', { to: 'a' });
    const inReplyTo = desk.mail('a', { to: 'b', act: 'request', ttlMs: 5000 });
    expect(desk.effects).toContainEqual({ type: 'wake', atMs: desk.now + 5000 });
    expect(boardHoldings(desk.box('b'), 0)).toEqual([{ type: 'wake', atMs: desk.now + 5000 }]);
    expect(desk.tick('mailbox:b', 4999)).toEqual({
      events: [],
      effects: [{ type: 'reset-timer', atMs: desk.now + 1 }],
    });
    desk.restate('mailbox:b');
    desk.tick('mailbox:b', 1);
    expect(desk.unread('a')).toMatchObject([{ from: 'b' }, { ...notice, inReplyTo }]);
    expect(desk.mail('b', { inReplyTo })).toMatchObject(refusal('not-answerable', /has expired/));
  });

  test('tells a sender that has no mailbox, and beats an answer that is late', () => {
    const desk = new BoardDesk();
    const inReplyTo = desk.mail('c', { to: 'b', act: 'request', awaitedBy: RUN });
    desk.now += HOUR;
    expect(desk.mail('b', { inReplyTo }).code).toBe('not-answerable');
    expect(desk.signals).toMatchObject([{ run: RUN, body: { value: notice } }]);
    expect([desk.unread('c'), desk.box('c').past]).toMatchObject([[], [{ head: notice }]]);
  });
});

test('a snapshot stands for all of a box, an answer on its way included', () => {
  const desk = new BoardDesk();
  const inReplyTo = desk.mail('a', { to: 'b', act: 'request', awaitedBy: RUN });
  desk.readAll('b');
  desk.mail('a', { to: 'b', act: 'request', body: { $: 0, constructor: '\0' } });
  const body = desk.box('b').past[0].body;
  desk.send(
    {
      type: 'answer-mail',
      letter: { id: 'x', from: 'b', act: 'done', requiresReply: false, inReplyTo, body },
    },
    'mailbox:b',
  );
  const plain = ({ seq, spentBytes, ...board }: any) =>
    JSON.parse(JSON.stringify(board, (_key, value) => (value instanceof Map ? [...value] : value)));
  const before = plain(desk.box('b'));
  desk.restate('mailbox:b');
  expect(plain(desk.box('b'))).toEqual(before);
  expect(desk.render('relay:x:box', 'mailbox:b').log).toBe('mailbox:a');
});

test('retention deletes what has been read, and never what is unread', () => {
  const desk = new BoardDesk({ retentionMs: HOUR });
  desk.mail('a', { to: 'b', body: 'read' });
  desk.readAll('b');
  desk.mail('a', { to: 'b', body: 'unread' });
  desk.tick('mailbox:b', HOUR + 1);
  expect(boardMachine.wantsSnapshot!(desk.box('b'))).toBe(true);
  expect([desk.box('b').past, desk.unread('b')]).toMatchObject([[], [{ body: 'unread' }]]);
  expect([...desk.box('b').known.keys()]).toEqual(['m2']);
  expect(desk.tick('mailbox:b', HOUR).effects).toEqual([{ type: 'reset-timer' }]);
});
