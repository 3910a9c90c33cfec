import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'amqplib';
import { eventually } from '../support/eventually.js';
import { agents, echo, type RealFleet, realFleet, times } from '../support/real-fleet.js';
import { freshFolder } from '../support/services.js';

let fleet: RealFleet;
beforeAll(async () => (fleet = await realFleet({ env: { MUSTER_LEASE: '2s' } })), 120_000);
afterAll(() => fleet.stop());

const BRIEF = {
  objective: 'Do it.',
  outputFormat: 'Any.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 5,
};
const leader = (name: string, ...roster: string[]) =>
  `kind: Agent\nname: ${name}\nceiling: 1\nroster: [${roster.join(', ')}]\n---\n`;

it('holds no slot for a suspended parent, which can so delegate to itself with only one', async () => {
  const space = await fleet.namespace(leader('sum', 'sum'));
  const sum = async (input: number[] | number, task: any) => {
    if (typeof input === 'number')
      return input > 0 ? input : Promise.reject(Object.assign(new Error('No.'), { retryable: false }));
    const answers = await Promise.all(
      input.map((n) => task.delegate(`n${n}`, { ...BRIEF, agent: 'sum', input: n })),
    );
    return answers.map(({ state, output, error }: any) => output ?? `${state}: ${error.message}`);
  };
  await space.serve({ sum }, { concurrency: 1 });
  const runs = await times(3, () => space.start({ agent: 'sum', input: [1, 0, 2] }));
  for (const { id } of runs) expect((await space.finish(id)).output).toEqual([1, 'failed: No.', 2]);
  expect(space.callsTo('sum').find(({ input }) => input === 1)!.task.brief).toEqual(BRIEF);
  await space.emptied();
});

it('refuses only the request at fault, and carries out the others', async () => {
  const space = await fleet.namespace(leader('lead', 'reviewer') + agents('reviewer'));
  const ask = (task: any, agent: string) =>
    task.delegate(agent, { ...BRIEF, agent, input: 7 }).catch((error: unknown) => String(error));
  await space.serve({
    reviewer: echo,
    lead: (_, task) => Promise.all([ask(task, 'reviewer'), ask(task, 'reviwer')]),
  });
  const { id } = await space.start({ agent: 'lead' });
  expect((await space.finish(id)).output).toEqual([
    { state: 'completed', output: 7 },
    expect.stringContaining('Did you mean "reviewer"?'),
  ]);
});

it.each(['returns', 'throws'])(
  'starts nothing for a canceled task that delegates and then %s',
  async (ending) => {
    const space = await fleet.namespace(leader('late', 'child') + agents('child'));
    let release!: () => void;
    const released = new Promise<void>((resolve) => (release = resolve));
    let refusal: unknown;
    await space.serve({
      child: echo,
      async late(_, task) {
        await released;
        refusal = await task.delegate('k', { ...BRIEF, agent: 'child' }).catch((error: unknown) => error);
        if (ending === 'throws') throw new Error('It broke.');
      },
    });
    const { id } = await space.start({ agent: 'late' });
    await eventually(() => expect(space.callsTo('late')).toHaveLength(1));
    await space.post(`/v1/runs/${id}/cancel`, { reason: 'No longer needed.' });
    const events = await space.events(id);
    release();
    await eventually(() => expect(refusal).toMatchObject({ code: 'canceled' }));
    await space.emptied();
    expect(await space.finish(id)).toMatchObject({ state: 'canceled' });
    expect(await space.events(id)).toEqual(events);
    expect([space.callsTo('late').length, space.callsTo('child').length]).toEqual([1, 0]);
  },
);

it("aborts an interrupted task's signal with the reason, and calls it again with the instructions", async () => {
  const space = await fleet.namespace(agents('writer'));
  await space.serve({
    writer: (_, { instructions, signal }) => (instructions.length > 0 ? instructions : once(signal, 'abort')),
  });
  const { id } = await space.start({ agent: 'writer' });
  const { signal } = await eventually(() => space.callsTo('writer')[0]!.task);
  await space.post(`/v1/runs/${id}/interrupt`, { reason: 'Wrong branch.', instructions: 'Use main.' });
  expect(await space.finish(id)).toMatchObject({ state: 'completed', output: ['Use main.'] });
  await eventually(() =>
    expect(signal.reason).toMatchObject({ code: 'interrupted', message: 'Wrong branch.' }),
  );
});

it('waits for the reply to its mail, and for a grant that a person must give', async () => {
  const space =
    await fleet.namespace(`kind: Agent\nname: buyer\nmailbox: true\n---\nkind: Agent\nname: seller\nmailbox: true
---
kind: Workflow
name: purchase
grants: [browse]
steps: { buy: { agent: buyer } }`);
  await space.serve({
    async buyer(_, task) {
      const { output } = await task.mail.request('quote', { to: 'seller', body: 'How much?' });
      const { state } = await task.authorize('may-pay', 'pay');
      return { price: output.body, state, grants: task.authority.grants };
    },
    seller: (_, { mail }) =>
      Promise.all(mail.unread.map((one: any) => mail.reply(one.id, one, { act: 'done', body: 12 }))),
  });
  const { id } = await space.start({ workflow: 'purchase' });
  await eventually(async () =>
    expect((await space.finish((await space.start({ agent: 'seller' })).id)).output).toHaveLength(1),
  );
  const review = await eventually(async () => (await space.read('/v1/reviews')).items[0].id);
  await space.post(`/v1/reviews/${review}/decision`, { verdict: 'approve', reason: 'A fair price.' });
  expect((await space.closed(id)).output.buy).toEqual({
    price: 12,
    state: 'completed',
    grants: ['browse', 'pay'],
  });
});

