import { seededRandom } from '#clock';
import { DEFAULT_LIMITS, ERASED, MASK, silentLogger } from '#contracts';
import { Coordinator } from '../coordinator.js';
import { agents, echo, fakeFleet } from '../fleet.fixture.js';
import { LoadedLog } from '../logs/loaded-log.js';
import { Cipher } from './cipher.js';

const [OLD, NEW] = [Buffer.alloc(32, 1), Buffer.alloc(32, 2)];
const EMAIL = 'ada@example.org';
const DEFINITIONS = `${agents('a', 'slow')}
kind: Workflow
name: w
sensitive: [input.email]
subject: \${{ input.id }}
steps: { s: { agent: a } }
---
kind: Workflow
name: inner
steps: { s: { agent: slow } }
---
kind: Workflow
name: outer
sensitive: [input.email]
subject: \${{ input.id }}
steps: { c: { workflow: inner } }`;

async function fleetWith(keys: Buffer[], definitions = DEFINITIONS) {
  const fleet = await fakeFleet(definitions, {}, keys);
  const { store, broker } = fleet.memory;
  const space = store.namespace('default');
  let [running, seed] = [fleet.memory.coordinator, 1];
  /** It hears no notices until it is started. */
  const another = (encryptionKeys: Buffer[]) =>
    new Coordinator({
      store,
      bus: broker.connect(),
      clock: fleet.clock,
      random: seededRandom(++seed),
      logger: silentLogger,
      limits: DEFAULT_LIMITS,
      partitions: 1,
      encryptionKeys,
    });
  return {
    ...fleet,
    space,
    another,
    about: (id: string, workflow = 'w') => fleet.start({ workflow, input: { id, email: EMAIL } }),
    stored: async (log: string) => (await space.read(log, 0)).entries,
    park: (body: object | string) =>
      fleet.done(running.intake.replies.handle({ body: Buffer.from(JSON.stringify(body)), headers: {} })),
    async restart(encryptionKeys: Buffer[]) {
      await fleet.done(running.stop());
      running = another(encryptionKeys);
      running.start();
      await fleet.clock.advance(2000);
      return { ...running.in('default'), keys: running.keys, parked: running.parked };
    },
  };
}

it('opens what it sealed only in the same place, unchanged, and with the same key', () => {
  const cipher = new Cipher(OLD, seededRandom(1));
  const sealed = cipher.seal('é', 'here');
  expect(cipher.open(sealed, 'here').toString()).toBe('é');
  expect(cipher.seal('é', 'here')).not.toBe(sealed);
  for (const open of [
    () => cipher.open(sealed, 'there'),
    () => cipher.open(sealed.slice(0, -2), 'here'),
    () => cipher.open('', 'here'),
    () => new Cipher(NEW, seededRandom(1)).open(sealed, 'here'),
  ])
    expect(open).toThrow('does not open');
});

it('seals a private run, leaves a plain one as it is, and has the watchdog find nothing to mend', async () => {
  const fleet = await fleetWith([OLD]);
  const [hidden, plain] = [await fleet.about('c-1'), await fleet.start({ agent: 'a', input: EMAIL })];
  expect(await fleet.done(fleet.memory.watchdog.pass('audit'))).toBe(0);
  await fleet.serve({ a: echo });
  expect((await fleet.finish(hidden)).output).toEqual({ s: { id: 'c-1', email: MASK } });
  expect((await fleet.stored(hidden)).join()).not.toMatch(/ada@|"c-1"/);
  expect((await fleet.stored(plain)).join()).toContain(EMAIL);
  expect(await fleet.space.dataKey(plain)).toBeUndefined();
  expect(await fleet.done(fleet.memory.watchdog.pass('audit'))).toBe(0);
  expect(fleet.errors).toEqual([]);
});

