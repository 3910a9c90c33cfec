import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { tether } from '../../libs/local/src/servers/tether.js';
import { findExecutable, findProgram, type Package } from './further-programs.js';
import { freshFolder } from './services.js';

export interface Python {
  version: string;
  file: string;
}

type Env = Record<string, string | undefined>;

export const PYTHON_SDK = fileURLToPath(new URL('../../sdks/python', import.meta.url));

const TOOLS = ['pydantic', 'mypy', 'ruff', 'pip', 'setuptools', 'wheel'];

/** Whichever test comes first installs for all, so conda-forge is asked once. */
const pythonWith = (...modules: string[]): Package<Python> => ({
  title: `Python (with ${modules.join(', ')})`,
  name: 'python3-pika',
  oldestVersion: '3.10',
  condaVersion: '3.11',
  condaPackages: ['python=3.11', 'pika', 'pydantic=2', 'mypy=2.3', 'ruff=0.16', 'pip', 'setuptools', 'wheel'],
  homebrewName: 'python',
  async locate(bin) {
    const file = findExecutable('python3', [bin]);
    if (!file) return undefined;
    const probe = `import importlib.util as u, sys; assert all(map(u.find_spec, sys.argv[1:])); print(sys.version)`;
    const found = await promisify(execFile)(file, ['-c', probe, ...modules]).catch(() => undefined);
    return found && { version: found.stdout.split(' ')[0]!, file };
  },
});

/** A Python that can run the SDK. */
export const findPython = (): Promise<Python> => findProgram(pythonWith('pika'));

/** One that can also check it, and build it. */
export const findPythonWithTools = (): Promise<Python> => findProgram(pythonWith('pika', ...TOOLS));

/** Runs Python with the SDK on its path, and no `MUSTER_` variables but these. It can't outlive this process. */
export async function startPython({ file }: Python, args: string[], env: Env = {}, cwd?: string) {
  const folder = await freshFolder();
  const logFile = join(folder, 'python.log');
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('MUSTER_'));
  const whole = {
    ...Object.fromEntries(inherited),
    PYTHONPATH: join(PYTHON_SDK, 'src'),
    PYTHONUNBUFFERED: '1',
    XDG_STATE_HOME: folder,
    ...env,
  };
  const child = await tether({ file, args, cwd: cwd ?? folder, env: whole }, logFile);
  return {
    /** Its stdout and stderr so far. */
    output: () => readFileSync(logFile, 'utf8'),
    signal: (name: NodeJS.Signals) => child.signal(name),
    /** The exit code, or the name of the signal that ended it. */
    get exited() {
      return child.ended();
    },
    async kill() {
      child.signal('SIGKILL');
      await child.ended();
    },
  };
}

/** Runs it to its end. */
export async function runPython(...how: Parameters<typeof startPython>) {
  const running = await startPython(...how);
  return { code: await running.exited, output: running.output() };
}
