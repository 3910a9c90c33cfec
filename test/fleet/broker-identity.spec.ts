import { type ConfirmChannel, connect } from 'amqplib';
import { agentQueue, instanceQueue, userIn } from '#bus';
import { SLOW_MS } from '../cli/cli.fixture.js';
import { api } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { guardedFleet, onChannel, publish, say, takeTask } from './broker-identity.fixture.js';

const DEFINITIONS = `
- { kind: Agent, name: teller, identity: true }
- { kind: Agent, name: auditor, identity: true }
- { kind: Agent, name: anyone, retry: { attempts: 1 } }
- kind: Workflow
  name: pay
  steps:
    pay: { agent: teller, affinity: account }
    check: { agent: auditor, input: "\${{ steps.pay.output }}" }
  output: \${{ steps.check.output }}
`;
const TELLER = agentQueue('default', 'teller');
const FORBIDDEN = { verdict: 'refused', error: { code: 'forbidden' } };

let fleet: Awaited<ReturnType<typeof guardedFleet>>;
let [teller, auditor, bankTeller, bankAuditor] = ['', '', '', ''];
beforeAll(async () => {
  fleet = await guardedFleet();
  await Promise.all(['default', 'bank'].map((namespace) => fleet.in(namespace).apply(DEFINITIONS)));
  [teller, auditor, bankTeller, bankAuditor] = await Promise.all([
    fleet.urlFor('default', 'teller'),
    fleet.urlFor('default', 'auditor'),
    fleet.urlFor('bank', 'teller'),
    fleet.urlFor('bank', 'auditor'),
  ]);
}, SLOW_MS);
afterAll(() => fleet.stop());

async function openTask(url: string, namespace: string, agent: string) {
  const { id: run } = await fleet.in(namespace).start({ agent });
  const task = await takeTask(url, agentQueue(namespace, agent));
  return { ...task, run, result: (output: string) => ({ type: 'result', ...task.attempt, output }) };
}

describe("an agent's user", () => {
  const own = instanceQueue('default', 'auditor', 'one');
  const deadLettering = (exchange: string) => ({ exclusive: true, deadLetterExchange: exchange });

  it.each<[string, (channel: ConfirmChannel) => Promise<unknown>]>([
    ["read another's tasks", (channel) => channel.get(TELLER)],
    ["purge another's queue", (channel) => channel.purgeQueue(TELLER)],
    ['delete its own queue', (channel) => channel.deleteQueue(agentQueue('default', 'auditor'))],
    ['read replies', (channel) => channel.get('muster.partition.0')],
    ['read dead letters', (channel) => channel.get('muster.dead-letters')],
    [
      "declare a queue for another's instance",
      (channel) => channel.assertQueue(instanceQueue('default', 'teller', 'one')),
    ],
    [
      'bind a queue to the tasks',
      (channel) =>
        channel.assertQueue(own, { exclusive: true }).then(() => channel.bindQueue(own, 'muster.tasks', '#')),
    ],
    [
      'dead-letter into the commands',
      (channel) => channel.assertQueue(`${own.slice(0, -1)}0`, deadLettering('muster.commands')),
    ],
    ['publish a task', (channel) => publish(channel, 'muster.tasks', 'default.teller.any', {})],
    ['publish straight to a queue', (channel) => publish(channel, '', TELLER, {})],
    ['publish a command', (channel) => publish(channel, 'muster.commands', 'partition-0', [])],
  ])("can't %s", async (_, work) => {
    await expect(onChannel(auditor, work)).rejects.toThrow(/ACCESS.REFUSED/);
  });

  it("can't answer for another, though it knows the token", async () => {
    const { run, route, result } = await openTask(teller, 'default', 'teller');
    expect(await say(auditor, route, result('as itself'))).toMatchObject(FORBIDDEN);
    expect(await say(auditor, route, result('as nobody'), {})).toMatchObject(FORBIDDEN);
    await expect(say(auditor, route, result('forged'), { userId: userIn(teller) })).rejects.toThrow(
      /user_id/,
    );
    expect(await say(auditor, 'hello', { type: 'hello', agent: 'teller', instance: 'x' })).toMatchObject(
      FORBIDDEN,
    );

    expect(await say(teller, route, result('own'))).toMatchObject({ verdict: 'accepted' });
    expect((await fleet.in('default').finish(run)).output).toBe('own');
  });

  it("can't fail another's task by passing a reply off as its dead letter", async () => {
    const { run, route, attempt, result } = await openTask(teller, 'default', 'teller');
    const task = {
      ...attempt,
      run,
      step: 'teller',
      attempt: 1,
      idempotencyKey: 'k',
      input: null,
      leaseMs: 1,
      timeoutMs: 1,
    };
    const death = { queue: 'muster.partition.0', reason: 'expired', count: 1, exchange: 'muster.tasks' };
    const headers = { 'x-death': [death], CC: ['hello'] };
    const http = fleet.in('default');
    // With more copies than the coordinator's prefetch, some expire in the queue.
    await onChannel(auditor, (channel) =>
      Promise.all(
        Array.from({ length: 100 }, () =>
          publish(channel, 'muster.replies', 'default.teller.any', task, { headers, expiration: 0 }),
        ),
      ),
    );
    const parked = await eventually(async () => {
      const { items } = (await http.get('/v1/parked?limit=200')).body;
      expect(items.length).toBeGreaterThanOrEqual(100);
      return items as { kind: string }[];
    });
    expect(parked.filter(({ kind }) => kind !== 'reply')).toEqual([]);
    expect(await say(teller, route, result('own'))).toMatchObject({ verdict: 'accepted' });
  });
});

