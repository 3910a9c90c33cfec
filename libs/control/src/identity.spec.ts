import { agentQueue, type Delivery } from '#bus';
import { brokerUserOf } from '#contracts';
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

it("lets the fleet's own user serve an agent that has an identity", async () => {
  await fleet.serve({ teller: echo });
  expect((await fleet.finish(await fleet.start({ agent: 'teller', input: 1 }))).output).toBe(1);
});
