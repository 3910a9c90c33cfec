import { vi } from 'vitest';
import { agentQueue, type Delivery } from '#bus';
import { seededRandom } from '#clock';
import { brokerUserOf, DEFAULT_LIMITS, HELLO_ROUTE, silentLogger } from '#contracts';
import { Worker } from '#worker';
import { echo, fakeFleet } from './fleet.fixture.js';

const DEFINITIONS = `
- { kind: Agent, name: teller, identity: true }
- { kind: Agent, name: auditor, identity: audit-host }
- { kind: Agent, name: anyone }
`;
const TELLER = brokerUserOf('default', 'teller');

let fleet: Awaited<ReturnType<typeof fakeFleet>>;
beforeEach(async () => (fleet = await fakeFleet(DEFINITIONS)));

/** Sends one reply as that user, and gives the verdict. */
function say(user: string, route: string, reply: object): Promise<any> {
  const bus = fleet.memory.broker.connect(user);
  const answer = new Promise((resolve) => bus.onVerdicts(({ body }) => resolve(JSON.parse(`${body}`)[0])));
  void bus.publishReplies(route, { body: Buffer.from(JSON.stringify(reply)), headers: {} });
  return fleet.done(answer);
}

async function resultFor(agent: string) {
  const run = await fleet.start({ agent });
  const { body, replyTo } = await fleet.done(
    new Promise<Delivery>((resolve) =>
      fleet.memory.broker.connect().consume(agentQueue('default', agent), 1, resolve),
    ),
  );
  const { id, token } = JSON.parse(`${body}`);
  return { run, route: replyTo!, reply: { type: 'result', id, token, output: 'done' } };
}

const CASES = [
  ['teller', TELLER, 'accepted'],
  ['teller', 'muster', 'accepted'],
  ['teller', 'stranger', 'refused'],
  ['teller', brokerUserOf('other', 'teller'), 'refused'],
  ['auditor', 'audit-host', 'accepted'],
  ['auditor', brokerUserOf('default', 'auditor'), 'refused'],
  ['anyone', 'stranger', 'accepted'],
  ['anyone', TELLER, 'refused'],
];

it.each(CASES)('a result for %s from %s is %s', async (agent, user, verdict) => {
  const { run, route, reply } = await resultFor(agent);
  const answer = await say(user, route, reply);
  const isHeard = verdict === 'accepted';
  expect([answer.verdict, answer.error?.code]).toEqual([verdict, isHeard ? undefined : 'forbidden']);
  expect((await fleet.get(run)).output).toBe(isHeard ? 'done' : undefined);
});

it.each(CASES)('a hello for %s from %s is %s', async (agent, user, verdict) => {
  const hello = { type: 'hello', agent, instance: 'one', slots: 1, affinity: true };
  expect((await say(user, HELLO_ROUTE, hello)).verdict).toBe(verdict);
  expect((await fleet.done(fleet.fleet.agent(agent))).instances).toHaveLength(verdict === 'accepted' ? 1 : 0);
});

it.each([
  [TELLER, 'done', 0],
  ['stranger', undefined, 1],
])('replays a parked reply as %s, who sent it', async (user, output, stillParked) => {
  const { run, reply } = await resultFor('teller');
  const body = Buffer.from(JSON.stringify(reply));
  await fleet.memory.broker.connect(user).publishReplies('nowhere', { body, headers: {} });
  await fleet.clock.advance(10);
  const { parked } = fleet.memory.coordinator;
  await fleet.done(parked.resend((await parked.list()).items[0]!.id));
  expect([(await fleet.get(run)).output, (await parked.list()).items.length]).toEqual([output, stillParked]);
});

it('has a gateway with the wrong user say so, once', async () => {
  const logger = { ...silentLogger, error: vi.fn() };
  const bus = fleet.memory.broker.connect('stranger');
  const given = { clock: fleet.clock, random: seededRandom(2), limits: DEFAULT_LIMITS, instance: 'one' };
  new Worker({
    ...given,
    bus,
    logger,
    namespace: 'default',
    agents: [{ name: 'teller', concurrency: 1, run: echo }],
  }).start();
  await fleet.clock.advance(20_000);
  expect(logger.error.mock.calls).toEqual([
    [{ cause: expect.stringContaining(`Only the broker user ${TELLER}`) }, expect.any(String)],
  ]);
});

it("lets the fleet's own user serve an agent that has an identity", async () => {
  await fleet.serve({ teller: echo });
  expect((await fleet.finish(await fleet.start({ agent: 'teller', input: 1 }))).output).toBe(1);
});