it('hears a user that the settings trust, for any agent', async () => {
  const url = new URL(fleet.managementUrl);
  const management = api(url.origin, undefined, { authorization: `Basic ${btoa(`muster:${url.password}`)}` });
  const permissions = [{ user: 'relay', vhost: '/', configure: '', write: '.*', read: '' }];
  await management.post('/api/definitions', {
    users: [{ name: 'relay', password: 'secret', tags: '' }],
    permissions,
  });
  const { route, result } = await openTask(teller, 'default', 'teller');
  const relay = `amqp://relay:secret@127.0.0.1:${fleet.rabbit.port}`;
  expect(await say(relay, route, result('relayed'))).toMatchObject({ verdict: 'accepted' });
});

describe('a namespace with a vhost of its own', () => {
  const onBank = () => `${fleet.rabbit.url}/bank`;

  it('has its queues and its users there alone', async () => {
    const check = (channel: ConfirmChannel) => channel.checkQueue(agentQueue('bank', 'teller'));
    await expect(onChannel(fleet.rabbit.url, check)).rejects.toThrow(/NOT.FOUND/);
    expect(await onChannel(bankTeller, check)).toMatchObject({ messageCount: 0 });
    await expect(connect(`${teller}/bank`)).rejects.toThrow();
    await expect(connect(bankTeller.replace(/\/bank$/, ''))).rejects.toThrow();
  });

  it('counts no reply that comes through another vhost, whoever sends it', async () => {
    const [inside, outside] = [
      await openTask(onBank(), 'bank', 'anyone'),
      await openTask(fleet.rabbit.url, 'default', 'anyone'),
    ];
    expect(await say(fleet.rabbit.url, inside.route, inside.result('astray'))).toMatchObject(FORBIDDEN);
    expect(await say(onBank(), outside.route, outside.result('astray'))).toMatchObject(FORBIDDEN);
    expect(await say(onBank(), inside.route, inside.result('home'))).toMatchObject({ verdict: 'accepted' });
    expect((await fleet.in('bank').finish(inside.run)).output).toBe('home');
  });

  it("gets the watchdog's orders, and its deleted queue back", async () => {
    const bank = fleet.in('bank');
    await onChannel(onBank(), (channel) => channel.deleteQueue(agentQueue('bank', 'teller')));
    const { id } = await bank.start({ agent: 'anyone', ttl: '100ms' });
    expect((await bank.finish(id)).error.code).toBe('ttl-expired');
    await eventually(async () => expect((await bank.get('/v1/agents/teller')).body.queue).toBeDefined());
  });

  it('is served by one gateway with a user for each agent, affinity included', async () => {
    const env = {
      MUSTER_AMQP_URL: `${bankTeller},${bankAuditor}`,
      MUSTER_NAMESPACE: 'bank',
      MUSTER_INSTANCE: 'one',
    };
    const gateway = await (await fleet.processes.gateway('test/fleet/bank', env)).ready();
    const bank = fleet.in('bank');
    await eventually(async () =>
      expect((await bank.get('/v1/agents/teller')).body.instances).toMatchObject([{ affinity: true }]),
    );
    const { id } = await bank.start({ workflow: 'pay', input: 5 });
    expect((await bank.finish(id)).output).toEqual({ checked: { paid: 5 } });
    gateway.signal('SIGTERM');
    expect([await gateway.exited, /ACCESS.REFUSED/.test(gateway.output())]).toEqual([0, false]);
  });
});

