import { vi } from 'vitest';
import { DEFAULT_LIMITS, type Effect } from '#contracts';
import { EMPTY_POLICY, gateRules, runMachine } from '#engine';
import { agents, echo, fakeFleet } from './fleet.fixture.js';

type Fleet = Awaited<ReturnType<typeof fakeFleet>>;

/** Changes the store behind the coordinator's back. */
async function tamper(fleet: Fleet, log: string, effects: Effect[], entries?: string[]) {
  const store = fleet.memory.store.namespace('default');
  const [policy, { head }] = [await store.read('policy', 0), await store.read(log, 0)];
  const nowMs = fleet.clock.now();
  await store.commit({
    writer: 'test',
    id: JSON.stringify([log, effects]),
    nowMs,
    policy: { log: 'policy', head: policy.head },
    logs: [{ log, expectedHead: head, effects, append: entries && { entries, head: 'another' } }],
    gates: { a: { ...gateRules(EMPTY_POLICY, 'a', DEFAULT_LIMITS, nowMs), ceiling: 1 } },
    delivered: [],
    redeliverAtMs: nowMs,
  });
}

describe('the audit', () => {
  const GHOST = 'f'.repeat(24);

  it.each<[string, (run: string) => [string, Effect]]>([
    ['a slot of no run', () => [GHOST, { type: 'begin', agent: 'a', key: '3', fairnessKey: '' }]],
    ['a slot of no attempt', (run) => [run, { type: 'begin', agent: 'a', key: '99', fairnessKey: '' }]],
    ['a task that its gate has lost', (run) => [run, { type: 'release', agent: 'a', key: '3' }]],
    ['a lost timer', (run) => [run, { type: 'reset-timer' }]],
    ['a timer of no run', () => [GHOST, { type: 'wake', atMs: Date.UTC(2040, 0) }]],
    ['a run that the ceiling has lost', (run) => [run, { type: 'unindex', index: 'open', member: run }]],
    [
      'a place at the ceiling for no run',
      () => [GHOST, { type: 'index', index: 'open', member: GHOST, score: 1 }],
    ],
    [
      'an open run that is listed for pruning',
      (run) => [run, { type: 'index', index: 'closed', member: run, score: Date.UTC(2040, 0) }],
    ],
  ])('mends and counts %s', async (_what, damage) => {
    const fleet = await fakeFleet('kind: Agent\nname: a\nceiling: 1');
    const audit = () => fleet.done(fleet.memory.watchdog.pass('audit'));
    const id = await fleet.start({ agent: 'a' });
    expect(await audit()).toBe(0);
    const [log, effect] = damage(id);
    await tamper(fleet, log, [effect]);
    expect([await audit(), await audit()]).toEqual([1, 0]);
    await fleet.serve({ a: echo });
    expect((await fleet.finish(id)).state).toBe('completed');
    expect(await fleet.done(fleet.fleet.status())).toMatchObject({ openRuns: 0, slots: 0, timers: 0 });
  });
});

it('prunes closed runs after their retention, and never an open one', async () => {
  const fleet = await fakeFleet(`${agents('a', 'absent')}kind: Namespace\nname: default\nretention: 10s`);
  await fleet.serve({ a: echo });
  const [closed, open] = await fleet.startAll(2, (index) => ({ agent: ['a', 'absent'][index] }));
  await fleet.clock.advance(9000);
  expect((await fleet.get(closed!)).state).toBe('completed');
  await fleet.clock.advance(3000);
  await expect(fleet.get(closed!)).rejects.toMatchObject({ code: 'not-found' });
  expect((await fleet.done(fleet.runLists.list())).items).toMatchObject([{ id: open }]);
});

it('quarantines a run whose decision throws, frees its slot, and goes on with the others', async () => {
  const fleet = await fakeFleet('kind: Agent\nname: a\nceiling: 1');
  const [cursed, other] = await fleet.startAll(2, () => ({ agent: 'a' }));
  const decide = runMachine.decide.bind(runMachine);
  const spy = vi.spyOn(runMachine, 'decide').mockImplementation((log, command, context) => {
    if (log.id === cursed && command.type === 'reply') throw new Error('A bug.');
    return decide(log, command, context);
  });
  await fleet.serve({ a: echo });
  expect((await fleet.finish(other!)).state).toBe('completed');
  spy.mockRestore();
  expect((await fleet.get(cursed!)).error).toMatchObject({
    code: 'quarantined',
    message: expect.stringContaining('A bug.'),
  });
});

it('says that a damaged log is unreadable, and goes on with the others', async () => {
  const fleet = await fakeFleet(agents('a'));
  const [damaged, other] = await fleet.startAll(2, () => ({ agent: 'a' }));
  await tamper(fleet, damaged!, [], ['p"stray"']);
  await fleet.serve({ a: echo });
  expect((await fleet.finish(other!)).state).toBe('completed');
  await expect(fleet.get(damaged!)).rejects.toMatchObject({ code: 'unreadable' });
});

it('cancels by filter, after a dry run that changes nothing', async () => {
  const fleet = await fakeFleet(agents('a', 'b'));
  const old = await fleet.startAll(4, (index) => ({ agent: index < 3 ? 'a' : 'b' }));
  await fleet.clock.advance(60_000);
  await fleet.start({ agent: 'a' });
  const filter = { agent: 'a', olderThan: '30s', reason: 'Too old.' };
  for (const [dryRun, state] of [
    [true, 'submitted'],
    [false, 'canceled'],
  ] as const) {
    const { items } = await fleet.done(fleet.runLists.cancel({ ...filter, dryRun }));
    expect(items).toMatchObject(old.slice(0, 3).map((id) => ({ id, state })));
  }
  expect((await fleet.done(fleet.fleet.status())).openRuns).toBe(2);
});

it('pages through runs and events without a gap or a repeat', async () => {
  const fleet = await fakeFleet(agents('a', 'b'));
  await fleet.serve({ a: echo });
  const ids = await fleet.startAll(20, (index) => ({ agent: index % 2 === 0 ? 'a' : 'b' }));
  await fleet.finish(ids[18]!);
  async function all(
    page: (after?: string) => Promise<{ items: any[]; next: string | null }>,
    after?: string,
  ): Promise<any[]> {
    const { items, next } = await fleet.done(page(after));
    return next === null ? items : [...items, ...(await all(page, next))];
  }
  const runs = await all((after) => fleet.runLists.list({ agent: 'a', limit: 3, after }));
  expect(runs.map(({ id }) => id)).toEqual(ids.filter((_id, index) => index % 2 === 0).reverse());
  const events = await all((after) => fleet.traces.events(ids[0]!, { limit: 2, after }));
  expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6]);
  expect(JSON.stringify(events)).not.toContain('secret');
});
