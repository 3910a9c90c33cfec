import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { chown, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findExecutable, findProgram, freePort, type Package } from '../../libs/local/src/servers/index.js';
import { logTail, tether } from '../../libs/local/src/servers/tether.js';
import { eventually } from './eventually.js';

export interface PostgresProgram {
  version: string;
  bin: string;
}

const run = promisify(execFile);
const NOBODY = 65_534;
const isRoot = process.getuid?.() === 0;

const WITH_PGVECTOR: Package<PostgresProgram> = {
  title: 'PostgreSQL',
  name: 'postgresql',
  oldestVersion: '14',
  condaVersion: 'pgvector',
  condaPackages: ['postgresql', 'pgvector'],
  homebrewName: 'pgvector',
  async locate(bin) {
    const config = findExecutable('pg_config', [bin]);
    if (!config) return undefined;
    const { stdout } = await run(config, ['--bindir', '--sharedir', '--version']).catch(() => ({
      stdout: '',
    }));
    const [bindir = '', sharedir = '', about = ''] = stdout.split('\n');
    const version = /[\d.]+/.exec(about)?.[0];
    return version && existsSync(join(sharedir, 'extension/vector.control'))
      ? { version, bin: bindir }
      : undefined;
  },
};

/** PostgreSQL refuses to run as root, and nobody else may enter root's own cache. */
export async function findPostgres(): Promise<PostgresProgram> {
  if (!isRoot) return findProgram(WITH_PGVECTOR);
  await mkdir('/var/cache/muster', { recursive: true, mode: 0o755 });
  return findProgram(WITH_PGVECTOR, { env: { ...process.env, XDG_CACHE_HOME: '/var/cache' } });
}

/** A server of its own, on loopback. With `isDurable` it syncs its writes, as one in production does. */
export async function startPostgres({ bin }: PostgresProgram, { isDurable = false } = {}) {
  const cwd = await mkdtemp(join(tmpdir(), 'muster-postgres-'));
  if (isRoot) await chown(cwd, NOBODY, NOBODY);
  const asUser = isRoot ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : [];
  const command = (name: string, ...rest: string[]) => {
    const [file = '', ...args] = [...asUser, join(bin, name), '-D', 'data', ...rest];
    return { file, args, cwd, env: { PATH: process.env.PATH } };
  };

  const password = crypto.randomUUID();
  await writeFile(join(cwd, 'password'), password);
  const flags = [
    '-U',
    'muster',
    '-E',
    'UTF8',
    '--locale=C',
    '--no-sync',
    '-A',
    'password',
    '--pwfile=password',
  ];
  const init = command('initdb', ...flags);
  await run(init.file, init.args, init);

  const port = await freePort();
  const log = join(cwd, 'log');
  const listening = ['-h', '127.0.0.1', '-p', String(port), '-k', ''];
  const server = await tether(command('postgres', ...listening, ...(isDurable ? [] : ['-F'])), log);
  await eventually(async () => {
    const said = await logTail(log);
    if (!said.includes('ready to accept connections')) throw new Error(`PostgreSQL is not ready:\n${said}`);
  });
  return {
    url: `postgres://muster:${password}@127.0.0.1:${port}/postgres`,
    async stop() {
      server.signal('SIGQUIT');
      await server.ended();
      await rm(cwd, { recursive: true, force: true });
    },
  };
}