it('records a reveal in the trace, with who and why, and makes none without a reason', async () => {
  const fleet = await fleetWith([OLD]);
  await fleet.serve({ a: echo });
  const id = await fleet.about('c-1');
  await fleet.finish(id);
  const reveal = (reason: string) => fleet.done(fleet.personalData.reveal(id, { reason }, 'token:ops'));
  await expect(reveal(' ')).rejects.toMatchObject({ code: 'reason-required' });
  const { run, events } = await reveal('A complaint.');
  expect([run.input, events.items[0]!.data.input]).toEqual(Array(2).fill({ id: 'c-1', email: EMAIL }));
  const { items } = await fleet.done(fleet.traces.events(id));
  expect(items.slice(-2)).toMatchObject([
    { type: 'run-closed' },
    { type: 'run-revealed', actor: 'token:ops', data: { reason: 'A complaint.' } },
  ]);
  expect(JSON.stringify([items, await fleet.get(id)])).not.toContain(EMAIL);
});

it('rotates without touching a log, after which the old key can be dropped', async () => {
  const fleet = await fleetWith([OLD]);
  const id = await fleet.about('c-1');
  await fleet.park({ type: 'result', output: EMAIL });
  const before = await fleet.stored(id);

  const both = await fleet.restart([NEW, OLD]);
  const counts = ({ items, unreadable }: any) => [...items.map(({ dataKeys }: any) => dataKeys), unreadable];
  expect(counts(await fleet.done(both.keys.status()))).toEqual([0, 2, 0]);
  expect(counts(await fleet.done(both.keys.rotate()))).toEqual([2, 0, 0]);
  expect(await fleet.stored(id)).toEqual(before);

  const after = await fleet.restart([NEW]);
  await fleet.serve({ a: echo });
  expect((await fleet.done(after.runs.wait(id, 60_000))).state).toBe('completed');
  expect(fleet.calls[0]!.input.email).toBe(EMAIL);
  const parked = (await fleet.done(after.parked.list())).items[0]!.id;
  expect((await fleet.done(after.parked.get(parked))).body).toBe(MASK);
  expect((await fleet.done(after.parked.get(parked, { reveal: true }))).body).toContain(EMAIL);
  expect(await fleet.done(after.personalData.erase('c-1'))).toMatchObject({ runs: 1 });
});

it.each([
  ['a wrong key', [NEW]],
  ['no key', []],
])('with %s, says so and does no harm, and the run ends once its key is back', async (_name, keys) => {
  const fleet = await fleetWith([OLD]);
  await fleet.serve({ slow: () => fleet.nap(3000).then(() => 'done'), a: echo });
  const id = await fleet.about('c-1', 'outer');
  await fleet.clock.advance(100);
  const before = await fleet.stored(id);

  const without = await fleet.restart(keys);
  await fleet.clock.advance(30_000);
  const refusal = { code: 'key-unavailable', message: expect.stringContaining('MUSTER_ENCRYPTION_KEYS') };
  await expect(fleet.done(without.runs.get(id))).rejects.toMatchObject(refusal);
  await expect(fleet.done(without.traces.events(id))).rejects.toMatchObject(refusal);
  await expect(fleet.done(without.personalData.erase('c-1'))).rejects.toMatchObject({
    message: refusal.message,
  });
  expect((await fleet.done(without.keys.status())).unreadable).toBe(2);
  const { run: plain } = await fleet.done(without.runs.start({ agent: 'a', input: 1 }));
  expect((await fleet.done(without.runs.wait(plain.id, 5000))).state).toBe('completed');
  expect(await fleet.stored(id)).toEqual(before);

  const back = await fleet.restart([OLD]);
  expect((await fleet.done(back.runs.wait(id, 60_000))).output).toEqual({ c: { s: 'done' } });
  expect(fleet.callsTo('slow')).toHaveLength(1);
  expect((await fleet.done(back.parked.list())).items).toEqual([]);
});