it('lets a plain consumer suspend and hand off, and tells it what it got wrong', async () => {
  const space = await fleet.namespace(
    `${leader('raw', 'child')}${agents('child', 'billing')}kind: Workflow
name: desk
steps: { help: { crew: { members: [raw, billing] } } }`,
  );
  await space.serve({ child: echo, billing: (input, { crew }) => ({ input, path: crew.path }) });
  const connection = await connect(fleet.amqpUrl, { noDelay: true });
  const channel = await connection.createChannel();
  const replyTo = 'amq.rabbitmq.reply-to';
  const verdicts: any[] = [];
  await channel.consume(replyTo, (heard) => verdicts.push(...JSON.parse(String(heard!.content))), {
    noAck: true,
  });
  async function take() {
    const { content, properties } = await eventually(async () => {
      const delivery = await channel.get(`muster.${space.name}.agent.raw`, { noAck: true });
      if (!delivery) throw new Error('No task yet.');
      return delivery;
    });
    const task = JSON.parse(String(content));
    async function reply(fields: object) {
      const body = Buffer.from(JSON.stringify({ id: task.id, token: task.token, ...fields }));
      channel.publish('muster.replies', properties.replyTo, body, { replyTo });
      await eventually(() => expect(verdicts).toHaveLength(1));
      return verdicts.pop();
    }
    const hash = `sha256:${createHash('sha256').update(content).digest('hex')}`;
    expect(await reply({ type: 'ack', nonce: 'n', hash })).toMatchObject({ verdict: 'go' });
    return { task, reply };
  }

  try {
    const { id } = await space.start({ workflow: 'desk' });
    const first = await take();
    const requests = { price: { type: 'delegate', ...BRIEF, agent: 'child', input: 12 } };
    expect(
      await first.reply({ type: 'suspend', requests: { ...requests, nap: { type: 'wait' } } }),
    ).toMatchObject({
      verdict: 'refused',
      key: 'nap',
    });
    for (let sends = 0; sends < 2; sends++) {
      expect(await first.reply({ type: 'suspend', requests })).toMatchObject({ verdict: 'accepted' });
    }

    const { task, reply } = await take();
    expect(task).toMatchObject({ attempt: 1, answers: { price: { state: 'completed', output: 12 } } });
    expect((await reply({ type: 'handoff', to: 'biling' })).error.message).toContain('"billing"');
    expect(await reply({ type: 'handoff', to: 'billing', input: 12 })).toMatchObject({ verdict: 'accepted' });
    expect((await space.finish(id)).output.help).toEqual({ input: 12, path: ['raw'] });
  } finally {
    await connection.close();
  }
});

it('does each subtask once and keeps each answer, though the gateway and the coordinator are killed', async () => {
  // A nested task counts, and then a person is asked.
  const nested = await fleet.namespace(`${leader('outer', 'counter')}${agents('counter')}kind: Workflow
name: inner
steps: { work: { agent: outer } }
---
kind: Workflow
name: top
steps: { nest: { workflow: inner } }`);
  let counter = 0;
  await nested.serve({
    counter: () => ++counter,
    outer: async (_, task) => [
      (await task.delegate('bump', { ...BRIEF, agent: 'counter' })).output,
      (await task.ask('check', 'Go on?')).output,
    ],
  });
  const asking = await nested.start({ workflow: 'top' });
  const review = await eventually(async () => (await nested.read('/v1/reviews')).items[0].id);

  const space = await fleet.namespace(
    `kind: Agent\nname: fickle\nroster: [part]\n---\n${agents('part')}`,
    'default',
  );
  const folder = await freshFolder();
  writeFileSync(join(folder, 'notes'), '');
  const noted = (what: string) =>
    readFileSync(join(folder, 'notes'), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((entry) => entry.what === what);
  const gateway = await fleet.processes.gateway('test/fleet/team', { NOTES_FOLDER: folder });
  const runs = await times(10, () => space.start({ agent: 'fickle' }));
  await eventually(() => expect(noted('part')).toHaveLength(4));

  await Promise.all([gateway.kill(), fleet.coordinators[0]!.kill()]);
  writeFileSync(join(folder, 'released'), '');
  await Promise.all([gateway.restart(), fleet.coordinators[0]!.restart()]);

  for (const { id } of runs) {
    const { state, output } = await space.finish(id, '90s');
    const ofRun = (what: string) => noted(what).filter(({ run }) => run === id);
    expect(state).toBe('completed');
    expect(new Set(ofRun('planned').map(({ plan }) => plan))).toEqual(new Set([output.plan]));
    expect(output.parts.map(({ key }: any) => key).sort()).toEqual(['last', 'left', 'right']);
    // An attempt that was killed ran again, but with the input that was first asked for.
    expect(new Set(ofRun('part').map(({ dice }) => dice))).toEqual(
      new Set(output.parts.map(({ dice }: any) => dice)),
    );
  }
  expect(noted('part')).toHaveLength(3 * runs.length + 4);
  await space.emptied();

  await nested.post(`/v1/reviews/${review}/decision`, {
    verdict: 'correct',
    output: 'yes',
    reason: 'Checked.',
  });
  expect((await nested.closed(asking.id)).output).toEqual({ nest: { work: [1, 'yes'] } });
  expect(counter).toBe(1);
}, 180_000);
