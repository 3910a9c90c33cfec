import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { connect } from 'amqplib';
import { systemClock } from '#clock';
import { sample } from '../docs/samples.fixture.js';
import { eventually } from '../support/eventually.js';
import { agents, echo, type RealFleet, realFleet } from '../support/real-fleet.js';

let fleet: RealFleet;
let connection: Awaited<ReturnType<typeof connect>>;
beforeAll(async () => {
  fleet = await realFleet();
  connection = await connect(fleet.amqpUrl, { noDelay: true });
}, 120_000);
afterAll(async () => {
  await connection.close();
  await fleet.stop();
});

/** A consumer that the test drives by hand, with one task delivered to it. */
async function byHand(agent = 'kind: Agent\nname: raw') {
  const space = await fleet.namespace(agent);
  const channel = await connection.createConfirmChannel();
  const verdicts: any[] = [];
  await channel.consume(
    'amq.rabbitmq.reply-to',
    (message) => verdicts.push(...JSON.parse(message!.content.toString())),
    { noAck: true },
  );
  const take = () =>
    eventually(async () => {
      const delivery = await channel.get(`muster.${space.name}.agent.raw`, { noAck: true });
      if (!delivery) throw new Error('No task yet.');
      return delivery;
    });
  const run = await space.start({ agent: 'raw', input: { text: 'hi' } });
  const delivery = await take();
  const { id, token } = JSON.parse(delivery.content.toString());
  const publish = (body: string, options = {}, route = delivery.properties.replyTo) =>
    channel.publish('muster.replies', route, Buffer.from(body), options);
  async function ask(fields: object) {
    publish(JSON.stringify({ id, token, ...fields }), { replyTo: 'amq.rabbitmq.reply-to' });
    await eventually(() => expect(verdicts).toHaveLength(1));
    return verdicts.pop();
  }
  return { space, run, delivery, id, token, take, publish, ask };
}

it("completes a task with the consumer in the protocol's page, which uses nothing of Muster's", async () => {
  const code = sample('docs/protocol.md', 'VERDICTS');
  expect([...code.matchAll(/from '(.*)'/g)].map((match) => match[1])).toEqual(['node:crypto', 'amqplib']);
  const space = await fleet.namespace(agents('shout'), 'default');
  const env = { ...process.env, MUSTER_AMQP_URL: fleet.amqpUrl };
  const consumer = spawn(process.execPath, ['--input-type=module', '--eval', code], {
    env,
    stdio: 'inherit',
  });
  try {
    const { id } = await space.start({ agent: 'shout', input: { text: 'hello' } });
    expect(await space.finish(id)).toMatchObject({ state: 'completed', output: { text: 'HELLO' } });
    const [{ receipt, ...times }] = (await space.read(`/v1/runs/${id}/tasks`)).items[0].attempts;
    expect(receipt.received).toBe(receipt.sent);
    expect(Object.keys(times)).toEqual(
      expect.arrayContaining(['scheduledAt', 'ackedAt', 'dueAt', 'closedAt']),
    );
  } finally {
    consumer.kill();
  }
});

it('sends a task as the protocol says, and clears one nonce', async () => {
  const { space, run, delivery, id, ask } = await byHand();
  const hash = `sha256:${createHash('sha256').update(delivery.content).digest('hex')}`;
  expect(delivery.fields).toMatchObject({ exchange: 'muster.tasks', routingKey: `${space.name}.raw.any` });
  expect(delivery.properties.headers).toMatchObject({
    'muster-hash': hash,
    'muster-hlc': expect.any(String),
    traceparent: expect.stringMatching(/^00-[0-9a-f]{32}-[0-9a-f]{16}-01$/),
  });
  expect(await ask({ type: 'ack', nonce: 'one', hash })).toEqual({
    id,
    type: 'ack',
    nonce: 'one',
    verdict: 'go',
  });
  expect(await ask({ type: 'ack', nonce: 'two', hash })).toMatchObject({ nonce: 'two', verdict: 'stop' });
  await space.post(`/v1/runs/${run.id}/cancel`, { reason: 'Enough.' });
  expect(await ask({ type: 'heartbeat' })).toMatchObject({ type: 'heartbeat', verdict: 'stop' });
});

it('refuses or parks junk and forgeries, and the queue goes on', async () => {
  const { space, run, id, token, publish, ask } = await byHand();
  const forged = { type: 'result', id, token: '0'.repeat(32), output: 'forged' };
  const junk = [
    'not json',
    '42',
    '[{}]',
    JSON.stringify(forged),
    JSON.stringify([{ type: 'tick', namespace: space.name, log: run.id }]),
  ];
  for (const body of junk) publish(body);
  expect(await ask(forged)).toMatchObject({ verdict: 'refused', error: { code: 'unknown-attempt' } });
  expect(await ask({ type: 'reslut' })).toMatchObject({
    verdict: 'refused',
    error: { message: expect.stringContaining('"result"') },
  });
  publish(JSON.stringify({ type: 'result', id, token, output: 'misrouted' }), {}, 'nowhere');

  const parked = await eventually(async () => {
    const { items } = await space.read('/v1/parked');
    expect(items).toHaveLength(junk.length + 1);
    return items;
  });
  const misrouted = parked.find(({ error }: any) => error.code === 'undeliverable');
  const { body } = await space.read(`/v1/parked/${misrouted.id}`);
  expect([body.includes('misrouted'), body.includes(token)]).toEqual([true, false]);
  await space.post(`/v1/parked/${misrouted.id}/resend`);
  expect((await space.finish(run.id)).output).toBe('misrouted');
  for (const { id: parkedId } of parked) await space.delete(`/v1/parked/${parkedId}`);
  expect((await space.read('/v1/parked')).items).toEqual([]);
});

it('sends again a task that the broker lost before anyone acked it', async () => {
  const { delivery, take } = await byHand();
  expect((await take()).content).toEqual(delivery.content);
});

it('times an agent that never acks from its dispatch', async () => {
  const { space, run } = await byHand(
    'kind: Agent\nname: raw\nhandshake: false\ntimeout: 300ms\nretry: { attempts: 1 }',
  );
  expect((await space.finish(run.id)).error.code).toBe('timeout');
});

it("minds no agent's clock, keeps causes before effects, and reports the skew", async () => {
  const space = await fleet.namespace(`${agents('slow', 'fast')}kind: Workflow
name: relay
ttl: 10s
steps:
  one: { agent: fast }
  two: { agent: slow, needs: [one] }
  three: { agent: fast, needs: [two] }`);
  const offBy = (offsetMs: number) => ({ clock: { ...systemClock, now: () => Date.now() + offsetMs } });
  await Promise.all([
    space.serve({ slow: echo }, offBy(-120_000)),
    space.serve({ fast: echo }, offBy(120_000)),
  ]);
  const run = await space.finish((await space.start({ workflow: 'relay' })).id);
  const events = await space.events(run.id);
  const stamps = events.map(({ hlc }) => hlc);
  expect([run.state, stamps]).toEqual(['completed', stamps.toSorted()]);
  expect(Number(stamps.at(-1).slice(0, 13))).toBeLessThan(Date.now() + 60_000);
  expect(events.filter(({ type }) => type === 'clock-skew-detected').map(({ data }) => data.agent)).toEqual([
    'fast',
    'fast',
  ]);
  await eventually(async () => {
    const { items } = await space.read('/v1/agents');
    expect(items.map(({ instances }: any) => Math.round(instances[0].skewMs / 60_000))).toEqual([-2, 2]);
  });
});
