import type { Effect } from '#contracts';
import { eventually } from '../../../test/support/eventually.js';
import {
  begin,
  created,
  describeTwins,
  enqueue,
  MiB,
  OPEN_DOOR,
  release,
  RULES,
  scanAll,
  T0,
  times,
  Writer,
} from './store.fixture.js';
import { ARCHIVED_HEAD, type IndexEntry, type NamespaceStore } from './store.js';

const ODD_TEXTS = ['', 'a\0b', '\\u0000', '\\ud800', '😀', 'שלום', '"}]', '{x}', 'a b\r\n', '__proto__'];
const index = (member: string, score = 1, name = 'open'): Effect => ({
  type: 'index',
  index: name,
  member,
  score,
});
const unindex = (member: string): Effect => ({ type: 'unindex', index: 'open', member });
const send = (key: string): Effect => ({ type: 'send', key });
const lease = (key: string, untilMs: number): Effect => ({ type: 'renew-lease', key, untilMs });

describeTwins((store) => {
  let writer: Writer;
  let namespace: NamespaceStore;
  beforeEach(() => {
    writer = new Writer(store());
    namespace = writer.namespace;
  });

  describe('logs', () => {
    it('appends, and reads from any offset', async () => {
      expect(await namespace.read('one', 0)).toEqual({ head: '', length: 0, entries: [] });
      await writer.commit([created('one', ['a', 'b'])]);
      await writer.commit([
        { log: 'one', expectedHead: 'one', append: { entries: ['é'], head: 'h 2' }, effects: [] },
      ]);
      expect(await Promise.all([0, 2, 9].map((offset) => namespace.read('one', offset)))).toEqual([
        { head: 'h 2', length: 3, entries: ['a', 'b', 'é'] },
        { head: 'h 2', length: 3, entries: ['é'] },
        { head: 'h 2', length: 3, entries: [] },
      ]);
      expect((await namespace.totals()).bytes).toBe(4);
    });

    it('replaces all entries, and counts only the new bytes', async () => {
      await writer.commit([created('one', ['aaaa', 'bbbb'])]);
      const append = { entries: ['c'], head: 'h2', replace: true };
      await writer.commit([{ log: 'one', expectedHead: 'one', append, effects: [] }]);
      expect(await namespace.read('one', 0)).toEqual({ head: 'h2', length: 1, entries: ['c'] });
      expect((await namespace.totals()).bytes).toBe(1);
    });

    it('pages at 4 MiB, but always gives one entry', async () => {
      const sizes = [1.5 * MiB, 1.5 * MiB, 1.5 * MiB, 5 * MiB, 1, 1];
      await writer.commit([
        created(
          'big',
          sizes.map((size) => 'x'.repeat(size)),
        ),
      ]);
      const pages = await Promise.all([0, 2, 3, 4].map((offset) => namespace.read('big', offset)));
      expect(pages.map(({ entries }) => entries.map(({ length }) => length))).toEqual([
        [1.5 * MiB, 1.5 * MiB],
        [1.5 * MiB],
        [5 * MiB],
        [1, 1],
      ]);
    });

    it('takes a commit with more logs, entries and effects than a Lua call has room for', async () => {
      const logs = times(9000, (n) =>
        created(`log-${n}`, ['x'], { effects: [index(`log-${n}`), send('s')] }),
      );
      const { outbox } = await writer.commit([...logs, created('long', times(9000, String))]);
      expect(outbox).toHaveLength(9000);
      expect(await namespace.count('open')).toBe(9000);
      expect((await namespace.read('long', 8999)).entries).toEqual(['8999']);
      expect(await scanAll(namespace, { of: 'logs' })).toHaveLength(9001);
      const pages = await Promise.all(times(1200, (n) => namespace.read(`log-${n}`, 0)));
      expect(pages.map(({ head }) => head)).toEqual(times(1200, (n) => `log-${n}`));
    });

    it('keeps any text as it is', async () => {
      const logs = ODD_TEXTS.map((text) => `log${text}`);
      const effectsOf = (text: string): Effect[] => [
        { type: 'summarise', summary: text },
        index(text, 1, 'odd {index}'),
        enqueue(text, { fairnessKey: text }),
      ];
      const { outbox } = await writer.commit(
        ODD_TEXTS.map((text) => created(`log${text}`, ODD_TEXTS, { effects: effectsOf(text) })),
      );
      expect(outbox).toEqual(ODD_TEXTS.map((text) => `log${text}#${text}`));
      expect(await namespace.summaries([...logs, 'none'])).toEqual([...ODD_TEXTS, undefined]);
      for (const log of logs)
        expect(await namespace.read(log, 0)).toMatchObject({ head: log, entries: ODD_TEXTS });
      expect(await scanAll(namespace, { of: 'index', index: 'odd {index}' })).toEqual(ODD_TEXTS.toSorted());
    });

    it('does not fail a batch for half a surrogate pair in a fairness key', async () => {
      expect(await writer.apply(enqueue('t', { fairnessKey: '\ud83d' }))).toEqual(['t']);
    });

    it('keeps namespaces apart, whatever their names', async () => {
      await new Writer(store(), 'x').commit([created('y}:log:z')]);
      expect((await store().namespace('x}:log:y').read('z', 0)).length).toBe(0);
      await new Writer(store(), 'x}:log:y').commit([created('z')]);
      expect((await store().namespace('x').read('y}:log:z', 0)).length).toBe(1);
    });
  });

  describe('guards', () => {
    it('skips a stale log with its effects, and writes the others', async () => {
      await writer.commit([created('one')]);
      const stale = created('one', ['again'], { effects: [index('one'), send('s')] });
      expect(await writer.commit([stale, created('two')])).toMatchObject({
        outcomes: [{ status: 'stale' }, { status: 'committed' }],
        outbox: [],
      });
      expect(await namespace.count('open')).toBe(0);
      expect((await namespace.read('one', 0)).entries).toEqual(['entry']);
    });

    it('does nothing at all on a stale policy', async () => {
      await writer.apply(send('s'));
      await writer.commit([created('policy')]);
      const commit = writer.draft([created('one')], { delivered: ['run#s'] });
      expect(await namespace.commit(commit)).toEqual({ status: 'stale-policy' });
      expect((await namespace.read('one', 0)).length).toBe(0);
      expect((await namespace.totals()).outbox).toBe(1);
    });

    it('misses while a log is halted, from the same commit on', async () => {
      const child = (log: string) => created(log, ['x'], { unhalted: ['other', 'root'] });
      const halting = created('root', ['x'], { effects: [{ type: 'halt', log: 'root' }] });
      expect(await writer.statuses(child('c1'), halting, child('c2'))).toEqual([
        'committed',
        'committed',
        'halted',
      ]);
      expect(await writer.statuses(child('c2'))).toEqual(['halted']);
      await writer.apply({ type: 'unhalt', log: 'root' });
      expect(await writer.statuses(child('c2'))).toEqual(['committed']);
    });

    it('answers a resent commit as before, and applies it once', async () => {
      const commit = writer.draft([created('one', ['x'], { effects: [enqueue('t')] })]);
      const first = await namespace.commit(commit);
      await writer.commit([created('two')], { writer: 'another' });
      expect(await namespace.commit(commit)).toEqual(first);
      expect(first).toMatchObject({ outcomes: [{ status: 'committed' }], outbox: ['one#t'] });
      expect((await namespace.read('one', 0)).length).toBe(1);
    });

    it.each([
      [[created('good')], /named twice/],
      [[created('a#b')], /has a "#"/],
      [[created('bad', [], { append: { entries: [], head: '' } })], /head is empty/],
      [[created('bad', [], { effects: [index('m', 0.5)] })], /score 0.5/],
      [[created('bad', [], { effects: [{ type: 'wake', atMs: NaN }] })], /atMs is NaN/],
      [[created('bad', [], { effects: [enqueue('t', { priority: 101 })] })], /priority 101/],
      [[created('bad', [], { effects: [enqueue('t', { agent: 'constructor' })] })], /rules are missing/],
      [[created('bad', [], { admission: { ...OPEN_DOOR, maxBytes: Infinity } })], /maxBytes is Infinity/],
    ])('writes nothing of a malformed commit (%#)', async (logs, message) => {
      await expect(writer.commit([created('good'), ...logs])).rejects.toThrow(message);
      expect((await namespace.read('good', 0)).length).toBe(0);
    });

    it('refuses a rate of 0', async () => {
      const gates = { a: { ...RULES, rate: { name: 'r', tasksPerMinute: 0 } } };
      await expect(writer.commit([], { gates })).rejects.toThrow(/gate "a", a rate or period is not above 0/);
    });
  });

  describe('the door', () => {
    const admitted = (log: string, limit: number) =>
      created(log, ['x'], {
        effects: [index(log)],
        admission: {
          ...OPEN_DOOR,
          ceilings: [
            { index: 'roomy', limit: 2 ** 53 - 1 },
            { index: 'open', limit },
          ],
        },
      });

    it('counts what earlier logs of the commit added and removed', async () => {
      const closing = created('closing', ['x'], { effects: [unindex('r1'), index('r2', 5)] });
      const { outcomes } = await writer.commit([
        ...['r1', 'r2', 'r3'].map((log) => admitted(log, 2)),
        closing,
        ...['r4', 'r5'].map((log) => admitted(log, 2)),
      ]);
      const [yes, no] = [{ status: 'committed' }, { status: 'at-ceiling', index: 'open', limit: 2 }];
      expect(outcomes).toEqual([yes, yes, no, yes, yes, no]);
      expect(await scanAll(namespace, { of: 'index', index: 'open' })).toEqual(['r2', 'r4']);
    });

    it('holds a ceiling exactly under concurrent commits', async () => {
      const statuses = await Promise.all(times(200, (n) => writer.statuses(admitted(`r${n}`, 10))));
      expect(statuses.flat().filter((status) => status === 'committed')).toHaveLength(10);
    });

    it('refuses past the byte budget, while logs with no admission go on', async () => {
      const sized = (log: string, text: string) =>
        created(log, [text], { admission: { ...OPEN_DOOR, maxBytes: 10 } });
      expect(
        await writer.statuses(sized('r1', '123456'), sized('r2', 'ééa'), sized('r3', 'éé'), created('r4')),
      ).toEqual(['committed', 'over-bytes', 'committed', 'committed']);
    });
  });

  describe('indexes', () => {
    const largest = 2 ** 53 - 1;
    const sorted: IndexEntry[] = [
      { member: 'z', score: -5 },
      ...['B', 'a', 'ab', 'é', '\uffff', '😀'].map((member) => ({ member, score: 7 })),
      { member: 'y', score: largest - 1 },
      { member: 'x', score: largest },
    ];
    beforeEach(() => writer.apply(...sorted.toReversed().map(({ member, score }) => index(member, score))));

    it.each(['ascending', 'descending'] as const)('pages in %s order, with every digit', async (order) => {
      const seen: IndexEntry[] = [];
      for (let page = 0; page < 6; page++) {
        seen.push(...(await namespace.range('open', { order, limit: 2, after: seen.at(-1) })));
      }
      expect(seen).toEqual(order === 'ascending' ? sorted : sorted.toReversed());
    });

    it('starts past an entry that is gone, and stops at a score', async () => {
      const query = { limit: 9, after: { member: 'aa', score: 7 }, maxScore: 7 };
      expect(await namespace.range('open', { order: 'ascending', ...query })).toEqual(sorted.slice(3, 7));
      expect(await namespace.range('open', { order: 'descending', ...query })).toEqual(
        sorted.slice(0, 3).reverse(),
      );
      expect(await namespace.range('open', { order: 'descending', limit: 9, maxScore: 0 })).toEqual([
        sorted[0],
      ]);
      expect(await namespace.range('none', { order: 'descending', limit: 9 })).toEqual([]);
    });
  });

  describe('due queues', () => {
    it('gives each due timer to one caller, earliest first, and again if it is not settled', async () => {
      const timed = (log: string, atMs: number) => created(log, ['x'], { effects: [{ type: 'wake', atMs }] });
      await writer.commit([timed('late', T0 + 1), timed('second', T0), timed('first', T0 - 1)]);
      expect(await namespace.claim('timers', T0, T0 + 50, 1)).toEqual(['first']);
      expect(await namespace.claim('timers', T0, T0 + 50, 9)).toEqual(['second']);
      expect(await namespace.claim('timers', T0 + 50, T0 + 99, 9)).toEqual(['late', 'first', 'second']);
    });

    it('brings a timer only forward, unless it is reset', async () => {
      await writer.apply({ type: 'wake', atMs: T0 + 10 }, { type: 'wake', atMs: T0 + 20 });
      expect(await namespace.claim('timers', T0 + 10, T0 + 10, 9)).toEqual(['run']);
      await writer.apply({ type: 'reset-timer', atMs: T0 + 30 });
      expect(await namespace.claim('timers', T0 + 29, T0, 9)).toEqual([]);
      await writer.apply({ type: 'reset-timer' });
      expect((await namespace.totals()).timers).toBe(0);
    });

    it("tells a lease's end as last renewed, whatever claims did", async () => {
      await writer.apply(lease('t', T0));
      for (const atMs of [T0, T0 + 50])
        expect(await namespace.claim('leases', atMs, atMs + 50, 9)).toEqual(['run#t']);
      expect(await namespace.leaseEnd('run#t')).toBe(T0);
      await writer.apply(lease('t', T0 + 70));
      expect(await namespace.leaseEnd('run#t')).toBe(T0 + 70);
      await namespace.claim('leases', T0 + 70, T0 + 99, 9);
      await writer.apply(release('t', { agent: '' }));
      expect(await namespace.leaseEnd('run#t')).toBeUndefined();
    });

    it('keeps a send in the outbox until it is delivered', async () => {
      expect(await writer.apply(send('s'), send('dropped'), release('dropped', { agent: '' }))).toEqual([
        's',
      ]);
      expect(await namespace.claim('outbox', T0 + 4999, T0, 9)).toEqual([]);
      await namespace.postpone('run#s', T0 + 9000);
      await namespace.postpone('run#never-sent', T0);
      expect(await namespace.claim('outbox', T0 + 8999, T0, 9)).toEqual([]);
      expect(await namespace.claim('outbox', T0 + 9000, T0, 9)).toEqual(['run#s']);
      expect((await writer.applyAll([send('s')], { delivered: ['run#s'] })).outbox).toEqual(['run#s']);
      await writer.commit([], { delivered: ['run#s'] });
      expect((await namespace.totals()).outbox).toBe(0);
    });

    it('resends an attempt that has not begun, after a quiet that doubles up to 64 times', async () => {
      await writer.apply(enqueue('quiet'), enqueue('begun'), enqueue('undelivered'));
      await writer.applyAll([begin('begun')], { delivered: ['run#quiet'] });
      let nowMs = T0;
      for (const quietMs of [10, 20, 40, 80, 160, 320, 640, 640]) {
        nowMs += quietMs;
        expect(await namespace.resendUnbegun('a', nowMs - 1, 10, 9)).toBe(0);
        expect(await namespace.resendUnbegun('a', nowMs, 10, 9)).toBe(1);
        expect(await namespace.claim('outbox', nowMs, nowMs, 9)).toEqual(['run#quiet']);
        await writer.commit([], { delivered: ['run#quiet'] });
      }
    });

    it('finds attempts to resend behind many that are still in the outbox, up to the limit', async () => {
      const { outbox } = await writer.applyAll(times(700, (n) => enqueue(`t${100 + n}`)));
      await writer.commit([], { delivered: outbox.slice(-5) });
      expect(await namespace.resendUnbegun('a', T0 + 10, 10, 3)).toBe(3);
      expect(await namespace.resendUnbegun('a', T0 + 10, 10, 3)).toBe(2);
    });
  });

  describe('repairs', () => {
    it.each<Effect>([
      index('m'),
      { type: 'summarise', summary: 'text' },
      { type: 'wake', atMs: T0 },
      { type: 'reset-timer', atMs: T0 },
      send('s'),
      enqueue('t'),
      begin('t'),
      lease('t', T0),
      { type: 'hold-gate', agent: 'a', untilMs: T0 + 1 },
      { type: 'wake-gate', agent: 'a' },
      { type: 'halt', log: 'run' },
    ])('counts $type once', async (effect) => {
      expect(await writer.repair(effect, effect)).toBe(1);
      expect(await writer.repair(effect)).toBe(0);
    });

    it.each<[Effect, Effect]>([
      [unindex('m'), index('m')],
      [{ type: 'reset-timer' }, { type: 'wake', atMs: T0 }],
      [release('t'), enqueue('t')],
      [release('t'), lease('t', T0)],
      [
        { type: 'unhalt', log: 'run' },
        { type: 'halt', log: 'run' },
      ],
    ])('counts a removal only of what is there (%#)', async (removal, addition) => {
      expect(await writer.repair(removal)).toBe(0);
      await writer.apply(addition);
      expect(await writer.repair(removal, removal)).toBe(1);
    });

    it('does not count a moved score, a later wake, or an attempt that waits', async () => {
      writer.rule({ isHeld: true });
      await writer.apply(index('m', 1), { type: 'wake', atMs: T0 }, enqueue('t'));
      expect(await writer.repair(index('m', 2), { type: 'wake', atMs: T0 + 1 }, enqueue('t'))).toBe(0);
      expect(await namespace.range('open', { order: 'ascending', limit: 1 })).toEqual([
        { member: 'm', score: 2 },
      ]);
    });
  });

  it('prunes a log with all that belongs to it, but not before its sends are delivered', async () => {
    const effectsOf = (log: string): Effect[] => [
      index(log),
      { type: 'summarise', summary: log },
      { type: 'wake', atMs: T0 },
      { type: 'halt', log },
    ];
    await writer.commit([
      created('r', ['x'], { effects: effectsOf('r') }),
      created('r2', ['x'], { effects: [...effectsOf('r2'), send('s')] }),
    ]);
    await namespace.addProgress('r', 'item', 5, '');
    expect(await namespace.prune(['r', 'r', 'r2', 'none'], ['open'])).toBe(1);
    expect(await namespace.summaries(['r', 'r2'])).toEqual([undefined, 'r2']);
    expect(await namespace.readProgress('r', 0)).toEqual([]);
    for (const kind of ['logs', 'timers', 'halted'] as const)
      expect(await scanAll(namespace, { of: kind })).toEqual(['r2']);

    await writer.commit([], { delivered: ['r2#s'] });
    expect(await namespace.prune(['r2'], ['open'])).toBe(1);
    expect(await namespace.count('open')).toBe(0);
    expect(await namespace.totals()).toEqual({ bytes: 0, timers: 0, leases: 0, outbox: 0 });
  });

  it('evicts a log only at the given head, and can keep its id taken', async () => {
    await writer.commit(['gone', 'taken', 'moved'].map((log) => created(log)));
    const evictions = [
      { log: 'gone', head: 'gone', reservesId: false },
      { log: 'taken', head: 'taken', reservesId: true },
      { log: 'moved', head: 'earlier', reservesId: true },
    ];
    expect(await namespace.evict(evictions, [])).toBe(2);
    const heads = async () =>
      Promise.all(evictions.map(async ({ log }) => (await namespace.read(log, 0)).head));
    expect(await heads()).toEqual(['', ARCHIVED_HEAD, 'moved']);
    await namespace.evict([{ log: 'taken', head: ARCHIVED_HEAD, reservesId: false }], []);
    expect(await heads()).toEqual(['', '', 'moved']);
  });

  it('meets every member that stays while a scan goes on', async () => {
    const members = times(1000, (n) => `m${n}`);
    await writer.apply(...members.map((member) => index(member, 1000)));
    const seen = new Set<string>();
    for (let cursor: string | undefined = '', step = 0; cursor !== undefined; step++) {
      const page = await namespace.scan({ of: 'index', index: 'open' }, cursor);
      for (const member of page.members) seen.add(member);
      cursor = page.next;
      await writer.apply(
        ...members.map((member) => (seen.has(member) ? unindex(member) : index(member, -step))),
      );
    }
    expect(seen.size).toBe(1000);
  });

  it('keeps the latest progress, and numbers it', async () => {
    for (const item of ['a', 'b', '3 c', '']) await namespace.addProgress('run', item, 3, '');
    expect(await namespace.readProgress('run', 0)).toEqual([
      { seq: 2, item: 'b' },
      { seq: 3, item: '3 c' },
      { seq: 4, item: '' },
    ]);
    expect(await namespace.readProgress('run', 3)).toEqual([{ seq: 4, item: '' }]);
    expect(await namespace.readProgress('run', 1e30)).toEqual([]);
  });

  it('tells listeners of each notice once, until they stop', async () => {
    const [early, late]: [string[], string[]] = [[], []];
    const onGap = () => late.push('gap');
    const stopEarly = await store().listen((name, notice) => early.push(`${name} ${notice}`), onGap);
    const stopLate = await store().listen((_, notice) => late.push(notice), onGap);
    const commit = writer.draft([created('one')], { notice: 'first\n😀' });
    await namespace.commit(commit);
    await namespace.commit(commit);
    await namespace.commit(writer.draft([], { notice: 'stale', policy: { log: 'policy', head: 'old' } }));
    await eventually(() => expect(early).toHaveLength(1));
    stopEarly();
    await namespace.addProgress('one', 'item', 5, 'second');
    await eventually(() => expect(late).toEqual(['first\n😀', 'second']));
    stopLate();
    expect(early).toEqual([`${writer.name} first\n😀`]);
  });

  it('lists namespaces, and tells the time', async () => {
    for (const name of ['b', 'a', 'b']) await store().addNamespace(name);
    expect(await store().namespaces()).toEqual(['a', 'b']);
    const [beforeMs, toldMs, afterMs] = [Date.now(), await store().time(), Date.now()];
    expect([afterMs, toldMs, beforeMs].sort()).toEqual([beforeMs, toldMs, afterMs]);
    expect(store().health()).toEqual({ ok: true });
  });

  it('keeps a member present until its time', async () => {
    await store().announce('group', 'two', 'old', T0, T0 + 20);
    await store().announce('group', 'two', 'new', T0, T0 + 20);
    await store().announce('group', 'one', '', T0, T0 + 10);
    expect([...(await store().present('group', T0 + 9))]).toEqual([
      ['one', ''],
      ['two', 'new'],
    ]);
    expect([...(await store().present('group', T0 + 10))]).toEqual([['two', 'new']]);
    await store().announce('group', 'two', '', T0 + 10, T0 + 10);
    expect((await store().present('group', T0 + 10)).size).toBe(0);
  });

  it('binds a key to its first holder, until that very holder is replaced', async () => {
    const bind = (holder: string, replacing?: string) => store().bind('a {key}', holder, 60_000, replacing);
    expect(await Promise.all([bind('one'), bind('two')])).toEqual(['one', 'one']);
    expect(await Promise.all([bind('two', 'one'), bind('three', 'one')])).toEqual(['two', 'two']);
    expect(await store().bind('another', 'three', 60_000)).toBe('three');
  });

  describe('parked messages', () => {
    afterEach(async () => {
      for (const { id } of await store().parked.list(100)) await store().parked.remove(id);
    });

    it('keeps the latest, with their bytes', async () => {
      const { parked } = store();
      const body = Buffer.from([0, 255, 0xc3, 13, 10]);
      const pushedOut = [];
      for (const id of ['1', '2', '3', '3', '4'])
        pushedOut.push(await parked.add({ id, about: `é${id}`, body }, 3));
      expect(pushedOut).toEqual([0, 0, 0, 0, 1]);
      expect(await parked.list(2)).toEqual([
        { id: '4', about: 'é4' },
        { id: '3', about: 'é3' },
      ]);
      expect(await parked.list(9, '3')).toEqual([{ id: '2', about: 'é2' }]);
      expect(await parked.get('2')).toEqual({ id: '2', about: 'é2', body });
      expect([await parked.remove('2'), await parked.remove('2'), await parked.get('2')]).toEqual([
        true,
        false,
        undefined,
      ]);
      expect(await parked.count()).toBe(2);
    });

    it('keeps 64 MiB at most', async () => {
      const body = Buffer.alloc(16 * MiB);
      const pushedOut = [];
      for (const id of ['1', '2', '3', '4', '4', '5'])
        pushedOut.push(await store().parked.add({ id, about: '', body }, 9));
      expect(pushedOut).toEqual([0, 0, 0, 0, 0, 1]);
    });
  });
});
