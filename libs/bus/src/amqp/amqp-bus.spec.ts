import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { vi } from 'vitest';
import { FakeClock, seededRandom, sleep, systemClock } from '#clock';
import { silentLogger } from '#contracts';
import { eventually } from '../../../../test/support/eventually.js';
import { freshVhost } from '../../../../test/support/services.js';
import { EXCHANGES, partitionQueue, partitionRoute, Unroutable } from '../index.js';
import {
  ack,
  AmqpRig,
  collect,
  declareAll,
  healthy,
  message,
  numbers,
  QUEUE,
  queueReaches,
  sendTasks,
  texts,
  TRIAGE,
  UNAVAILABLE,
  unhealthy,
} from '../rig.fixture.js';

let rig: AmqpRig;
beforeEach(async () => void (rig = new AmqpRig((await freshVhost()).url)));
afterEach(() => rig.close());

/** The address of a port that nothing listens on any more. */
async function deadUrl() {
  const proxy = await rig.proxy();
  await proxy.close();
  return proxy.url;
}

/** `connection.close` with the code 320, which a broker sends as it shuts down. */
const GOODBYE = Buffer.from('0100000000000b000a003201400000000000ce', 'hex');

/** A relay that ends the first two connections in the same packet as the broker's nth answer on each. */
async function startInterrupter(nth: number) {
  const target = new URL(rig.url);
  let connections = 0;
  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    let answersLeft = ++connections <= 2 ? nth : Infinity;
    broker.on('data', (bytes) => {
      if (--answersLeft > 0) client.write(bytes);
      else client.end(Buffer.concat([bytes, GOODBYE]));
    });
    client.pipe(broker);
    client.on('error', () => undefined).on('close', () => broker.destroy());
    broker.on('error', () => client.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return { url: Object.assign(new URL(target), { port }).href, close: () => server.close() };
}

describe('connecting', () => {
  it('refuses settings that could never work, without repeating a password', () => {
    expect(() => rig.bus({ urls: [] })).toThrow('The list of broker addresses is empty.');
    for (const url of ['localhost:5672', 'http://u:hunter2@localhost', 'amqp://u:hunter2/@localhost', '']) {
      expect(() => rig.bus({ urls: [rig.url, url] })).toThrow(
        /^Broker address 2 is not of the form(?!.*hunter2)/,
      );
    }
    expect(() => rig.bus({ tlsCaFile: 'no-such.pem' })).toThrow(/CA file.*no-such\.pem/);
  });

  it('starts while the broker is down, and works once it is up', async () => {
    await declareAll(rig.bus());
    const proxy = await rig.proxy();
    proxy.refuse();
    const bus = rig.bus({ urls: [proxy.url] });
    const tasks = collect(bus, QUEUE);
    await expect(sendTasks(bus, 'early')).rejects.toMatchObject(UNAVAILABLE);
    await unhealthy(bus, new RegExp(`^Cannot connect to the broker at 127.0.0.1:${proxy.port} `));

    proxy.heal();
    await healthy(bus);
    await sendTasks(bus, 'later');
    await tasks.has('later');
  });

  it('says that a password is wrong, and keeps it out of its health and its log', async () => {
    const warn = vi.fn();
    const url = Object.assign(new URL(rig.url), { password: 'hunter2' }).href;
    const bus = rig.bus({ urls: [url], logger: { ...silentLogger, warn } });
    await unhealthy(bus, /ACCESS.REFUSED/);
    expect(warn).toHaveBeenCalled();
    expect(JSON.stringify([bus.health(), warn.mock.calls])).not.toContain('hunter2');
  });

  it('passes over a dead address, and moves to the next when its own is lost', async () => {
    const [first, second] = [await rig.proxy(), await rig.proxy()];
    const bus = rig.bus({ urls: [await deadUrl(), first.url, second.url] });
    await declareAll(bus);

    first.refuse();
    await unhealthy(bus, new RegExp(`^Lost the connection to the broker at 127.0.0.1:${first.port} `));
    await healthy(bus);
    await sendTasks(bus, 'a');
    await collect(bus, QUEUE).has('a');
  });

  it('gives up on an address that never answers', async () => {
    const silent = await rig.proxy();
    silent.blackhole();
    const clock = new FakeClock();
    const bus = rig.bus({ urls: [silent.url, rig.url], clock });
    await clock.advance(3000);
    await healthy(bus);
  });

  it('tries again at least once a second, at uneven intervals', async () => {
    const delays: number[] = [];
    const hurried = {
      ...systemClock,
      after(delayMs: number, callback: () => void) {
        const isConnectTimeout = delayMs === 3000;
        if (!isConnectTimeout) delays.push(delayMs);
        return systemClock.after(isConnectTimeout ? delayMs : 0, callback);
      },
    };
    rig.bus({ urls: [await deadUrl()], clock: hurried, random: seededRandom(1) });
    await eventually(() => expect(delays.length).toBeGreaterThan(40));
    expect(Math.max(...delays)).toBeLessThanOrEqual(1000);
    expect(new Set(delays).size).toBeGreaterThan(20);
  });

  it('closes in the middle of a handshake that would never end', async () => {
    const silent = await rig.proxy();
    silent.blackhole();
    const bus = rig.bus({ urls: [silent.url], clock: new FakeClock() });
    const waiting = bus.inspect(QUEUE).catch((error: unknown) => error);
    await bus.close();
    expect(await waiting).toMatchObject({ ...UNAVAILABLE, message: 'The bus is closed.' });
  });
});

describe('a bad network', () => {
  it('cut again and again, during reconnects too, loses no task and leaves one consumer', async () => {
    const coordinator = rig.bus();
    await declareAll(coordinator);
    const random = seededRandom(3);
    let cutsLeft = 0;
    // Each of these cuts lands somewhere among the declarations and the consume that follow a handshake.
    const info = (_fields: object, text: string) => {
      if (text !== 'Connected to the broker.' || cutsLeft === 0) return;
      cutsLeft -= 1;
      void sleep(systemClock, random() * 15).then(proxy.cut);
    };
    const { bus, proxy } = await rig.connect({ logger: { ...silentLogger, info } });
    await bus.declareAgent('default', 'triage');
    const tasks = collect(bus, QUEUE, 5, ack);

    for (const task of numbers(10)) {
      await Promise.all([healthy(bus), tasks.isActive(true)]);
      cutsLeft = Number(task) % 3;
      proxy.cut();
      void tasks.consumer.resize(1 + Number(task));
      await tasks.isActive(false);
      await sendTasks(coordinator, task);
      await eventually(() => expect(texts(tasks.got)).toContain(task));
    }
    await tasks.isActive(true);
    await queueReaches(coordinator, QUEUE, { ready: 0, consumers: 1 });
  });

  it.each([1, 2, 3, 4, 5, 6, 7, 8, 9, 10])(
    'that ends a connection with its answer number %d is outlived',
    async (nth) => {
      await declareAll(rig.bus());
      const interrupter = await startInterrupter(nth);
      const bus = rig.bus({ urls: [interrupter.url] });
      try {
        const replies = collect(bus, partitionQueue(0));
        await eventually(() =>
          Promise.all([bus.inspect(QUEUE), bus.publishReplies(partitionRoute(0), message('a'))]),
        );
        await eventually(() => expect(texts(replies.got)).toContain('a'));
      } finally {
        interrupter.close();
      }
    },
  );

  it('left half-open is found out by heartbeats', async () => {
    const { bus, proxy } = await rig.connect({ query: '?heartbeat=1' });
    await declareAll(bus);
    await sendTasks(bus, 'held');
    const tasks = collect(bus, QUEUE);
    await tasks.has('held');

    const reasons: string[] = [];
    bus.onHealth((health) => health.ok || reasons.push(health.reason));
    proxy.blackhole();
    proxy.heal();
    await expect(sendTasks(bus, 'lost')).rejects.toMatchObject(UNAVAILABLE);
    await tasks.has('held', 'held');
    await queueReaches(bus, QUEUE, { ready: 0, consumers: 1 });
    expect(reasons[0]).toMatch(/Heartbeat timeout/);
  });

  it('left half-open holds up no call for long, closing included', async () => {
    const clock = new FakeClock();
    const { bus, proxy } = await rig.connect({ clock });
    await declareAll(bus);
    await sendTasks(bus, 'a');
    const tasks = collect(bus, QUEUE);
    await tasks.has('a');

    proxy.blackhole();
    const calls = [sendTasks(bus, 'b'), bus.inspect(QUEUE), bus.inspect(QUEUE), tasks.consumer.resize(2)];
    expect(await clock.until(Promise.allSettled(calls), 5000)).toMatchObject([
      { reason: { ...UNAVAILABLE, message: 'The broker did not confirm the message within 4000 ms.' } },
      { reason: { ...UNAVAILABLE, message: 'The broker did not answer within 4000 ms.' } },
      { reason: UNAVAILABLE },
      { status: 'fulfilled' },
    ]);
    const closing = bus.close();
    await clock.advance(2000);
    await closing;
  });

  it('that stops confirming fills a bounded buffer, and is then dropped', async () => {
    const clock = new FakeClock();
    const { bus, proxy } = await rig.connect({ clock });
    await declareAll(bus);
    await sendTasks(bus, 'a');

    proxy.blackhole();
    proxy.heal();
    const large = { body: Buffer.alloc(16 * 2 ** 20), headers: {} };
    const taken = Promise.allSettled(numbers(4).map(() => bus.publishTask(TRIAGE, large)));
    await clock.until(taken);
    await expect(sendTasks(bus, 'b')).rejects.toThrow(/yet to confirm 4 messages of 67108864 bytes/);

    await clock.advance(16_000);
    await unhealthy(bus, /stopped confirming/);
    await clock.advance(100);
    await healthy(bus);
    await sendTasks(bus, 'c');
  });
});

describe('the topology', () => {
  it('carries persistent JSON', async () => {
    const bus = rig.bus();
    await declareAll(bus);
    await sendTasks(bus, '{}');
    await bus.publishReplies(partitionRoute(0), message('{}'));
    await bus.publishCommands(0, message('{}'));
    for (const queue of [QUEUE, partitionQueue(0), partitionQueue(0)]) {
      expect(await rig.raw((channel) => channel.get(queue, { noAck: true }))).toMatchObject({
        properties: { deliveryMode: 2, contentType: 'application/json' },
      });
    }
  });

  it('when missing, only makes a publish reject', async () => {
    const { bus } = await rig.connect();
    const changes: unknown[] = [];
    bus.onHealth((health) => changes.push(health));
    await bus.declareAgent('default', 'triage');
    for (let round = 0; round < 3; round++) {
      const replies = numbers(300).map(() =>
        bus.publishReplies(partitionRoute(0), message('x'.repeat(3000))),
      );
      const [outcomes] = await Promise.all([Promise.allSettled(replies), sendTasks(bus, 'unharmed')]);
      const reason = { ...UNAVAILABLE, message: expect.stringContaining("no exchange 'muster.replies'") };
      expect(outcomes).toMatchObject(replies.map(() => ({ reason })));
    }

    await rig.bus().declareFleet(1);
    await bus.publishReplies(partitionRoute(0), message('a'));
    await collect(bus, partitionQueue(0)).has('a');
    expect(changes).toEqual([]);
  });

  it('is mended by the next declaration, once a task has found its binding gone', async () => {
    const bus = rig.bus();
    await declareAll(bus);
    await rig.raw((channel) => channel.unbindQueue(QUEUE, EXCHANGES.tasks, 'default.triage.#'));
    await expect(sendTasks(bus, 'a')).rejects.toThrow(Unroutable);
    expect(await bus.declareAgent('default', 'triage')).toEqual({ wasMissing: false });
    await sendTasks(bus, 'b');
    await collect(bus, QUEUE).has('b');
  });

  it('names a queue that exists with other arguments, and declares others all the same', async () => {
    await rig.raw((channel) => channel.assertQueue(QUEUE));
    const bus = rig.bus();
    const [clash, other] = await Promise.allSettled([
      bus.declareAgent('default', 'triage'),
      bus.declareAgent('default', 'other'),
    ]);
    const advice = /inequivalent arg 'x-.*muster\.default\.agent\.triage.*other arguments, delete it/;
    expect(clash).toMatchObject({ reason: { code: 'internal', message: expect.stringMatching(advice) } });
    expect(other).toMatchObject({ value: { wasMissing: true } });
  });
});

describe('deliveries', () => {
  it("have only string headers, and the broker's word on where they came from", async () => {
    const bus = rig.bus();
    await declareAll(bus);
    const headers = {
      text: 'a',
      count: 1,
      nested: { a: 'b' },
      'x-death': [{ exchange: EXCHANGES.commands }],
    };
    const replies = collect(bus, partitionQueue(0));
    await rig.raw(async (channel) => {
      channel.publish(EXCHANGES.replies, partitionRoute(0), Buffer.from('a'), { headers });
      await replies.has('a');
    });
    expect(replies.got[0]!.exchange).toBe(EXCHANGES.replies);
    expect(replies.got[0]!.headers).toEqual({ text: 'a' });
  });

  it('whose handler throws come again, and take no others with them', async () => {
    const error = vi.fn();
    const bus = rig.bus({ logger: { ...silentLogger, error } });
    await declareAll(bus);
    await sendTasks(bus, 'held', 'unlucky');
    const tasks = collect(bus, QUEUE, 2, () => {
      if (tasks.got.length === 2) throw new Error('Oops.');
    });
    await tasks.has('held', 'unlucky', 'unlucky');
    expect(error).toHaveBeenCalledTimes(1);
  });
});
