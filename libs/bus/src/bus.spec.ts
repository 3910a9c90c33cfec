import { type Health, HELLO_ROUTE, type Refusal } from '#contracts';
import { eventually } from '../../../test/support/eventually.js';
import { freshVhost } from '../../../test/support/services.js';
import {
  agentQueue,
  type Bus,
  DEAD_LETTER_QUEUE,
  DELIVERY_LIMIT,
  EXCHANGES,
  instanceQueue,
  MAX_MESSAGE_BYTES,
  type Message,
  partitionQueue,
  partitionRoute,
  Unroutable,
} from './index.js';
import {
  ack,
  AmqpRig,
  collect,
  declareAll,
  healthy,
  MemoryRig,
  message,
  numbers,
  QUEUE,
  queueReaches,
  type Rig,
  sendTasks,
  texts,
  TRIAGE,
  UNAVAILABLE,
  unhealthy,
} from './rig.fixture.js';

const TWINS: [string, () => Promise<Rig>][] = [
  ['in memory', async () => new MemoryRig()],
  ['on RabbitMQ', async () => new AmqpRig((await freshVhost()).url)],
];

describe.each(TWINS)('the bus %s', (_name, makeRig) => {
  let rig: Rig;
  let coordinator: Bus;
  let gateway: Bus;
  let sever: () => void;
  let restore: () => void;

  beforeEach(async () => {
    rig = await makeRig();
    coordinator = (await rig.connect()).bus;
    ({ bus: gateway, sever, restore } = await rig.connect());
    await declareAll(coordinator, 2);
  });
  afterEach(() => rig.close());

  async function reconnect() {
    sever();
    await unhealthy(gateway);
    restore();
    await healthy(gateway);
  }

  it("keeps an instance's own queue for as long as it is connected and consumes it", async () => {
    const to = { ...TRIAGE, instance: 'é'.repeat(255) };
    const send = (text: string) => coordinator.publishTask(to, message(text));
    await expect(send('early')).rejects.toThrow(Unroutable);
    const got: Message[] = [];
    let opens = 0;
    const queue = instanceQueue(to.namespace, to.agent, to.instance);
    const consumer = gateway.consumeOwn(
      queue,
      (delivery) => got.push(delivery),
      () => opens++,
    );
    await eventually(() => expect(opens).toBe(1));
    await Promise.all([send('held'), send('lost')]);
    await eventually(() => expect(texts(got)).toEqual(['held']));

    await reconnect();
    await eventually(() => expect(opens).toBe(2));
    await send('new');
    await eventually(() => expect(texts(got)).toEqual(['held', 'new']));
    await consumer.cancel();
    await expect(send('late')).rejects.toThrow(Unroutable);
    await queueReaches(coordinator, QUEUE, { ready: 0 });
  });

  describe('routing', () => {
    it('carries a task to its agent, with its bytes, headers and reply route', async () => {
      const sent = {
        body: Buffer.from([0, 255, 10, ...Buffer.from('🙂')]),
        headers: { 'muster-hash': 'sha256:0', note: 'größe' },
        replyTo: partitionRoute(1),
      };
      await coordinator.publishTask({ ...TRIAGE, contract: 'ticket.triage@1' }, sent);
      await coordinator.publishTask(TRIAGE, message(''));

      const { got } = collect(gateway, QUEUE);
      await eventually(() => expect(got).toHaveLength(2));
      expect(got[0]).toMatchObject({
        exchange: EXCHANGES.tasks,
        routingKey: 'default.triage.ticket.triage@1',
      });
      expect([[...got[0]!.body], got[0]!.headers, got[0]!.replyTo]).toEqual([
        [...sent.body],
        sent.headers,
        sent.replyTo,
      ]);
      expect(got[1]).toMatchObject({ routingKey: 'default.triage.any' });
      expect([got[1]!.body.length, got[1]!.replyTo, got[1]!.userId]).toEqual([0, undefined, undefined]);
    });

    it('rejects exactly those publishes that no queue takes', async () => {
      const targets = [TRIAGE, { ...TRIAGE, agent: 'triage-2' }, TRIAGE, { ...TRIAGE, namespace: 'other' }];
      const outcomes = await Promise.allSettled(
        targets.map((to) => coordinator.publishTask(to, message('a'))),
      );
      expect(outcomes.map((each) => (each.status === 'rejected' ? each.reason.name : 'taken'))).toEqual([
        'taken',
        'Unroutable',
        'taken',
        'Unroutable',
      ]);
      await expect(coordinator.publishCommands(2, message('a'))).rejects.toThrow(Unroutable);
      await queueReaches(coordinator, QUEUE, { ready: 2 });
    });

    it("joins replies and commands in their partition's queue, and hellos in the first", async () => {
      await gateway.publishReplies(partitionRoute(1), message('reply'));
      await coordinator.publishCommands(1, message('command'));
      await gateway.publishReplies(HELLO_ROUTE, message('hello'));

      const second = collect(coordinator, partitionQueue(1));
      await second.has('reply', 'command');
      await collect(coordinator, partitionQueue(0)).has('hello');
      expect(second.got.map(({ exchange, routingKey, userId }) => [exchange, routingKey, userId])).toEqual([
        [EXCHANGES.replies, partitionRoute(1), 'muster'],
        [EXCHANGES.commands, partitionRoute(1), undefined],
      ]);
    });

    it("sends a reply as the connection's user, whatever the message claims", async () => {
      const claiming = { ...message('reply'), userId: 'another' };
      await gateway.publishReplies(partitionRoute(1), claiming);
      const replies = collect(coordinator, partitionQueue(1));
      await replies.has('reply');
      expect([replies.got[0]!.userId, gateway.logins[0]!.user]).toEqual(['muster', 'muster']);
    });

    it('keeps a reply with an unknown route as a dead letter', async () => {
      await gateway.publishReplies('nowhere', message('stray'));
      const dead = collect(coordinator, DEAD_LETTER_QUEUE);
      await dead.has('stray');
      expect(dead.got[0]).toMatchObject({ exchange: EXCHANGES.replies, routingKey: 'nowhere' });
    });

    it('refuses what is too large for the broker, and nothing else with it', async () => {
      const tooLarge = [
        coordinator.publishTask(TRIAGE, { body: Buffer.alloc(MAX_MESSAGE_BYTES + 1), headers: {} }),
        coordinator.publishTask({ ...TRIAGE, contract: 'é'.repeat(128) }, message('a')),
        coordinator.publishTask(TRIAGE, { ...message('a'), replyTo: 'x'.repeat(256) }),
        coordinator.publishTask(TRIAGE, { ...message('a'), headers: { note: 'x'.repeat(200_000) } }),
      ].map((publish) =>
        publish.catch((refusal: unknown) => Object.values((refusal as Refusal).failure).join(': ')),
      );
      await sendTasks(coordinator, 'fits');

      expect(await Promise.all(tooLarge)).toEqual([
        "payload-too-large: The message is 16777217 bytes, over the broker's limit of 16777216 bytes.",
        expect.stringMatching(/^payload-too-large: The routing key is 271 bytes/),
        expect.stringMatching(/^payload-too-large: The reply address is 256 bytes/),
        expect.stringMatching(/^payload-too-large: The header table is 200004 bytes/),
      ]);
      await collect(gateway, QUEUE).has('fits');
    });
  });

  describe('verdicts', () => {
    async function addressOf(bus: Bus) {
      const verdicts: Message[] = [];
      bus.onVerdicts((verdict) => verdicts.push(verdict));
      await bus.publishReplies(partitionRoute(0), message('ack'));
      const replies = collect(coordinator, partitionQueue(0), 1, ack);
      await replies.has('ack');
      await replies.consumer.cancel();
      const has = (...bodies: string[]) => eventually(() => expect(texts(verdicts)).toEqual(bodies));
      return { address: replies.got[0]!.replyTo!, verdicts, has };
    }

    it('reach the bus that replied, and no other', async () => {
      const first = await addressOf(gateway);
      const second = await addressOf((await rig.connect()).bus);
      coordinator.publishVerdicts(first.address, { ...message('go'), headers: { 'muster-hlc': '1' } });
      coordinator.publishVerdicts(second.address, message('stop'));
      await first.has('go');
      await second.has('stop');
      expect(first.verdicts[0]!.headers).toEqual({ 'muster-hlc': '1' });
    });

    it('are lost on an address whose connection has gone', async () => {
      const before = await addressOf(gateway);
      await reconnect();
      const after = await addressOf(gateway);
      coordinator.publishVerdicts(before.address, message('lost'));
      coordinator.publishVerdicts(after.address, message('found'));
      await after.has('found');
    });

    it('to an address that the broker never gave out fail no other publish', async () => {
      const { address, verdicts } = await addressOf(gateway);
      const changes: Health[] = [];
      coordinator.onHealth((health) => changes.push(health));
      for (let at = 'amq.rabbitmq.reply-to.'.length; at < address.length; at += 2) {
        coordinator.publishVerdicts(`${address.slice(0, at)}/${address.slice(at + 1)}/`, message('bad'));
        await sendTasks(coordinator, 'task');
      }

      await eventually(() => {
        coordinator.publishVerdicts(address, message('good'));
        expect(texts(verdicts)).toContain('good');
      });
      expect(changes).toEqual([]);
    });

    it('never go to a queue, and a bad address disturbs nothing', async () => {
      const { address, has } = await addressOf(gateway);
      const changes: Health[] = [];
      coordinator.onHealth((health) => changes.push(health));
      const bad = ['', 'junk', 'a.b', '..', '%🙂.\0', 'AAAA.AAAA', 'x'.repeat(300), address.slice(22, -30)];
      for (const tail of bad) coordinator.publishVerdicts(`amq.rabbitmq.reply-to.${tail}`, message('bad'));
      for (const other of [QUEUE, '', 'amq.rabbitmq.reply-to'])
        coordinator.publishVerdicts(other, message('bad'));
      coordinator.publishVerdicts(address, message('good'));

      await has('good');
      await sendTasks(coordinator, 'task');
      await collect(gateway, QUEUE).has('task');
      expect(changes).toEqual([]);
    });
  });

  describe('consuming', () => {
    it('holds no more than its prefetch, and gets another for each that it settles', async () => {
      await sendTasks(coordinator, ...numbers(6));
      const tasks = collect(gateway, QUEUE, 2);
      await tasks.has('0', '1');
      await queueReaches(coordinator, QUEUE, { ready: 4, consumers: 1 });

      tasks.got[1]!.ack();
      tasks.got[1]!.ack();
      tasks.got[1]!.requeue();
      await tasks.has('0', '1', '2');
      await queueReaches(coordinator, QUEUE, { ready: 3 });
    });

    it('shares a queue between competing consumers', async () => {
      const both = [collect(gateway, QUEUE, 10), collect((await rig.connect()).bus, QUEUE, 10)];
      await queueReaches(coordinator, QUEUE, { consumers: 2 });
      await sendTasks(coordinator, ...numbers(20));
      await eventually(() => expect(both.map(({ got }) => got.length)).toEqual([10, 10]));
      expect(both.flatMap(({ got }) => texts(got)).sort()).toEqual(numbers(20).sort());
    });

    it('puts a requeued message at the head', async () => {
      await sendTasks(coordinator, 'a', 'b');
      const tasks = collect(gateway, QUEUE, 1);
      await tasks.has('a');
      tasks.got[0]!.requeue();
      await tasks.has('a', 'a');
      tasks.got[1]!.ack();
      await tasks.has('a', 'a', 'b');
    });

    it('gives a message up at the delivery limit, and never gives up a dead letter', async () => {
      await sendTasks(coordinator, 'poison');
      const tasks = collect(gateway, QUEUE, 1, (task) => task.requeue());
      const dead = collect(coordinator, DEAD_LETTER_QUEUE, 1, (letter) => {
        if (dead.got.length <= DELIVERY_LIMIT) letter.requeue();
      });
      await eventually(() => expect(dead.got).toHaveLength(DELIVERY_LIMIT + 1));
      expect(tasks.got).toHaveLength(DELIVERY_LIMIT);
      expect(dead.got[0]).toMatchObject({ exchange: EXCHANGES.tasks, routingKey: 'default.triage.any' });
    });

    it('resizes without counting what it holds, and pauses at 0', async () => {
      await sendTasks(coordinator, ...numbers(8));
      const tasks = collect(gateway, QUEUE, 2);
      await tasks.has('0', '1');
      await tasks.consumer.resize(1);
      await tasks.has('0', '1', '2');

      await tasks.consumer.resize(0);
      tasks.got.forEach(ack);
      await queueReaches(coordinator, QUEUE, { ready: 5, consumers: 0 });
      expect(tasks.consumer.isActive).toBe(true);

      await tasks.consumer.resize(100_000);
      await tasks.has(...numbers(8));
    });

    it('delivers each message once, however often it is resized under load', async () => {
      await sendTasks(coordinator, ...numbers(500));
      const tasks = collect(gateway, QUEUE, 0, (task) => {
        task.ack();
        if (tasks.got.length % 7 === 0) void tasks.consumer.resize(1 + (tasks.got.length % 20));
      });
      await tasks.isActive(true);
      await tasks.consumer.resize(10);
      await eventually(() => expect(texts(tasks.got).sort()).toEqual(numbers(500).sort()));
      await queueReaches(coordinator, QUEUE, { ready: 0, consumers: 1 });
    });

    it('takes no more once canceled, and can still settle what it holds', async () => {
      await sendTasks(coordinator, 'a', 'b', 'c');
      const tasks = collect(gateway, QUEUE, 2);
      await tasks.has('a', 'b');
      await tasks.consumer.cancel();
      await tasks.consumer.resize(5);
      expect(tasks.consumer.isActive).toBe(false);

      tasks.got[0]!.ack();
      tasks.got[1]!.requeue();
      await queueReaches(coordinator, QUEUE, { ready: 2, consumers: 0 });
      await collect(coordinator, QUEUE).has('b', 'c');
      expect(tasks.got).toHaveLength(2);
    });

    it('hands back what was on its way when it was canceled, and is counted until it holds nothing', async () => {
      await sendTasks(coordinator, ...numbers(20));
      const tasks = collect(gateway, QUEUE, 20, () => void tasks.consumer.cancel());
      await queueReaches(coordinator, QUEUE, { ready: 19, consumers: 1 });
      tasks.got[0]!.ack();
      await queueReaches(coordinator, QUEUE, { ready: 19, consumers: 0 });
      expect(texts(tasks.got)).toEqual(['0']);
    });

    it('on closing, sends its last acks and returns only what it held', async () => {
      await sendTasks(coordinator, ...numbers(6));
      const tasks = collect(gateway, QUEUE);
      await tasks.has(...numbers(6));
      const lastWords = gateway.publishReplies(partitionRoute(0), message('bye'));
      for (const n of [5, 1, 0, 3]) tasks.got[n]!.ack();
      await Promise.all([gateway.close(), gateway.close(), lastWords]);
      tasks.got[2]!.ack();

      await queueReaches(coordinator, QUEUE, { ready: 2, consumers: 0 });
      const again = collect(coordinator, QUEUE);
      await eventually(() => expect(texts(again.got).sort()).toEqual(['2', '4']));
      expect(gateway.health()).toEqual({ ok: false, reason: 'The bus is closed.' });
      expect(tasks.consumer.isActive).toBe(false);
      await expect(gateway.publishReplies(partitionRoute(0), message('a'))).rejects.toMatchObject(
        UNAVAILABLE,
      );
      await expect(gateway.inspect(QUEUE)).rejects.toMatchObject(UNAVAILABLE);
    });
  });

  describe('missing queues', () => {
    it('are told apart from those that exist, in one burst of calls', async () => {
      const names = ['nobody', QUEUE, 'nobody', partitionQueue(1)];
      const empty = { ready: 0, consumers: 0 };
      expect(await Promise.all(names.map((name) => coordinator.inspect(name)))).toEqual([
        undefined,
        empty,
        undefined,
        empty,
      ]);
    });

    it('are waited for, and never declared by their consumer', async () => {
      const queue = agentQueue('default', 'late');
      const tasks = collect(gateway, queue);
      const paused = collect(gateway, queue, 0);
      await collect(gateway, QUEUE).isActive(true);
      expect([tasks.consumer.isActive, paused.consumer.isActive]).toEqual([false, false]);
      expect(await coordinator.inspect(queue)).toBeUndefined();

      expect(await coordinator.declareAgent('default', 'late')).toEqual({ wasMissing: true });
      expect(await coordinator.declareAgent('default', 'late')).toEqual({ wasMissing: false });
      await coordinator.publishTask({ ...TRIAGE, agent: 'late' }, message('a'));
      await tasks.has('a');
      await paused.isActive(true);
    });

    it('are consumed again after being deleted under their consumer', async () => {
      await sendTasks(coordinator, 'gone');
      const tasks = collect(gateway, QUEUE);
      await tasks.has('gone');

      await rig.deleteQueue(QUEUE);
      await tasks.isActive(false);
      tasks.got[0]!.requeue();
      await expect(sendTasks(coordinator, 'refused')).rejects.toThrow(Unroutable);

      expect(await coordinator.declareAgent('default', 'triage')).toEqual({ wasMissing: true });
      await sendTasks(coordinator, 'back');
      await tasks.has('gone', 'back');
      await queueReaches(coordinator, QUEUE, { ready: 0, consumers: 1 });
    });
  });

  describe('a lost connection', () => {
    it('refuses every call, buffers nothing, and tells listeners', async () => {
      const seen: boolean[] = [];
      const stopped: Health[] = [];
      gateway.onHealth(({ ok }) => seen.push(ok));
      gateway.onHealth((health) => stopped.push(health))();
      sever();
      await unhealthy(gateway);

      await expect(sendTasks(gateway, 'refused')).rejects.toMatchObject(UNAVAILABLE);
      await expect(gateway.declareAgent('default', 'triage')).rejects.toMatchObject(UNAVAILABLE);
      await expect(gateway.declareFleet(2)).rejects.toMatchObject(UNAVAILABLE);
      await expect(gateway.inspect(QUEUE)).rejects.toMatchObject(UNAVAILABLE);
      gateway.publishVerdicts('amq.rabbitmq.reply-to.any', message('lost'));

      restore();
      await healthy(gateway);
      await sendTasks(gateway, 'taken');
      await collect(gateway, QUEUE).has('taken');
      expect([seen[0], seen.at(-1), stopped]).toEqual([false, true, []]);
    });

    it('brings back what was held, and a stale ack settles nothing', async () => {
      await sendTasks(coordinator, 'a');
      const tasks = collect(gateway, QUEUE);
      await tasks.has('a');
      await reconnect();
      await tasks.has('a', 'a');

      tasks.got[0]!.ack();
      await gateway.close();
      await queueReaches(coordinator, QUEUE, { ready: 1 });
    });

    it('honours a resize and a cancel that were made meanwhile', async () => {
      const [resized, canceled] = [collect(gateway, QUEUE, 1), collect(gateway, QUEUE, 1)];
      await queueReaches(coordinator, QUEUE, { consumers: 2 });
      sever();
      await resized.isActive(false);
      await queueReaches(coordinator, QUEUE, { consumers: 0 });
      await Promise.all([resized.consumer.resize(3), canceled.consumer.cancel()]);
      await sendTasks(coordinator, ...numbers(5));

      restore();
      await resized.has('0', '1', '2');
      await queueReaches(coordinator, QUEUE, { ready: 2, consumers: 1 });
    });
  });
});
