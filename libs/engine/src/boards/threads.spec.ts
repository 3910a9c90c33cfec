import { type Limits, Payload } from '#contracts';
import { BOARD_BOUNDS } from './board.js';
import { BoardDesk } from './boards.fixture.js';
import { historyOf, threadSummary } from './views.js';

const LOG = 'threads:b';

function threads(limits: Partial<Limits> = {}) {
  const desk = new BoardDesk(limits);
  const lane = (thread: string) => desk.log(LOG).state.lanes.get(thread);
  const claim = (thread: string, run: string) =>
    desk.send({ type: 'claim-turn', thread, reader: { run, node: 2 } }, LOG);
  function end(thread: string, run: string, input: any = null, output: any = null) {
    const outcome = { state: 'completed', output: Payload.of(output) } as const;
    return desk.send(
      { type: 'end-turn', thread, reader: { run, node: 2 }, result: { input: Payload.of(input), outcome } },
      LOG,
    );
  }
  return {
    desk,
    lane,
    claim,
    end,
    turn: (thread: string, run: string, input?: any, output?: any) => [
      claim(thread, run),
      end(thread, run, input, output),
    ],
    archive: (thread: string) => desk.send({ type: 'archive-thread', thread }, LOG),
    summary: (thread: string) => threadSummary('b', lane(thread)),
    history: (thread: string) => historyOf(lane(thread)),
  };
}

test('turns go in the order of asking, and one that leaves the line adds nothing', () => {
  const { claim, end, summary, history, desk } = threads();
  for (const run of ['first', 'second', 'third', 'first']) claim('t', run);
  desk.restate(LOG);
  expect(summary('t')).toMatchObject({ state: 'busy', run: 'first', waiting: 2 });
  end('t', 'second');
  end('t', 'first', 'in', 'out');
  expect(summary('t')).toMatchObject({ run: 'third', waiting: 0 });
  expect(history('t')).toEqual([{ run: 'first', input: 'in', output: 'out' }]);
});

test('a turn that is claimed again after its hand-in joins the history once', () => {
  const { turn, summary } = threads();
  turn('t', 'run');
  turn('t', 'run');
  expect(summary('t')).toMatchObject({ state: 'idle', turns: 1 });
});

test('the history keeps the latest turns that fit, whatever their sizes', () => {
  const { turn, history } = threads({ maxThreadBytes: 200 });
  for (let size = 0; size < 260; size++) {
    turn('t', `r${size}`, 'i'.repeat(size % 7), 'é'.repeat(size / 2));
    expect(Buffer.byteLength(JSON.stringify(history('t')))).toBeLessThanOrEqual(200);
    expect(history('t').at(-1)!.run).toBe(`r${size}`);
  }
  expect(history('t').slice(-2)).toMatchObject([
    { run: 'r258', input: 'iiiiii', output: null, omitted: ['output'] },
    {},
  ]);
});

test('the ceiling is exact, and an archived thread opens again only below it', () => {
  const { turn, claim, archive, summary } = threads();
  turn('one', 'r1');
  turn('two', 'r2');
  expect(claim('three', 'r3').refusal).toMatchObject({
    code: 'ceiling-reached',
    message: expect.stringMatching(/2 threads.*one, two/),
  });
  archive('one');
  expect(claim('three', 'r3').refusal).toBeUndefined();
  expect(claim('one', 'r4').refusal?.code).toBe('ceiling-reached');
  archive('two');
  claim('one', 'r4');
  expect(summary('one')).toMatchObject({ state: 'busy', turns: 1, archivedAt: undefined });
});

test('only an idle thread is archived, and retention then prunes it', () => {
  const { desk, claim, end, archive, lane, turn } = threads({ retentionMs: 1000 });
  turn('kept', 'other');
  claim('chat', 'run');
  expect(archive('chat').refusal?.code).toBe('thread-busy');
  expect(archive('chap').refusal?.message).toMatch(/Did you mean "chat"/);
  end('chat', 'run');
  expect(archive('chat').effects).toEqual([{ type: 'wake', atMs: desk.now + 1000 }]);
  expect(archive('chat')).toEqual({ events: [] });
  expect(desk.tick(LOG, 999).events).toEqual([]);
  desk.tick(LOG, 1);
  expect([lane('chat'), lane('kept').name, desk.log(LOG).state.past]).toEqual([undefined, 'kept', []]);
});

test('the archive is bounded, and loses its oldest first', () => {
  const { desk, turn, archive, lane } = threads();
  for (let index = 0; index <= BOARD_BOUNDS.archive.count; index++) {
    turn(`t${index}`, `r${index}`);
    archive(`t${index}`);
  }
  expect([lane('t0'), desk.log(LOG).state.lanes.size]).toEqual([undefined, BOARD_BOUNDS.archive.count]);
});
