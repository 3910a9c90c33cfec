import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { systemClock } from '../../libs/clock/src/index.js';
import { withLock } from '../../libs/local/src/servers/index.js';
import { installFromConda, isInstalled } from '../../libs/local/src/servers/install.js';
import { findExecutable } from '../../libs/local/src/servers/programs.js';
import { logTail, tether } from '../../libs/local/src/servers/tether.js';
import { within } from '../load.js';
import { packageVersions } from '../versions.js';

const BENCH = new URL('..', import.meta.url);
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'muster');
const INSTALL_LIMIT_MS = 20 * 60_000;

/** Packages that work only after their install script, which may need a compiler. */
const NATIVE = ['better-sqlite3'];

/** Gives their versions. Install scripts are run apart, so one that fails costs only the peer that needs it. */
export async function installPackages(...names: string[]): Promise<Record<string, string>> {
  await once('installed', 'ci', '--ignore-scripts', '--no-audit', '--no-fund');
  for (const name of names.filter((it) => NATIVE.includes(it))) await once(`built-${name}`, 'rebuild', name);
  return packageVersions(BENCH, names);
}

/** Runs npm, unless a mark shows that it has succeeded with this lock file. */
async function once(mark: string, ...args: string[]): Promise<void> {
  const markFile = new URL(`node_modules/.${mark}`, BENCH);
  const lock = readFileSync(new URL('package-lock.json', BENCH), 'utf8');
  if (existsSync(markFile) && readFileSync(markFile, 'utf8') === lock) return;

  const what = `npm ${args.join(' ')}`;
  console.error(`Running ${what} in bench/, which can take minutes`);
  const cwd = fileURLToPath(BENCH);
  const logFile = join(CACHE, 'bench-npm.log');
  await withLock(systemClock, CACHE, async () => {
    const npm = await tether({ file: 'npm', args, cwd, env: process.env }, logFile);
    const exit = await within(what, npm.ended(), INSTALL_LIMIT_MS).finally(() => npm.signal('SIGKILL'));
    if (exit !== 0) throw new Error(`${what} failed:\n${await logTail(logFile)}`);
  });
  writeFileSync(markFile, lock);
}

/** conda-forge's build of Temporal's CLI, which holds the development server. */
export async function installTemporal(): Promise<{ file: string; version: string }> {
  const prefix = join(CACHE, 'temporalio-cli');
  await withLock(systemClock, CACHE, async () => {
    if (isInstalled(prefix)) return;
    const micromamba = findExecutable('micromamba', (process.env.PATH ?? '').split(delimiter));
    if (!micromamba) throw new Error("Temporal's server is installed by micromamba, which is not on PATH.");
    console.error(`Installing Temporal's CLI from conda-forge into ${prefix}`);
    const installing = installFromConda(micromamba, ['temporalio-cli'], prefix, process.env);
    await within('micromamba', installing, INSTALL_LIMIT_MS);
  });
  const file = join(prefix, 'bin', 'temporal');
  const { stdout } = await promisify(execFile)(file, ['--version']);
  return { file, version: stdout.replace('temporal version', '').trim() };
}
