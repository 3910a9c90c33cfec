import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';

export interface RedisProgram {
  version: string;
  server: string;
}

export interface RabbitProgram {
  version: string;
  /** The folder that holds `plugins` and `escript`. */
  home: string;
  erl: string;
  /** The folder that holds `epmd`, `escript` and `erl_call`. */
  erlangBin: string;
}

/** How to recognise a server's programs, and where to get them. */
export interface Package<Program extends { version: string }> {
  title: string;
  /** Debian, conda-forge and the program itself all use this name. */
  name: string;
  oldestVersion: string;
  /** Absent if conda-forge doesn't have it. */
  condaVersion?: string;
  /** What to ask conda-forge for, where that is not just `name` at `condaVersion`. */
  condaPackages?: string[];
  homebrewName: string;
  /** The program in `bin`, if there is one. What it depends on may be in any of `bins`. */
  locate(bin: string, bins: string[]): Program | undefined | Promise<Program | undefined>;
}

export const REDIS: Package<RedisProgram> = {
  title: 'Redis',
  name: 'redis-server',
  oldestVersion: '7.0',
  condaVersion: '8',
  homebrewName: 'redis',
  async locate(bin) {
    const server = findExecutable('redis-server', [bin]);
    if (!server) return undefined;
    const { stdout } = await promisify(execFile)(server, ['--version']).catch(() => ({ stdout: '' }));
    const version = /\bv=([\d.]+)/.exec(stdout)?.[1];
    return version ? { version, server } : undefined;
  },
};

/** Debian and conda-forge put a wrapper in `bin`, and the script itself in one of the other two places. */
const RABBIT_SCRIPT_FOLDERS = ['.', '../lib/rabbitmq/bin', '../lib/rabbitmq/sbin'];

export const RABBIT: Package<RabbitProgram> = {
  title: 'RabbitMQ',
  name: 'rabbitmq-server',
  oldestVersion: '3.10',
  condaVersion: '4.2',
  homebrewName: 'rabbitmq',
  locate(bin, bins) {
    const erlang = locateErlang([bin, ...bins]);
    if (!erlang) return undefined;
    for (const folder of RABBIT_SCRIPT_FOLDERS) {
      const script = findExecutable('rabbitmq-server', [join(bin, folder)]);
      if (!script) continue;
      const home = dirname(dirname(realpathSync(script)));
      const version = versionIn(join(home, 'plugins'), 'rabbit');
      if (version) return { version, home, ...erlang };
    }
    return undefined;
  },
};

function locateErlang(bins: string[]): Pick<RabbitProgram, 'erl' | 'erlangBin'> | undefined {
  const erl = findExecutable('erl', bins);
  if (!erl) return undefined;
  const root = dirname(dirname(realpathSync(erl)));
  const version = versionIn(root, 'erts');
  return version ? { erl, erlangBin: join(root, `erts-${version}`, 'bin') } : undefined;
}

/** Erlang keeps each of its applications in a folder named NAME-VERSION. */
function versionIn(folder: string, application: string): string | undefined {
  const entries = existsSync(folder) ? readdirSync(folder) : [];
  return entries.find((entry) => entry.startsWith(`${application}-`))?.slice(application.length + 1);
}

export function findExecutable(name: string, bins: string[]): string | undefined {
  return bins.map((bin) => resolve(bin, name)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
