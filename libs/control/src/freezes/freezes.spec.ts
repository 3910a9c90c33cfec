import { verifyEvidence } from '#contracts';
import { agents, echo, fakeFleet } from '../fleet.fixture.js';

const FLOWS = `${agents('a', 'b')}
kind: Workflow
name: pair
steps:
  one: { agent: a }
  two: { agent: b, input: "\${{ steps.one.output }}" }
---
kind: Workflow
name: outer
steps: { inner: { workflow: pair } }
---
kind: Workflow
name: rounds
steps:
  again:
    loop:
      steps: { count: { agent: a, input: "\${{ previous == null ? 0 : previous.count }}" } }
      until: \${{ steps.count.output == 5 }}
      max: 9
  last: { agent: b, needs: [again] }`;
const why = { reason: 'Look.' };

async function fleetOf(limits = {}, more = '') {
  const fleet = await fakeFleet(FLOWS + more, limits);
  const { done, freezes, clock } = fleet;
  return {
    ...fleet,
    serve: (handlers: Parameters<typeof fleet.serve>[0]) => fleet.serve(handlers),
    pass: (ms: number) => clock.advance(ms),
    standing: () => done(freezes.list()),
    asked: async () => (await done(fleet.reviews.list())).items,
    bundle: async (answer: Promise<{ freezes: { id: number }[] }>): Promise<any> =>
      done(fleet.evidence.get(String((await done(answer)).freezes.at(-1)!.id))),
  };
}

