import { writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import pg from 'pg';
import { findRedis, freePort } from '../../../libs/local/src/servers/index.js';
import { nodeEnvironment } from '../../../libs/local/src/servers/rabbit-node.js';
import { logTail, tether } from '../../../libs/local/src/servers/tether.js';
import { findPostgres, startPostgres } from '../../support/postgres.js';
import { freshFolder, freshRabbit } from '../../support/services.js';
import type { Container } from './host.fixture.js';
import { type Config, run, type Service } from './project.fixture.js';

// This machine's servers stand in for the official images, set up as the compose file says.

export const SERVERS: Record<string, (service: Service, config: Config) => Promise<Container>> = {
  rabbitmq,
  redis,
  postgres,
};

/** Runs one of a server's own tools, with its usual port among the arguments changed for the one that it has. */
const toolsIn =
  (bin: string, { inside, here }: NonNullable<Container['port']>, env: NodeJS.ProcessEnv = {}) =>
  ([tool = '', ...args]: string[]) =>
    run(
      join(bin, tool),
      args.map((arg) => (arg === String(inside) ? String(here) : arg)),
      { env },
    );

async function redis({ command, environment }: Service): Promise<Container> {
  const [{ server }, cwd, here] = await Promise.all([findRedis(), freshFolder(), freePort()]);
  const [program = '', ...flags] = command!;
  const args = [...flags, '--bind', '127.0.0.1', '--port', String(here)];
  const [bin, log, port] = [dirname(server), join(cwd, 'log'), { inside: 6379, here }];
  const process = await tether({ file: join(bin, program), args, cwd, env: { ...environment } }, log);
  return {
    port,
    process,
    exec: toolsIn(bin, port, environment),
    log: () => logTail(log),
    stop() {
      process.signal('SIGKILL');
      return process.ended();
    },
  };
}

async function rabbitmq({ configs = [] }: Service, config: Config): Promise<Container> {
  const folder = await freshFolder();
  let settings = '';
  for (const { source, target } of configs) {
    const { content } = config.configs[source]!;
    if (/^\/etc\/rabbitmq\/conf\.d\/.*\.conf$/.test(target)) settings += content;
    else await writeFile(join(folder, basename(target)), content);
  }
  const lines = settings.replaceAll('/etc/rabbitmq', folder).trim().split('\n');
  const broker = await freshRabbit({ config: Object.fromEntries(lines.map((line) => line.split(' = '))) });
  const { program } = broker.node;
  return {
    port: { inside: 5672, here: Number(new URL(broker.url).port) },
    exec: ([tool = '', ...args]) =>
      run(join(program.erlangBin, 'escript'), [join(program.home, 'escript', tool), ...args], {
        env: nodeEnvironment(broker.node),
      }),
    stop: () => broker.kill(),
  };
}

async function postgres({ environment = {} }: Service): Promise<Container> {
  const program = await findPostgres();
  const server = await startPostgres(program);
  // What the image's entry point makes of these variables.
  const { POSTGRES_USER = '', POSTGRES_PASSWORD = '', POSTGRES_DB = '' } = environment;
  const client = new pg.Client(server.url);
  await client.connect();
  await client.query(`create database ${pg.escapeIdentifier(POSTGRES_DB)}`);
  await client.query(
    `alter role ${pg.escapeIdentifier(POSTGRES_USER)} password ${pg.escapeLiteral(POSTGRES_PASSWORD)}`,
  );
  await client.end();
  const port = { inside: 5432, here: Number(new URL(server.url).port) };
  return { port, exec: toolsIn(program.bin, port), stop: () => server.stop() };
}