it('does not take a lost data key for an erasure', async () => {
  const fleet = await fleetWith([OLD]);
  const id = await fleet.about('c-1');
  const lossy = Object.assign(Object.create(fleet.space), { dataKey: async () => undefined });
  const keys = (fleet.memory.coordinator as any).commons.surroundings.keys;
  await expect(fleet.done(new LoadedLog(id, keys).catchUp(lossy))).rejects.toThrow('no erasure took it');
});

describe('erasure', () => {
  it("takes a subject's runs, open and closed, from every coordinator, and leaves their structure", async () => {
    const fleet = await fleetWith([OLD]);
    const progressing = (input: any, task: any) => {
      task.progress('Half-way.');
      return fleet.nap(500).then(() => input);
    };
    await fleet.serve({ a: progressing, slow: () => fleet.nap(600_000) });
    const [closed, open, other] = [
      await fleet.about('c-1'),
      await fleet.about('c-1', 'outer'),
      await fleet.about('c-2'),
    ];
    await fleet.finish(closed);
    await fleet.finish(other);
    const child = (await fleet.get(open)).steps.c!.run!;
    await fleet.park({ type: 'result', id: `default.${closed}.4`, token: 'wrong', output: EMAIL });
    const deaf = fleet.another([OLD]).in('default');
    await fleet.done(deaf.runs.get(closed));
    const { next } = await fleet.done(deaf.traces.events(closed, { limit: 1 }));
    const before = {
      events: await fleet.done(fleet.traces.events(closed)),
      entries: await fleet.stored(closed),
    };

    const erase = () => fleet.done(fleet.personalData.erase('c-1', 'admin'));
    expect(await erase()).toEqual({ runs: 3, canceled: expect.any(Number), parkedMessages: 1 });
    expect(await erase()).toEqual({ runs: 0, canceled: 0, parkedMessages: 0 });

    for (const { runs, personalData } of [deaf, fleet]) {
      expect(await fleet.done(runs.get(closed))).toMatchObject({
        state: 'completed',
        erasedAt: expect.any(String),
        input: ERASED,
        steps: { s: { state: 'completed', attempts: 1, output: ERASED } },
      });
      for (const id of [open, child])
        expect(await fleet.done(runs.get(id))).toMatchObject({
          error: { code: 'canceled', message: ERASED },
        });
      await expect(fleet.done(personalData.reveal(closed, { reason: 'Why.' }))).rejects.toThrow('is erased');
    }
    const rest = await fleet.done(deaf.traces.events(closed, { after: next! }));
    expect(JSON.stringify(rest)).not.toContain('c-1');
    const shape = ({ seq, type, node, hlc, data }: any) => [seq, type, node, hlc, data.hash];
    expect(rest.items.slice(0, -1).map(shape)).toEqual(before.events.items.slice(1).map(shape));
    expect(rest.items.at(-1)).toMatchObject({ type: 'run-erased', actor: 'admin' });
    expect((await fleet.stored(closed)).slice(0, -1)).toEqual(before.entries);
    const progress = async (id: string) =>
      (await fleet.done(deaf.traces.followProgress(id, 0, new AbortController().signal).next())).value[0]
        .data;
    expect([await progress(closed), await progress(other)]).toEqual([ERASED, 'Half-way.']);
    expect((await fleet.get(other)).input).toEqual({ id: 'c-2', email: MASK });

    await fleet.clock.advance(10_000);
    expect(await fleet.done(fleet.fleet.status())).toMatchObject({ openRuns: 0, slots: 0, outbox: 0 });
    expect(await fleet.done(fleet.memory.watchdog.pass('audit'))).toBe(0);
    expect(fleet.errors).toEqual([]);
  });

  it('has a coordinator that hears of it drop its copy at once', async () => {
    const fleet = await fleetWith([OLD]);
    const id = await fleet.about('c-1');
    await fleet.done(fleet.runs.cancel(id, 'Enough.'));
    const cached = () => (fleet.memory.coordinator as any).commons.cache.get('default', id);
    expect(cached().run.terms.input.text).toContain(EMAIL);
    await fleet.done(fleet.another([OLD]).in('default').personalData.erase('c-1'));
    await fleet.clock.advance(10);
    expect(cached()).toBeUndefined();
  });

  it('takes a child run that has yet to start', async () => {
    const fleet = await fleetWith([OLD]);
    await fleet.done(fleet.memory.coordinator.stop());
    const first = fleet.another([OLD]);
    (first as any).spaces.get('default').outbox.sendAll = () => undefined;
    const { run } = await fleet.done(
      first.in('default').runs.start({ workflow: 'outer', input: { id: 1, email: EMAIL } }),
    );
    expect(await fleet.stored(run.steps.c!.run!)).toEqual([]);
    expect(await fleet.done(first.in('default').personalData.erase('1'))).toMatchObject({
      runs: 2,
      canceled: 1,
    });
    const later = await fleet.restart([OLD]);
    await fleet.clock.advance(5000);
    expect(await fleet.done(later.runs.get(run.steps.c!.run!))).toMatchObject({
      state: 'canceled',
      input: ERASED,
    });
  });
});