describe('a freeze', () => {
  it('reaches child runs, and a wait after the resume sees the run to its end', async () => {
    const { start, done, freezes, get, pass, serve, calls, finish, errors } = await fleetOf();
    const id = await start({ workflow: 'outer', input: 1 });
    await pass(10);
    const frozen = await done(freezes.freezeRun(id, why, 'ann'));
    expect(frozen).toMatchObject({ state: 'input-required', frozen: true, freezes: [{ by: 'ann' }] });
    expect((await get(frozen.steps.inner!.run!)).frozen).toBe(true);
    await serve({ a: echo, b: echo });
    await pass(2000);
    expect(calls).toEqual([]);
    expect(await done(freezes.resumeRun(id, 'Fine.'))).toMatchObject({ state: 'working', freezes: [] });
    expect([(await finish(id)).state, calls.length, errors]).toEqual(['completed', 2, []]);
  });

  it('says what still holds a run, and the patrol lets it go when that is lifted', async () => {
    const { start, done, freezes, get, pass, serve, runLists } = await fleetOf();
    const [id, other] = [await start({ workflow: 'pair' }), await start({ workflow: 'outer' })];
    await done(freezes.freezeRun(id, { ...why, ttl: '1s' }));
    await done(freezes.freezeNamespace(why));
    await serve({ a: echo, b: echo });
    expect(await done(freezes.resumeRun(id, 'Fine.'))).toMatchObject({
      frozen: true,
      freezes: [{ scope: 'namespace' }],
    });
    await pass(2000);
    const { items } = await done(runLists.stale());
    expect(items.map(({ waits }) => waits[0]?.reason)).toEqual(['freeze', 'freeze', 'freeze']);
    await done(freezes.resumeNamespace('Fine.'));
    await pass(300);
    expect([(await get(id)).state, (await get(other)).state]).toEqual(['completed', 'completed']);
  });

  it('is not left behind by a run that closes first, is gone, or expires', async () => {
    const { start, done, freezes, runs, standing, pass, memory, get } = await fleetOf();
    const [racing, expiring] = [await start({ agent: 'a' }), await start({ agent: 'a' })];
    const [refusal] = await done(
      Promise.all([
        freezes.freezeRun(racing, why).catch((error: unknown) => error),
        runs.get(racing).then(() => runs.cancel(racing, 'No.')),
      ]),
    );
    expect(refusal).toMatchObject({ code: 'run-closed' });
    const { loop } = (memory.coordinator as any).spaces.get('default');
    for (const target of [racing, 'f'.repeat(24)])
      await done(loop.execute('policy', { type: 'freeze', scope: 'run', target, ...why }, () => undefined));
    await done(freezes.freezeRun(expiring, { ...why, ttl: '1s' }));
    await pass(1200);
    expect([await standing(), (await get(expiring)).error?.code]).toEqual([[], 'ttl-expired']);
  });

  it('stands past its TTL, asks again after a rejection, and is resumed by an approval', async () => {
    const { start, done, freezes, asked, reviews, pass, serve, calls, get } = await fleetOf();
    await serve({ a: echo });
    await done(freezes.freezeNamespace({ ...why, ttl: '1s' }));
    const id = await start({ agent: 'a' });
    await pass(1200);
    const [first] = await asked();
    expect(first).toMatchObject({ reason: 'freeze-expired', actual: { scope: 'namespace', ...why } });
    expect(first!.message).toMatch(/^The freeze \d+ of the namespace is past its TTL/);
    await done(reviews.decide(first!.id, { verdict: 'reject', reason: 'Not yet.' }));
    await pass(500);
    expect([await asked(), calls]).toEqual([[], []]);
    await pass(700);
    await done(reviews.decide((await asked())[0]!.id, { verdict: 'approve' }));
    await pass(300);
    expect((await get(id)).state).toBe('completed');
  });

  it('withdraws its question when it is resumed by hand', async () => {
    const { done, freezes, asked, pass } = await fleetOf();
    await done(freezes.freezeAgent('a', { ...why, ttl: '1s' }));
    await pass(1200);
    expect(await asked()).toHaveLength(1);
    await done(freezes.resumeAgent('a', 'Fine.'));
    await pass(10);
    expect(await asked()).toEqual([]);
  });

  it("makes schedules skip, and holds a topic's runs", async () => {
    const { done, freezes, definitions, topics, pass, serve, calls } = await fleetOf(
      {},
      `\n---\nkind: Schedule\nname: s\ncron: "*/2 * * * * *"\nagent: a\noverlap: allow\n---\nkind: Subscription\nname: t\ntopic: news\nworkflow: pair`,
    );
    await done(freezes.freezeNamespace(why));
    await serve({ a: echo, b: echo });
    await done(topics.publish({ topic: 'news', body: 1 }, {}));
    await pass(4100);
    const [schedule] = await done(definitions.schedules());
    expect([schedule!.recent[0]!.skipped, schedule!.openRuns, calls]).toEqual([
      'The namespace was frozen.',
      [],
      [],
    ]);
    await done(freezes.resumeNamespace('Fine.'));
    await pass(200);
    expect(calls.map(({ agent }) => agent)).toEqual(['a', 'b']);
  });
});

