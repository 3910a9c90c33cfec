import { agents, fakeFleet } from './fleet.fixture.js';

const ANN = { principal: { name: 'ann', roles: [] } };
const DEFINITIONS = `${agents('adviser', 'clerk')}
kind: Workflow
name: quoted
steps:
  quote: { agent: adviser }
  other: { agent: clerk, needs: [quote] }
  shaped: { script: "\${{ steps.quote.output }}", needs: [other] }
  check: { review: { actual: "\${{ steps.shaped.output }}", expected: { fee: 12, payees: {} } } }
---
kind: Workflow
name: private
sensitive: [input.name, input.payees]
steps:
  check: { review: { actual: "\${{ input }}" } }
---
kind: Workflow
name: nested
steps:
  inner: { workflow: quoted }
`;

async function setUp(more = '') {
  const fleet = await fakeFleet(DEFINITIONS + more, {}, [Buffer.alloc(32, 1)]);
  const adviser = {
    name: 'adviser',
    concurrency: 1,
    tax: 'v1',
    worldModel: () => ({ sources: { tax: adviser.tax } }),
    onReload: () => void (adviser.tax = 'v2'),
    run: () => ({ fee: 0, payees: {} }),
  };
  fleet.memory.serve([adviser]);
  await fleet.serve({ clerk: () => ({ score: 0, pass: false }) });
  const settle = () => fleet.clock.advance(100);
  return {
    ...fleet,
    adviser,
    async begin(workflow: string, input?: object) {
      const id = await fleet.start({ workflow, input });
      await settle();
      return id;
    },
    async decide(run: string, decision: any) {
      const [review] = (await fleet.done(fleet.reviews.list({ run }))).items;
      await fleet.done(fleet.reviews.decide(review!.id, decision, 'ann'));
    },
    async register(filter = {}) {
      await settle();
      expect(fleet.errors).toEqual([]);
      return fleet.done(fleet.deviations.search(filter));
    },
  };
}

const BLAMED = { agent: 'adviser', worldModel: { sources: { tax: 'v1' } } };

it.each([
  [
    { verdict: 'correct', output: { fee: 12, payees: {} } },
    { state: 'corrected', owner: 'ann', correction: 'The fee.' },
  ],
  [{ verdict: 'reject' }, { state: 'open', reason: 'The fee.' }],
  [{ verdict: 'approve' }, { state: 'open', reason: 'The fee.' }],
])('traces the review %j back to the task that gave its value', async (decision, entry) => {
  const fleet = await setUp();
  const run = await fleet.begin('quoted');
  await fleet.decide(run, { ...decision, reason: 'The fee.' });
  expect(await fleet.register()).toMatchObject([
    { kind: 'review', run, step: 'check', fields: ['/fee'], ...BLAMED, ...entry },
  ]);
});

it('holds nothing of a plain approval', async () => {
  const fleet = await setUp();
  await fleet.decide(await fleet.begin('private', {}), { verdict: 'approve' });
  expect(await fleet.register()).toEqual([]);
});

it('keeps no sensitive value or key, from a correction or a resolution', async () => {
  const fleet = await setUp();
  const input = { name: 'Zebulon', payees: { 'z@example.org': 1 } };
  const reason = 'Zebulon is misspelt.';
  await fleet.decide(await fleet.begin('private', input), {
    verdict: 'correct',
    reason,
    output: { name: 'Zebulun', payees: {} },
  });
  await fleet.decide(await fleet.begin('private', input), { verdict: 'reject', reason });
  const [open] = await fleet.register({ state: 'open' });
  await fleet.done(fleet.deviations.resolve(open!.id, reason, 'ann'));
  const entries = await fleet.register({ state: 'corrected' });
  expect(entries.map(({ fields }) => fields)).toEqual([undefined, ['/name', '/payees']]);
  expect(JSON.stringify(entries)).not.toMatch(/zebul|example/i);
});

it('closes drift once the task is redone and the instances agree', async () => {
  const fleet = await setUp(
    '---\nkind: Workflow\nname: strict\nonDrift: reload\nsteps: { quote: { agent: adviser } }',
  );
  await fleet.done(fleet.worlds.publish('tax', 'v2'));
  await fleet.clock.advance(2000);
  const alerted = await fleet.begin('quoted');
  expect(await fleet.register({ state: 'open' })).toMatchObject([
    { kind: 'drift', run: alerted, source: 'tax', ...BLAMED },
    { kind: 'instance-drift', source: 'tax', ...BLAMED },
  ]);
  const run = await fleet.begin('strict');
  await fleet.finish(run);
  await fleet.clock.advance(7000);
  expect(await fleet.register()).toMatchObject([
    { run, state: 'corrected', ...BLAMED },
    { run: alerted, state: 'open' },
    { kind: 'instance-drift', state: 'corrected' },
  ]);
});

