import { randomBytes } from 'node:crypto';
import { mkdtemp } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import {
  addVhost,
  type PrivateRabbit,
  type PrivateServer,
  rabbitmqctl,
  type RabbitNode,
  type RabbitOptions,
  type RedisConfig,
  startRabbit,
  startRedis,
} from '../../libs/local/src/servers/index.js';

export interface Vhost {
  url: string;
  name: string;
  /** Runs `rabbitmqctl` on the shared broker: confine it with `-p` and this vhost's name. */
  ctl: (...args: string[]) => Promise<string>;
}

/** An empty folder, which is removed at the end of the run. */
export const freshFolder = (): Promise<string> =>
  mkdtemp(join(process.env.TEST_RUN_FOLDER ?? tmpdir(), 'muster-'));

/** A Redis of the caller's own. */
export const freshRedis = async (config?: RedisConfig): Promise<PrivateServer> =>
  startRedis({ dataDir: await freshFolder(), config });

/** A broker of the caller's own, to kill or to configure. It takes seconds to start: prefer `freshVhost`. */
export const freshRabbit = async (options?: Omit<RabbitOptions, 'dataDir'>): Promise<PrivateRabbit> =>
  startRabbit({ dataDir: await freshFolder(), ...options });

/** An empty vhost on the one broker that all specs share. */
export async function freshVhost(): Promise<Vhost> {
  const { url, node } = await sharedRabbit();
  const name = `test-${randomBytes(6).toString('hex')}`;
  await addVhost(node, name);
  return { url: `${url}/${name}`, name, ctl: (...args) => rabbitmqctl(node, ...args) };
}

async function sharedRabbit(): Promise<{ url: string; node: RabbitNode }> {
  const runFolder = process.env.TEST_RUN_FOLDER;
  if (!runFolder)
    throw new Error('The shared broker belongs to a run of the specs. Elsewhere, use freshRabbit().');
  const answer: any = await json(connect(join(runFolder, 'rabbit.sock')));
  if (answer.error) throw new Error(answer.error);
  return answer;
}