describe('evidence', () => {
  it('holds the last three rounds, the states and the instances', async () => {
    const { start, freezes, bundle, pass, serve, done, evidence } = await fleetOf();
    await serve({ a: (count: number) => count + 1 });
    const id = await start({ workflow: 'rounds' });
    await pass(100);
    const sealed = await bundle(freezes.freezeRun(id, why));
    const [{ run, rounds }] = sealed.runs;
    expect(rounds.map(({ agent, input, output }: any) => [agent, input, output])).toEqual([
      ['a', 2, 3],
      ['a', 3, 4],
      ['a', 4, 5],
      ['b', null, undefined],
    ]);
    expect(run).toMatchObject({ state: 'working', steps: { last: { state: 'submitted' } } });
    expect(sealed).toMatchObject({ cuts: [], agents: [{ name: 'a', instances: [{}] }, { name: 'b' }] });
    expect(verifyEvidence(JSON.stringify(sealed), (await done(evidence.key())).publicKey)).toEqual(sealed);
  });

  it('shows the moment of the freeze, though it could only be sealed after the resume', async () => {
    const { start, freezes, pass, serve, done, evidence, finish, memory } = await fleetOf();
    const id = await start({ workflow: 'outer', input: 1 });
    await pass(10);
    const room = (memory.coordinator as any).spaces.get('default').outbox.evidence;
    room.seal = () => Promise.reject(new Error('The coordinator died.'));
    await done(freezes.freezeAgent('a', why));
    await start({ agent: 'a' });
    await done(freezes.resumeAgent('a', 'Fine.'));
    await serve({ a: echo, b: echo });
    await pass(300);
    expect([(await finish(id)).state, (await done(evidence.list())).items]).toEqual(['completed', []]);
    delete room.seal;
    await pass(4000);
    const [summary] = (await done(evidence.list())).items;
    expect(summary).toMatchObject({ sealedAt: expect.any(String), endedAt: expect.any(String) });
    expect((await done(evidence.get(String(summary!.id)))).runs).toMatchObject([
      { run: { parent: id, steps: { one: { state: 'submitted' }, two: { state: 'pending' } } } },
    ]);
  });

  it('is masked, as a takeover is, and keeps nothing that an erasure should take', async () => {
    const { start, freezes, bundle, pass, serve, done, traces } = await fleetOf(
      {},
      `
---
{ kind: Contract, name: note, version: 1.0.0, sensitive: [input.email, output.email] }
---
{ kind: Agent, name: c, serves: [note@1] }
---
{ kind: Workflow, name: marked, steps: { s: { agent: c }, t: { agent: c, needs: [s] } } }
---
{ kind: Workflow, name: about, subject: "\${{ input.id }}", steps: { s: { agent: b } } }`,
    );
    await serve({ c: () => new Promise(() => undefined) });
    const id = await start({ workflow: 'marked', input: { email: 'secret-1@example.org', town: 'Ulm' } });
    await start({ workflow: 'about', input: { id: 'secret-2', town: 'secret-3' } });
    await pass(100);
    const sealed = await bundle(freezes.freezeNamespace(why));
    await done(
      freezes.takeOver(id, { step: 's', action: 'edit', input: { email: 'secret-4', town: 'Bonn' } }),
    );
    await done(freezes.takeOver(id, { step: 't', action: 'supply', output: { email: 'secret-5' } }));
    const comparison = await done(freezes.compare(id));
    expect(comparison.changes[0]).toMatchObject({
      masked: true,
      differences: [{ path: '/town', expected: 'Bonn', actual: 'Ulm' }],
    });
    expect([sealed.runs.length, JSON.stringify(sealed).includes('Ulm')]).toEqual([2, true]);
    expect(JSON.stringify([sealed, comparison, await done(traces.events(id))])).not.toContain('secret-');
  });

  it('is bounded, and says where it is cut', async () => {
    const { startAll, freezes, bundle } = await fleetOf({ maxEvidenceBytes: 40_000 });
    await startAll(30, () => ({ agent: 'a', input: 'x'.repeat(70_000) }));
    const sealed = await bundle(freezes.freezeNamespace(why));
    expect(sealed.runs[0].run.input.$cut).toMatchObject({ bytes: 70_002 });
    expect(sealed.cuts.at(-1)).toContain('Further runs are left out');
    expect(JSON.stringify(sealed).length).toBeLessThan(40_000);
  });

  it('is kept while its freeze stands, and for the retention after that', async () => {
    const { freezes, bundle, pass, done, evidence, fleet } = await fleetOf({ retentionMs: 1000 });
    const { freeze } = await bundle(freezes.freezeAgent('a', why));
    await pass(2500);
    await done(freezes.resumeAgent('a', 'Fine.'));
    await pass(500);
    expect((await done(evidence.list())).items).toMatchObject([{ id: freeze.id }]);
    await pass(2000);
    expect([(await done(evidence.list())).items, (await done(fleet.status())).timers]).toEqual([[], 0]);
    await expect(done(evidence.get(String(freeze.id)))).rejects.toMatchObject({ code: 'not-found' });
  });
});

