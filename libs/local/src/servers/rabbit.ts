import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Clock, systemClock } from '#clock';
import { Epmd } from './epmd.js';
import { findRabbit } from './find-programs.js';
import { chooseIdentity, type Identity, newSecret, writeSecret } from './identity.js';
import { freePort, LOOPBACK } from './ports.js';
import { type PrivateServer, startServer } from './private-server.js';
import type { RabbitProgram } from './programs.js';
import { nodeEnvironment, RABBIT_USER, rabbitmqctl, type RabbitNode } from './rabbit-node.js';

/** Keys of rabbitmq.conf, such as `{ consumer_timeout: 2000 }` or `listeners.ssl.1` with its `ssl_options.*`. */
export type RabbitConfig = Record<string, string | number | boolean>;

export interface RabbitOptions {
  /** Created if it is missing. The same folder resumes, with the same password. */
  dataDir: string;
  /** Wins over the defaults. */
  config?: RabbitConfig;
  /** Erlang terms, for what rabbitmq.conf can't say, such as `[{rabbit, [{channel_tick_interval, 500}]}].` */
  advancedConfig?: string;
  /** None by default, since each slows the start. One that listens needs a loopback address in `config`. */
  plugins?: string[];
  /** Default: `findRabbit()`. */
  program?: RabbitProgram;
  clock?: Clock;
}

export interface PrivateRabbit extends PrivateServer {
  /** As of its latest start. */
  readonly node: RabbitNode;
  /** Runs `rabbitmqctl`, and answers what it printed. */
  ctl: (...args: string[]) => Promise<string>;
}

export interface PrivateRabbitCluster {
  /** Every node's URL, separated by commas. */
  url: string;
  nodes: PrivateRabbit[];
  stop: () => Promise<void>;
}

/** What the nodes of a cluster have in common. */
interface Site {
  clock: Clock;
  program: RabbitProgram;
  epmd: Epmd;
  /** Erlang's secret, which lets nodes and tools in. */
  cookie: string;
  password?: string;
}

/**
 * What RabbitMQ's own start script passes, less its binding of schedulers to cores, which suits no shared
 * machine. The script itself fails where its path has a space, and would hide the server's pid.
 */
const BOOT_ARGS = '-noinput -s rabbit boot -boot start_sasl +W w +B i +pc unicode +Q 65536 +zdbbl 128000'
  .concat(' -syslog logger [] -syslog syslog_error_logger false -kernel prevent_overlapping_partitions false')
  .split(' ');

/** A new quorum queue's name reaches the disk half a second late, and a crash before that breaks the queue. */
const LINGER_SECONDS = 1;

/** Its one user has every right on the vhost `/`. */
export async function startRabbit(options: RabbitOptions): Promise<PrivateRabbit> {
  return startNode(await siteFor(options), 'muster@localhost', options);
}

/** Forms a new cluster, with a folder for each node under `dataDir`. Nodes can then stop and start one by one. */
export async function startRabbitCluster(
  options: RabbitOptions & { size: number },
): Promise<PrivateRabbitCluster> {
  const site = await siteFor(options);
  site.password = (await chooseIdentity(site.clock, join(options.dataDir, '1'))).password;
  const nodes: PrivateRabbit[] = [];
  const stop = async (): Promise<void> => {
    for (const node of nodes.toReversed()) await node.stop();
  };
  try {
    for (let number = 1; number <= options.size; number++) {
      const name = `muster-${number}@localhost`;
      const peers = [...nodes.map(({ node }) => node.name), name];
      const config = { ...discovery(peers), ...options.config };
      const dataDir = join(options.dataDir, String(number));
      nodes.push(await startNode(site, name, { ...options, dataDir, config }));
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return { url: nodes.map(({ url }) => url).join(','), nodes, stop };
}

const discovery = (peers: string[]): RabbitConfig => ({
  'cluster_formation.peer_discovery_backend': 'classic_config',
  ...Object.fromEntries(peers.map((peer, at) => [`cluster_formation.classic_config.nodes.${at + 1}`, peer])),
});

async function siteFor({ clock = systemClock, program }: RabbitOptions): Promise<Site> {
  program ??= await findRabbit();
  return { clock, program, epmd: new Epmd(clock, program.erlangBin), cookie: newSecret() };
}

async function startNode(site: Site, name: string, options: RabbitOptions): Promise<PrivateRabbit> {
  const { clock, program, epmd, cookie, password } = site;
  const dataDir = resolve(options.dataDir);
  const node: RabbitNode = { name, program, dataDir, epmdPort: 0, distributionPort: 0 };
  const server = await startServer({
    name: 'RabbitMQ',
    clock,
    dataDir,
    password,
    ready: /Server startup complete/,
    cause: /\[error\]|BOOT FAILED/,
    url: (identity) => `amqp://${RABBIT_USER}:${identity.password}@${LOOPBACK}:${identity.port}`,
    async prepare(identity) {
      await writeFiles(dataDir, identity, options);
      await writeSecret(join(dataDir, '.erlang.cookie'), cookie);
      node.epmdPort = await epmd.use(name);
      node.distributionPort = await freePort();
      const env = nodeEnvironment(node);
      return { file: program.erl, args: BOOT_ARGS, cwd: dataDir, env, lingerSeconds: LINGER_SECONDS };
    },
    cleanUp: () => epmd.release(name),
  });
  return Object.assign(server, { node, ctl: (...args: string[]) => rabbitmqctl(node, ...args) });
}

async function writeFiles(dataDir: string, identity: Identity, options: RabbitOptions): Promise<void> {
  const config: RabbitConfig = {
    'listeners.tcp.1': `${LOOPBACK}:${identity.port}`,
    'distribution.listener.interface': LOOPBACK,
    default_user: RABBIT_USER,
    default_pass: identity.password,
    'log.connection.level': 'warning',
    ...options.config,
  };
  const lines = Object.entries(config).map(([key, value]) => `${key} = ${String(value)}\n`);
  await writeSecret(join(dataDir, 'rabbitmq.conf'), lines.join(''));
  await writeSecret(join(dataDir, 'advanced.config'), `${options.advancedConfig ?? '[].'}\n`);
  await writeFile(join(dataDir, 'enabled_plugins'), `[${options.plugins?.join(',') ?? ''}].\n`);
}
