import { agents, broken, echo, fakeFleet } from './fleet.fixture.js';

const frail = (name: string) =>
  `kind: Agent\nname: ${name}\nceiling: 1\nretry: { attempts: 1 }\nbreaker: { failures: 2, cooldown: 10s }\n---\n`;

describe('a breaker', () => {
  it('opens, lets one probe through in each cooldown, spends no attempts meanwhile, and closes by itself', async () => {
    const fleet = await fakeFleet(frail('a'));
    let isWell = false;
    await fleet.serve({ a: () => isWell || broken() });
    const ids = await fleet.startAll(20, () => ({ agent: 'a' }));
    await fleet.clock.advance(35_000);
    expect(fleet.calls.length).toBeLessThanOrEqual(2 + 3 + 3);
    expect((await fleet.get(ids.at(-1)!)).steps.a).toMatchObject({ state: 'submitted', attempts: 0 });
    isWell = true;
    expect((await fleet.finish(ids.at(-1)!)).steps.a).toMatchObject({ state: 'completed', attempts: 1 });
    expect((await fleet.done(fleet.fleet.agent('a'))).breaker).toBe('closed');
  });

  it('opens when more than half of a window fails', async () => {
    const fleet = await fakeFleet('kind: Agent\nname: a\nceiling: 1\nretry: { attempts: 1 }');
    await fleet.serve({ a: (input) => (input % 3 === 0 ? input : broken()) });
    await fleet.startAll(60, (input) => ({ agent: 'a', input }));
    await fleet.clock.advance(1000);
    expect(fleet.calls.length).toBeGreaterThanOrEqual(39);
    expect(fleet.calls.length).toBeLessThanOrEqual(40);
  });

  it('sends waiting tasks and new ones to their fallback', async () => {
    const fleet = await fakeFleet(
      `${frail('a')}${agents('b')}kind: Workflow\nname: w\nsteps: { one: { agent: a, fallback: { agent: b } } }`,
    );
    await fleet.serve({ a: broken, b: () => 'spare' });
    const ids = await fleet.startAll(20, () => ({ workflow: 'w' }));
    await fleet.clock.advance(1000);
    ids.push(await fleet.start({ workflow: 'w' }));
    await fleet.clock.advance(0);
    for (const id of ids) expect((await fleet.get(id)).output).toEqual({ one: 'spare' });
    expect(fleet.callsTo('a').length).toBeLessThanOrEqual(3);
  });

  it('takes the loss of one instance as one failure', async () => {
    const fleet = await fakeFleet(agents('a'));
    const bus = fleet.memory.broker.connect();
    bus.consume('muster.default.agent.a', 10, (delivery) => {
      const { id, token } = JSON.parse(delivery.body.toString());
      const ack = { type: 'ack', id, token, nonce: 'n', hash: delivery.headers['muster-hash'] };
      void bus.publishReplies(delivery.replyTo!, { body: Buffer.from(JSON.stringify(ack)), headers: {} });
    });
    const [id] = await fleet.startAll(10, () => ({ agent: 'a' }));
    await fleet.clock.advance(17_000);
    expect((await fleet.done(fleet.runs.tasks(id!)))[0]?.attempts[0]?.error?.code).toBe('lease-lapsed');
    expect((await fleet.done(fleet.fleet.agent('a'))).breaker).toBe('closed');
  });
});

