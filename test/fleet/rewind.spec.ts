import { MusterClient } from 'muster-bus';
import { stopAll, User } from '../cli/cli.fixture.js';
import { metric } from '../support/api.js';
import { agents, type RealFleet, realFleet } from '../support/real-fleet.js';

let fleet: RealFleet;
let user: User;
beforeAll(async () => {
  [fleet, user] = await Promise.all([realFleet(), User.create()]);
}, 120_000);
afterAll(async () => {
  await stopAll();
  await fleet.stop();
});

async function spaceWith(definitions: string) {
  const space = await fleet.namespace(definitions);
  const { token } = fleet.processes;
  const env = { MUSTER_URL: space.url, MUSTER_TOKEN: token, MUSTER_NAMESPACE: space.name };
  const client = new MusterClient({ url: space.url, token, namespace: space.name });
  async function answer(run: string, output: unknown) {
    await space.finish(run);
    const [review] = (await client.reviews({ run })).items;
    await space.post(
      `/v1/reviews/${review!.id}/decision`,
      output === undefined ? { verdict: 'approve' } : { verdict: 'correct', output, reason: 'So.' },
    );
    return space.closed(run);
  }
  return {
    ...space,
    client,
    answer,
    muster: async (...args: string[]) => (await user.muster(args, { env })).stdout,
  };
}

test('a rewind to a question in a child run repeats nothing that came before it', async () => {
  const space = await spaceWith(`${agents('counter', 'teller')}{ kind: Agent, name: asker, roster: [counter] }
---
{ kind: Workflow, name: inner, steps: { ask: { agent: asker } }, output: "\${{ steps.ask.output }}" }
---
{ kind: Workflow, name: outer, steps: { sub: { workflow: inner }, tell: { agent: teller, input: "\${{ steps.sub.output }}" } } }`);
  const brief = {
    objective: 'Count.',
    outputFormat: 'None.',
    tools: [],
    sources: [],
    boundaries: [],
    callBudget: 0,
  };
  await space.serve({
    counter: (_input, task) => task.spend({ inputTokens: 7 }),
    teller: (input) => input,
    async asker(_input, task) {
      await task.delegate('bump', { agent: 'counter', ...brief });
      return (await task.ask('colour', 'Which?')).output;
    },
  });
  const { id } = await space.start({ workflow: 'outer' });
  await space.answer(id, 'red');
  const trace = await space.events(id);

  expect(await space.muster('rewind', id, 'sub/ask/@colour', '--dry-run')).toMatch(
    /3 steps would be done again[^]*1 result would be kept, which saves 7/,
  );
  const { status, body } = await space.post(`/v1/runs/${id}/rewind`, {
    step: 'sub/ask/@colour',
    reason: 'Wrong colour.',
  });
  expect([status, body.rewindOf]).toEqual([201, id]);
  expect((await space.answer(body.id, 'blue')).output.tell).toBe('blue');
  expect([space.callsTo('counter').length, await space.events(id)]).toEqual([1, trace]);
  expect(
    metric(await space.metrics(), 'muster_rewind_saved_tokens_total', { muster_namespace: space.name }),
  ).toBe(7);
  const corrected = ['tell', '--output', '"green"', '--reason', 'Wrong again.', '--wait'];
  expect(JSON.parse(await space.muster('rewind', body.id, ...corrected)).tell).toBe('green');
});

test('a rewind needs a reason, and consent to repeat a critical step; an open run is canceled for it', async () => {
  const space = await spaceWith(`${agents('quote', 'pay')}
kind: Workflow
name: transfer
sensitive: [input.iban]
steps:
  quote: { agent: quote }
  pay: { agent: pay, critical: true, input: { to: "\${{ input.iban }}", fee: "\${{ steps.quote.output }}" } }`);
  await space.serve({ quote: () => 0, pay: (input) => input });
  const { id } = await space.start({ workflow: 'transfer', input: { iban: 'DE0012345678' } });
  await space.finish(id);
  const { rewinds } = space.client;
  await expect(rewinds.start(id, { step: 'quote' })).rejects.toMatchObject({ code: 'reason-required' });
  const [second, repeat] = [
    await rewinds.start(id, { step: 'quote', output: 5, reason: 'The fee.' }, { idempotencyKey: 'k' }),
    await rewinds.start(id, { step: 'quote', output: 5, reason: 'The fee.' }, { idempotencyKey: 'k' }),
  ];
  expect([repeat.id, (await space.closed(id)).state]).toEqual([second.id, 'canceled']);
  expect(
    JSON.stringify([await space.answer(second.id, undefined), await space.events(second.id)]),
  ).not.toContain('DE00');
  expect([space.callsTo('quote').length, space.callsTo('pay').map(({ input }) => input)]).toEqual([
    1,
    [{ to: 'DE0012345678', fee: 5 }],
  ]);

  const again = { event: 3, reason: 'Once more.' };
  await expect(rewinds.start(second.id, { ...again, event: undefined, step: 'pay' })).rejects.toMatchObject({
    code: 'consent-required',
  });
  const twice = await Promise.allSettled(
    [1, 2].map(() => rewinds.start(second.id, { ...again, consent: true })),
  );
  expect(twice.map((one: any) => one.value?.rewindOf ?? one.reason.code).sort()).toEqual(
    [second.id, 'already-rewound'].sort(),
  );
  for (const refused of [() => rewinds.start(id, again), () => rewinds.preview(id, again)])
    await expect(refused()).rejects.toMatchObject({
      code: 'already-rewound',
      message: expect.stringContaining(second.id),
    });
});

test('a recall lists the runs that relied on a version, and rewinds each once', async () => {
  const space = await spaceWith(
    `${agents('plain', 'adviser')}{ kind: Workflow, name: w, steps: { one: { agent: plain }, two: { agent: adviser } } }`,
  );
  let tax = 'v1';
  await space.serve(
    { plain: () => 1, adviser: () => tax },
    { worldModels: { adviser: () => ({ sources: { tax } }) } },
  );
  const run = async () => space.closed((await space.start({ workflow: 'w' })).id);
  const [mended, bad] = [await run(), await run()];
  tax = 'v2';
  const byHand = await space.client.rewinds.start(mended.id, { step: 'two', reason: 'By hand.' });
  await space.closed(byHand.id);
  expect(await space.muster('snapshots', bad.id)).toContain('believed {"sources":{"tax":"v1"}}');

  const recall = ['recall', 'tax', 'v1', '--rewind', '--reason', 'A wrong rate.', '--json'];
  const { items } = JSON.parse(await space.muster(...recall));
  expect(items).toMatchObject([
    { id: bad.id, steps: ['two'] },
    { id: mended.id, rewoundAs: byHand.id },
  ]);
  expect((await space.closed(items[0].rewoundAs)).output).toEqual({ one: 1, two: 'v2' });
  const repeat = await space.client.rewinds.recall({
    source: 'tax',
    version: 'v1',
    rewind: true,
    reason: 'Again.',
  });
  expect([repeat.items, space.callsTo('plain').length, space.callsTo('adviser').length]).toEqual([
    items,
    2,
    4,
  ]);

  await space.muster('sources', 'publish', 'tax', 'v3');
  const [misspelt, drained] = await Promise.all([
    space.muster('recall', 'taxx', 'v1'),
    space.muster('agents', 'drain', 'adviser', 'unheard-of'),
  ]);
  expect(misspelt).toContain('No source "taxx" is published. Did you mean "tax"?');
  expect(drained).toContain('No instance has that build');
  expect((await space.events((await run()).id)).filter(({ type }) => type === 'drift-detected')).toHaveLength(
    1,
  );
});
