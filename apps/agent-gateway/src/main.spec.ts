import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { agentQueue, AmqpBus, partitionQueue, partitionRoute } from '#bus';
import { systemClock, systemRandom } from '#clock';
import { HEADERS, sha256, silentLogger } from '#contracts';
import { eventually } from '../../../test/support/eventually.js';
import { freshVhost } from '../../../test/support/services.js';
import { folderOf, IMPORT } from './folder.fixture.js';

const AGENTS = {
  'worker.ts': `${IMPORT}
    void Promise.reject(new Error('Stray while loading.'));
    export default defineAgent({
      name: 'worker',
      concurrency: 2,
      run(input: string) {
        if (input === 'hang') return new Promise(() => {});
        if (input === 'throw') throw new Error('No.');
        void Promise.reject(new Error('Stray while running.'));
        return input.toUpperCase();
      },
    });`,
};

const children: ChildProcess[] = [];
const buses: AmqpBus[] = [];
afterEach(async () => {
  for (const child of children.splice(0)) child.kill('SIGKILL');
  await Promise.all(buses.splice(0).map((bus) => bus.close()));
});

function startProcess(folder: string, amqpUrl: string) {
  const env = { MUSTER_AMQP_URL: amqpUrl, MUSTER_PORT: '0', MUSTER_SHUTDOWN_GRACE: '100ms' };
  const child = spawn(process.execPath, ['dist/apps/agent-gateway/src/main.js', folder], { env });
  children.push(child);
  const gateway = { child, log: '', exited: once(child, 'close').then(([code]) => code) };
  child.stderr.on('data', (chunk) => (gateway.log += chunk));
  return gateway;
}

/** Clears every ack, and accepts everything else. */
async function startCoordinator(url: string) {
  const bus = new AmqpBus({
    urls: [url],
    name: 'test',
    clock: systemClock,
    random: systemRandom,
    logger: silentLogger,
  });
  buses.push(bus);
  await bus.declareFleet(1);
  const replies: any[] = [];
  bus.consume(partitionQueue(0), 100, (delivery) => {
    const verdicts = JSON.parse(delivery.body.toString()).map((reply: any) => {
      replies.push(reply);
      const { id = reply.instance, type, nonce } = reply;
      return { id, type, nonce, verdict: type === 'ack' ? 'go' : 'accepted' };
    });
    bus.publishVerdicts(delivery.replyTo!, { body: Buffer.from(JSON.stringify(verdicts)), headers: {} });
    delivery.ack();
  });
  const send = (id: string, input: string) => {
    const task = { id, token: 't', run: 'r', step: 's', attempt: 1, idempotencyKey: 'k', input };
    const body = Buffer.from(JSON.stringify({ ...task, leaseMs: 300, timeoutMs: 600_000 }));
    const message = { body, headers: { [HEADERS.hash]: sha256(body) }, replyTo: partitionRoute(0) };
    return bus.publishTask({ namespace: 'default', agent: 'worker' }, message);
  };
  const hears = (reply: object) =>
    eventually(() => expect(replies).toContainEqual(expect.objectContaining(reply)));
  return { bus, send, hears };
}

it('serves a folder on RabbitMQ, outlives stray rejections, and hands back its work on SIGTERM', async () => {
  const { url: amqpUrl } = await freshVhost();
  const { bus, send, hears } = await startCoordinator(amqpUrl);
  const gateway = startProcess(await folderOf(AGENTS), amqpUrl);
  const url = await eventually(() => /"url":"(.+?)"/.exec(gateway.log)![1]!);
  const get = async (path: string) => (await fetch(url + path)).text();

  await hears({ type: 'hello', agent: 'worker', slots: 2 });
  await eventually(async () =>
    expect(await get('/readyz')).toContain('Not consuming muster.default.agent.worker'),
  );
  await bus.declareAgent('default', 'worker');
  await eventually(async () => expect((await fetch(`${url}/readyz`)).status).toBe(200));

  await Promise.all([send('long', 'hang'), send('good', 'hi'), send('bad', 'throw')]);
  await hears({ type: 'result', id: 'good', output: 'HI' });
  await hears({ type: 'failure', id: 'bad', error: { code: 'agent-error', message: 'No.' } });
  await hears({ type: 'heartbeat', id: 'long' });
  expect((await get('/metrics')).split('\n')).toEqual(
    expect.arrayContaining([
      'muster_gateway_attempts_total{muster_namespace="default",agent="worker",outcome="completed"} 1',
      'muster_gateway_attempts_total{muster_namespace="default",agent="worker",outcome="failed"} 1',
      'muster_gateway_running_tasks{muster_namespace="default",agent="worker"} 1',
      'muster_gateway_handler_duration_seconds_bucket{le="3600",muster_namespace="default",agent="worker"} 2',
    ]),
  );

  gateway.child.kill('SIGTERM');
  expect(await gateway.exited).toBe(0);
  await hears({ type: 'failure', id: 'long', retryAfterMs: 0 });
  await hears({ type: 'hello', slots: 0 });
  expect(gateway.log).toMatch(/Stray while loading.*Stray while running/s);
  await eventually(async () =>
    expect(await bus.inspect(agentQueue('default', 'worker'))).toEqual({ ready: 0, consumers: 0 }),
  );
});

it('exits 1 with the cause when it has nothing to serve', async () => {
  const folder = await folderOf({ 'helper.ts': 'export const one = 1;' });
  const gateway = startProcess(folder, (await freshVhost()).url);
  expect(await gateway.exited).toBe(1);
  expect(gateway.log).toContain(`Found no agent in ${folder}.`);
});