describe('a boundary', () => {
  async function tripped(policy: string) {
    const fleet = await fakeFleet(
      `${frail('a')}${frail('b')}${agents('inside', 'outside')}kind: Boundary\nname: core\nagents: [a, b, inside]\npolicy: ${policy}`,
    );
    const health = { isWell: false };
    const handler = () => health.isWell || broken();
    await fleet.serve({ a: handler, b: handler, inside: echo, outside: echo });
    await fleet.startAll(20, (index) => ({ agent: index < 10 ? 'a' : 'b' }));
    await fleet.clock.advance(1000);
    const [inside, outside] = [
      await fleet.start({ agent: 'inside' }),
      await fleet.start({ agent: 'outside' }),
    ];
    await fleet.clock.advance(1000);
    expect((await fleet.get(outside)).state).toBe('completed');
    return {
      fleet,
      health,
      inside,
      state: async () => (await fleet.done(fleet.fleet.boundaries()))[0]?.state,
    };
  }

  it('holds its healthy agents too, until the others recover', async () => {
    const { fleet, health, inside, state } = await tripped('hold');
    await fleet.clock.advance(25_000);
    expect([await state(), fleet.callsTo('inside')]).toEqual(['holding', []]);
    health.isWell = true;
    expect([(await fleet.finish(inside)).state, await state()]).toEqual(['completed', 'clear']);
  });

  it('sheds what waits and what comes, and lets go when no probe renews the trips', async () => {
    const { fleet, inside, state } = await tripped('shed');
    expect((await fleet.get(inside)).error?.code).toBe('boundary-tripped');
    expect((await fleet.done(fleet.fleet.status())).openRuns).toBe(0);
    await fleet.clock.advance(20_000);
    expect(await state()).toBe('clear');
  });

  it.each([
    ['approve', 'completed'],
    ['reject', 'failed'],
  ] as const)(
    'asks a person once, holds until they %s, and then the work is %s',
    async (verdict, outcome) => {
      const { fleet, health, inside } = await tripped('escalate');
      const calls = fleet.calls.length;
      health.isWell = true;
      await fleet.clock.advance(60_000);
      const { items } = await fleet.done(fleet.reviews.list());
      expect(items).toMatchObject([
        {
          reason: 'boundary-tripped',
          message: expect.stringMatching(/^The boundary core .*: a, b\.$/),
          actual: { boundary: 'core', tripped: ['a', 'b'] },
        },
      ]);
      expect(fleet.calls).toHaveLength(calls);
      await fleet.done(fleet.reviews.decide(items[0]!.id, { verdict, reason: 'I looked.' }));
      expect((await fleet.finish(inside)).state).toBe(outcome);
    },
  );
});

describe('incidents', () => {
  const PIPELINE = `${frail('a')}${frail('b')}${frail('alone')}${agents('c')}
kind: Boundary
name: core
agents: [a, b]
---
kind: Workflow
name: w
steps:
  first: { agent: a }
  second: { agent: b, needs: [first] }
  third: { agent: c, needs: [second] }`;

  it('make a cascade one incident with its first cause, and close when it is quiet', async () => {
    const fleet = await fakeFleet(PIPELINE);
    await fleet.serve({ a: broken, b: broken, alone: broken, c: echo });
    const [first] = await fleet.startAll(2, () => ({ workflow: 'w' }));
    await fleet.clock.advance(100);
    await fleet.startAll(4, (index) => ({ agent: index < 2 ? 'b' : 'alone' }));
    await fleet.clock.advance(100);

    const { items } = await fleet.done(fleet.traces.events(first!));
    expect(items.find(({ type }) => type === 'failure-recorded')?.data).toMatchObject({
      agent: 'a',
      errorType: 'agent-error',
      affectedAgents: ['b', 'c'],
      fallbackTriggered: null,
      boundary: 'core',
      boundaryBreach: true,
    });
    expect(await fleet.done(fleet.fleet.incidents())).toMatchObject([
      { state: 'open', agents: ['alone'], boundaryBreach: false },
      {
        state: 'open',
        firstCause: { agent: 'a', code: 'agent-error', run: first },
        agents: ['a', 'b'],
        boundaryBreach: true,
      },
    ]);
    await fleet.clock.advance(31_000);
    expect((await fleet.done(fleet.fleet.incidents())).map(({ state }) => state)).toEqual([
      'closed',
      'closed',
    ]);
  });
});
