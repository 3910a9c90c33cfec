import { execFile } from 'node:child_process';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { findExecutable, findProgram, type Package } from '../../support/further-programs.js';
import { freshFolder } from '../../support/services.js';

export const ROOT = fileURLToPath(new URL('../../../', import.meta.url));
export const run = promisify(execFile);

/** The parts of `docker-compose config` that the specs read. */
export interface Service {
  image: string;
  build?: { context: string; dockerfile: string };
  command: string[] | null;
  entrypoint: string[] | null;
  environment?: Record<string, string>;
  networks: Record<string, null>;
  ports?: { host_ip?: string; published: string; target: number }[];
  volumes?: { type: string; source: string; target: string; read_only?: boolean }[];
  configs?: { source: string; target: string }[];
  depends_on?: Record<string, { condition: string }>;
  healthcheck?: { test: string[] };
  restart?: string;
  stop_grace_period?: string;
}

export interface Config {
  services: Record<string, Service>;
  configs: Record<string, { content: string }>;
  networks: Record<string, { internal?: boolean }>;
}

export interface ComposeProgram {
  version: string;
  file: string;
}

const CONDA_VERSION = '5';

const COMPOSE: Package<ComposeProgram> = {
  title: 'Docker Compose',
  name: 'docker-compose',
  oldestVersion: '2.23.1',
  condaVersion: CONDA_VERSION,
  homebrewName: 'docker-compose',
  async locate(bin) {
    const file = findExecutable('docker-compose', [bin]);
    if (!file) return undefined;
    const { stdout } = await run(file, ['version', '--short']).catch(() => ({ stdout: '' }));
    // conda-forge's build doesn't know its own version.
    const version = stdout.trim() === 'dev' ? CONDA_VERSION : /\d[\d.]+/.exec(stdout)?.[0];
    return version ? { version, file } : undefined;
  },
};

export const findCompose = (): Promise<ComposeProgram> => findProgram(COMPOSE);

/** A copy of the files that Compose reads, so that the checkout's own .env is neither read nor written. */
export async function freshProject({ file }: ComposeProgram) {
  const folder = join(await freshFolder(), 'a checkout');
  for (const name of ['docker-compose.yml', 'deploy'])
    await cp(join(ROOT, name), join(folder, name), { recursive: true });
  return {
    folder,
    writeEnv: () => run('sh', [join(folder, 'deploy/compose/write-env.sh')]),
    async config(env: NodeJS.ProcessEnv = {}): Promise<Config> {
      const options = { cwd: folder, env: { HOME: folder, ...env } };
      const { stdout } = await run(file, ['config', '--format', 'json'], options);
      // What it prints is a compose file again, in which a dollar sign is written twice.
      return JSON.parse(stdout.replaceAll('$$', '$'));
    },
  };
}

export const shareNetwork = (one: Service, other: Service): boolean =>
  Object.keys(one.networks).some((network) => network in other.networks);