it('only masks with no key, says so when the workflow is applied, and refuses to erase', async () => {
  const fleet = await fleetWith([]);
  await fleet.serve({ a: echo });
  expect(JSON.stringify(await fleet.apply(DEFINITIONS))).toMatch(/only masked/);
  const id = await fleet.about('c-1');
  expect((await fleet.finish(id)).output).toEqual({ s: { id: 'c-1', email: MASK } });
  expect((await fleet.stored(id)).join()).toContain(EMAIL);
  await expect(fleet.done(fleet.personalData.erase('c-1'))).rejects.toMatchObject({
    code: 'no-encryption-key',
  });
  expect(JSON.stringify(await (await fleetWith([OLD])).apply(DEFINITIONS))).not.toMatch(/only masked/);
});

it('seals a board from the time that a key is set, and through its snapshots', async () => {
  const fleet = await fleetWith([], 'kind: Agent\nname: a\nmailbox: true');
  await fleet.done(fleet.mail.send({ to: 'a', body: 'before' }));
  const keyed = await fleet.restart([OLD]);
  await fleet.done(keyed.mail.send({ to: 'a', body: 'after' }));
  expect((await fleet.stored('mailbox:a')).join()).not.toContain('"after"');
  const bodies = async () =>
    (await fleet.done(fleet.another([OLD]).in('default').mail.messages('a'))).items.map(({ body }) => body);
  expect(await bodies()).toEqual(['before', 'after']);

  for (let sent = 0; sent < 40; sent++) {
    await fleet.done(keyed.mail.send({ to: 'a', body: 'x'.repeat(60_000) }));
    await fleet.done(
      keyed.mail.markRead('a', (await fleet.done(keyed.mail.messages('a'))).items.at(-1)!.seq),
    );
  }
  await fleet.done(keyed.mail.send({ to: 'a', body: 'last' }));
  expect((await fleet.stored('mailbox:a')).join()).not.toMatch(/before|xxxxxxxx|"last"/);
  expect(await bodies()).toEqual(['last']);
});

it("masks a private run's answer for a plain run that awaits it", async () => {
  const fleet = await fleetWith(
    [OLD],
    `${DEFINITIONS}\n---\nkind: Agent\nname: a\nmailbox: true`.replace(agents('a'), ''),
  );
  await fleet.serve({
    slow: async (_input, task) => (await task.mail.request('ask', { to: 'a' })).output.body,
    a: (input, task) => task.mail.reply('tell', task.mail.unread[0], { body: input.email }),
  });
  const plain = await fleet.start({ agent: 'slow' });
  await fleet.clock.advance(100);
  await fleet.about('c-1');
  expect((await fleet.finish(plain)).output).toBe(MASK);
  expect((await fleet.stored(plain)).join()).not.toContain(EMAIL);
});