describe("a run's controls", () => {
  const MORE = `
---
kind: Workflow
name: mixed
sensitive: [input.secret]
steps:
  one: { agent: a, input: "\${{ input }}" }
  go: { wait: { signal: go } }
  pay: { agent: b, critical: true }
  check: { needs: [one], review: { actual: 1 } }
  last: { agent: b, needs: [one] }`;

  it('offer for each step just the changes that a takeover accepts, and mask its input', async () => {
    const { start, done, freezes, reviews, pass } = await fleetOf({}, MORE);
    const id = await start({ workflow: 'mixed', input: { secret: 'a secret', plain: 1 } });
    await pass(10);
    await done(reviews.decide((await done(reviews.list())).items[0]!.id, { verdict: 'approve' }));
    await done(freezes.freezeRun(id, why));
    expect(await done(freezes.controls(id, 'one'))).toMatchObject({
      signals: [{ step: 'go', name: 'go' }],
      step: { agents: ['b'], opened: true, input: { secret: '[sensitive]', plain: 1 } },
    });
    for (const step of ['one', 'go', 'pay', 'check', 'last', 'last/0']) {
      const {
        actions,
        agents: [agent = 'b'],
      } = (await done(freezes.controls(id, step))).step!;
      const accepted = [];
      for (const action of ['edit', 'reassign', 'retry', 'supply', 'skip'] as const) {
        const change = freezes.takeOver(id, { step, action, agent });
        if (await done(change.catch(() => undefined))) accepted.push(action);
      }
      expect([step, actions.toSorted()]).toEqual([step, accepted.toSorted()]);
    }
  });

  it("tell a misspelt step from one that has yet to open, and a run's id from a review's or a freeze's", async () => {
    const { start, done, freezes, reviews, evidence } = await fleetOf({}, MORE);
    const id = await start({ workflow: 'mixed', input: { secret: 'a secret', plain: 1 } });
    expect((await done(freezes.controls(id, 'last'))).step).toMatchObject({ opened: false });
    await expect(done(freezes.controls(id, 'lasst'))).rejects.toThrow(
      'no step "lasst". Did you mean "last"?',
    );
    await expect(done(reviews.get(id))).rejects.toThrow("That is a run's id");
    await expect(done(evidence.get(id))).rejects.toThrow('named by its number');
  });

  it('never show what a verifier was given', async () => {
    const verify = 'verify: { objective: x, artefact: y, verifiers: [b] }';
    const flow = `\n---\nkind: Workflow\nname: checked\nsteps: { s: { agent: a, ${verify} } }`;
    const { start, done, freezes, runs, serve, pass } = await fleetOf({}, flow);
    await serve({ a: echo });
    const id = await start({ workflow: 'checked' });
    await pass(2000);
    const verifying = (await done(runs.tasks(id))).find(({ agent }) => agent === 'b')!;
    for (const step of ['s', verifying.path]) {
      const { actions, input } = (await done(freezes.controls(id, step))).step!;
      expect([actions.includes('retry'), input]).toEqual([true, undefined]);
    }
  });

  it('show a takeover without comparing it, and keep the way to the evidence after a rewind', async () => {
    const { start, done, freezes, rewinds, pass } = await fleetOf();
    const id = await start({ agent: 'a' });
    await pass(10);
    const [freeze] = (await done(freezes.freezeRun(id, why))).freezes;
    await done(freezes.takeOver(id, { step: 'a', action: 'supply', output: 7 }));
    await done(freezes.controls(id));
    expect(await done(freezes.controls(id, 'a'))).toMatchObject({
      freezes: [freeze],
      takeover: { changes: [{ step: 'a', action: 'supply' }], compared: false },
      step: { output: 7 },
    });
    await done(freezes.compare(id));
    await done(freezes.closeTakeover(id, 'Done.'));
    expect(await done(rewinds.rewoundAs(id))).toBeUndefined();
    const principal = { name: 'ann', roles: ['operator' as const] };
    const next = await done(rewinds.rewind(id, { step: 'a', ...why }, { principal }));
    expect(await done(rewinds.rewoundAs(id))).toBe(next.id);
    expect(await done(freezes.controls(id))).toEqual({ freezes: [], signals: [], lastFreeze: freeze!.id });
    expect((await done(freezes.controls(next.id))).rewindOf).toEqual({ run: id, step: 'a' });
  });
});