it("closes a takeover's changes with it, and seals only what came before a freeze", async () => {
  const fleet = await setUp(
    `---\n${agents('idle')}kind: Workflow\nname: stuck\nsteps: { quote: { agent: adviser }, pay: { agent: idle } }`,
  );
  await fleet.done(fleet.worlds.publish('tax', 'v2'));
  const run = await fleet.begin('stuck');
  const { freezes } = await fleet.done(fleet.freezes.freezeRun(run, { reason: 'Look.' }));
  await fleet.done(fleet.freezes.takeOver(run, { step: 'pay', action: 'reassign', agent: 'clerk' }, 'ann'));
  expect(await fleet.register({ kind: 'takeover' })).toMatchObject([
    { state: 'open', agent: 'idle', step: 'pay' },
  ]);
  await fleet.done(fleet.freezes.compare(run));
  await fleet.done(fleet.freezes.resumeRun(run, 'It was idle.', 'ann'));
  expect(await fleet.register({ kind: 'takeover' })).toMatchObject([
    { owner: 'ann', correction: 'It was idle.' },
  ]);
  const { deviations } = await fleet.done(fleet.evidence.get(String(freezes[0]!.id)));
  expect(deviations.filter((one) => one.run === run)).toMatchObject([{ kind: 'drift', state: 'open' }]);
});

it('notes a corrected rewind and a recall, which close what the old run had open', async () => {
  const fleet = await setUp();
  const run = await fleet.begin('nested');
  await fleet.decide(run, { verdict: 'reject', reason: 'No.' });
  await fleet.finish(run);
  const request = { step: 'inner/quote', output: { fee: 12, payees: {} }, reason: 'The fee.' };
  await fleet.done(fleet.rewinds.rewind(run, request, ANN));
  const closed = { state: 'corrected', owner: 'ann', correction: 'The fee.', ...BLAMED };
  expect(await fleet.register({ run, kind: 'review' })).toMatchObject([closed]);
  expect(await fleet.register({ run, kind: 'rewind' })).toMatchObject([
    { step: 'inner/quote', fields: ['/fee'], ...closed },
  ]);
  const other = await fleet.begin('nested');
  await fleet.done(
    fleet.rewinds.recall({ source: 'tax', version: 'v1', rewind: true, reason: 'Bad.' }, ANN.principal),
  );
  expect(await fleet.register({ kind: 'recall' })).toMatchObject([
    { run: other, source: 'tax', correction: 'Bad.', ...BLAMED },
  ]);
});

it('notes a breach and a failed verification once each, where they arose', async () => {
  const fleet = await setUp(`---
{ kind: Contract, name: totals, version: 1.0.0, input: {}, output: { required: [total] } }
---
{ kind: Agent, name: summer, serves: [totals@1] }
---
{ kind: Workflow, name: breaking, steps: { sum: { agent: summer } } }
---
{ kind: Workflow, name: checked, steps: { quote: { agent: adviser, verify: { verifiers: [clerk], objective: Right, artefact: Any, maxRounds: 2 } } } }`);
  await fleet.serve({ summer: () => ({}) });
  for (const workflow of ['checked', 'breaking']) await fleet.finish(await fleet.begin(workflow));
  expect(await fleet.register({ state: 'open' })).toMatchObject([
    { kind: 'contract-breach', agent: 'summer', step: 'sum' },
    { kind: 'verification-failed', step: 'quote', ...BLAMED },
  ]);
});

it('notes a watch that trips, for the later of its steps', async () => {
  const fleet = await setUp(`---
kind: Workflow
name: watched
steps: { draft: { agent: adviser }, revise: { agent: adviser, needs: [draft] } }
watches: { fee: { between: [draft, revise], field: fee, atLeast: 1 } }`);
  await fleet.begin('watched');
  const cause = 'The watch "fee" tripped: its field should have moved by at least 1.';
  expect(await fleet.register()).toMatchObject([
    { kind: 'watch', state: 'open', step: 'revise', cause, ...BLAMED },
  ]);
});