describe('muster agents credentials', () => {
  it('rotates a password, and revokes a user with its connections', async () => {
    const rotated = await fleet.urlFor('default', 'auditor');
    await expect(connect(auditor)).rejects.toThrow(/ACCESS.REFUSED/);
    const connection = (await connect(rotated)).on('error', () => undefined);
    const closed = new Promise((resolve) => connection.on('close', resolve));
    expect((await fleet.credentials(['auditor', '--revoke'])).code).toBe(0);
    await closed;
    await expect(connect(rotated)).rejects.toThrow(/ACCESS.REFUSED/);
  });

  it('says what is wrong, and repeats no password', async () => {
    const url = fleet.managementUrl;
    const answers = await Promise.all([
      fleet.credentials(['teller'], { MUSTER_MANAGEMENT_URL: url.replace('@', 'x@') }),
      fleet.credentials(['teller'], { MUSTER_MANAGEMENT_URL: url.replace('http', 'amqp') }),
      fleet.credentials(['nobody', '--revoke']),
    ]);
    expect(answers).toMatchObject([
      { code: 1, stdout: '', stderr: expect.stringContaining('refused the user') },
      { code: 2, stdout: '', stderr: expect.stringContaining('MUSTER_MANAGEMENT_URL is not valid') },
      { code: 1, stdout: '', stderr: expect.stringContaining('no user muster.default.agent.nobody') },
    ]);
    expect(JSON.stringify(answers)).not.toContain(new URL(url).password);
  });

  it('prints the commands where it has no management API, and changes nothing', async () => {
    const { stdout, stderr } = await fleet.credentials(['anyone', '--namespace', 'bank'], {
      MUSTER_MANAGEMENT_URL: '',
    });
    const [create, permit, url = ''] = stdout.split('\n');
    expect(create).toMatch(/^echo \w{48} \| rabbitmqctl add_user muster.bank.agent.anyone \|\| /);
    expect(permit).toContain(
      String.raw`set_permissions --vhost=bank muster.bank.agent.anyone '^muster\.bank`,
    );
    expect(stderr).toMatch(/Nothing has changed yet[^]*Other users can still answer for anyone/);
    await expect(connect(url.slice(2))).rejects.toThrow(/ACCESS.REFUSED/);
  });
});

it('names a vhost that is lost, and goes on in the others', async () => {
  const doctor = async () => (await fleet.in('default').get('/v1/doctor')).body.items;
  expect(await doctor()).toContainEqual(expect.objectContaining({ check: 'vhost-bank', status: 'ok' }));
  const url = new URL(fleet.managementUrl);
  await api(url.origin).delete('/api/vhosts/bank', {
    authorization: `Basic ${btoa(`muster:${url.password}`)}`,
  });

  for (const service of [fleet.coordinator, fleet.watchdog]) {
    await eventually(async () =>
      expect((await api(service.url).get('/readyz')).body.checks.rabbitmq.reason).toMatch(
        /^The vhost of bank: /,
      ),
    );
  }
  expect(await doctor()).toContainEqual(expect.objectContaining({ check: 'vhost-bank', status: 'fail' }));
  const { id } = await fleet.in('default').start({ agent: 'anyone', ttl: '100ms' });
  expect((await fleet.in('default').finish(id)).error.code).toBe('ttl-expired');
});
