import { type ConfirmChannel, connect, type ConsumeMessage, type Options } from 'amqplib';
import { userIn } from '#bus';
import { addVhost, freePort } from '#local';
import { User } from '../cli/cli.fixture.js';
import { api, ProcessFleet } from '../support/process-fleet.js';
import { freshRabbit, freshRedis } from '../support/services.js';

const VERDICTS = 'amq.rabbitmq.reply-to';

/** Users belong to a whole broker, so it has one of its own. The namespace `bank` lives on the vhost `bank`. */
export async function guardedFleet() {
  const port = await freePort();
  const config = { 'management.tcp.ip': '127.0.0.1', 'management.tcp.port': port };
  const [redis, rabbit, operator] = await Promise.all([
    freshRedis(),
    freshRabbit({ plugins: ['rabbitmq_management'], config }),
    User.create(),
  ]);
  await addVhost(rabbit.node, 'bank');
  const env = { MUSTER_NAMESPACE_AMQP_URLS: `bank=${rabbit.url}/bank`, MUSTER_TRUSTED_BROKER_USERS: 'relay' };
  const processes = new ProcessFleet({ amqpUrl: rabbit.url, redisUrl: redis.url, env });
  const [coordinator, watchdog] = await Promise.all([processes.coordinator(), processes.watchdog()]);
  await Promise.all([coordinator.ready(), watchdog.ready()]);

  const managementUrl = `http://muster:${new URL(rabbit.url).password}@127.0.0.1:${port}`;
  const cli = {
    MUSTER_URL: coordinator.url,
    MUSTER_TOKEN: processes.token,
    MUSTER_MANAGEMENT_URL: managementUrl,
  };
  const credentials = (args: string[], more = {}) =>
    operator.muster(['agents', 'credentials', ...args], { env: { ...cli, ...more } });
  return {
    rabbit,
    processes,
    coordinator,
    watchdog,
    managementUrl,
    credentials,
    in: (namespace: string) => api(coordinator.url, processes.token, { 'muster-namespace': namespace }),
    async urlFor(namespace: string, agent: string): Promise<string> {
      const { code, stdout, stderr } = await credentials([agent, '--namespace', namespace]);
      if (code !== 0) throw new Error(stderr);
      return stdout.trim();
    },
    async stop() {
      await processes.stop();
      await Promise.all([redis.stop(), rabbit.kill()]);
    },
  };
}

/** Works on a channel of plain amqplib. If the broker closes that, it rejects with the broker's words. */
export async function onChannel<T>(url: string, work: (channel: ConfirmChannel) => Promise<T>): Promise<T> {
  const connection = (await connect(url, { noDelay: true })).on('error', () => undefined);
  try {
    const channel = await connection.createConfirmChannel();
    return await new Promise<T>(
      (resolve, reject) => void work(channel.on('error', reject)).then(resolve, reject),
    );
  } finally {
    await connection.close().catch(() => undefined);
  }
}

export function publish(channel: ConfirmChannel, exchange: string, key: string, body: unknown, options = {}) {
  channel.publish(exchange, key, Buffer.from(JSON.stringify(body)), options);
  return channel.waitForConfirms();
}

/** Takes the next task out of a queue. */
export const takeTask = (url: string, queue: string) =>
  onChannel(url, async (channel) => {
    const { content, properties } = await new Promise<ConsumeMessage>(
      (resolve) => void channel.consume(queue, (task) => resolve(task!), { noAck: true }),
    );
    const { id, token } = JSON.parse(`${content}`);
    return {
      attempt: { id, token },
      route: properties.replyTo as string,
      hash: properties.headers!['muster-hash'],
    };
  });

/** Sends one reply, and gives the verdict. */
export const say = (
  url: string,
  route: string,
  reply: object,
  options: Options.Publish = { userId: userIn(url) },
) =>
  onChannel(url, async (channel): Promise<any> => {
    let hear!: (verdict: unknown) => void;
    const verdict = new Promise((resolve) => (hear = resolve));
    await channel.consume(VERDICTS, (answer) => hear(JSON.parse(`${answer?.content ?? '[]'}`)[0]), {
      noAck: true,
    });
    await publish(channel, 'muster.replies', route, reply, { ...options, replyTo: VERDICTS });
    return verdict;
  });
