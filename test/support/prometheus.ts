import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, LOOPBACK } from '../../libs/local/src/servers/ports.js';
import { logTail, tether } from '../../libs/local/src/servers/tether.js';
import { eventually } from './eventually.js';
import { findExecutable, findProgram, type Package } from './further-programs.js';
import { freshFolder } from './services.js';

export interface PrometheusProgram {
  version: string;
  prometheus: string;
  promtool: string;
}

/** conda-forge's build has no promtool, so it is not asked for. */
const PROMETHEUS: Package<PrometheusProgram> = {
  title: 'Prometheus',
  name: 'prometheus',
  oldestVersion: '2.42',
  homebrewName: 'prometheus',
  async locate(bin) {
    const [prometheus, promtool] = ['prometheus', 'promtool'].map((name) => findExecutable(name, [bin]));
    if (!prometheus || !promtool) return undefined;
    const { stdout, stderr } = await promisify(execFile)(promtool, ['--version']);
    const version = /version ([\d.]+)/.exec(stdout + stderr)?.[1];
    return version ? { version, prometheus, promtool } : undefined;
  },
};

export const findPrometheus = (): Promise<PrometheusProgram> => findProgram(PROMETHEUS);

/** Answers promtool's exit code, and all that it printed. */
export function promtool({ promtool: file }: PrometheusProgram, args: string[], input = '') {
  return new Promise<{ code: number | null; said: string }>((resolve) => {
    const child = execFile(file, args, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, said: stdout + stderr }),
    );
    // It reads its input only for some commands, and may have ended already.
    child.stdin!.on('error', () => undefined).end(input);
  });
}

export interface Sample {
  labels: Record<string, string>;
  value: number;
}

/** A server of its own, on loopback. `config` is its prometheus.yml. */
export async function startPrometheus({ prometheus: file }: PrometheusProgram, config: object) {
  const cwd = await freshFolder();
  const address = `${LOOPBACK}:${await freePort()}`;
  const log = join(cwd, 'log');
  await writeFile(join(cwd, 'config.yml'), JSON.stringify(config));
  const args = ['--config.file=config.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`];
  const server = await tether({ file, args, cwd, env: {} }, log);

  async function ask(path: string, parameters: Record<string, string> = {}) {
    const response = await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`);
    const text = await response.text();
    if (!response.ok) throw new Error(`Prometheus refused ${JSON.stringify(parameters)}: ${text}`);
    return JSON.parse(text).data;
  }

  async function query(expression: string): Promise<Sample[]> {
    const { result } = await ask('query', { query: expression });
    return result.map(({ metric, value }: any) => ({ labels: metric, value: Number(value[1]) }));
  }

  await eventually(() => query('up')).catch(async () => {
    throw new Error(`Prometheus did not start:\n${await logTail(log)}`);
  });
  return {
    ask,
    query,
    async stop() {
      server.signal('SIGKILL');
      await server.ended();
    },
  };
}
