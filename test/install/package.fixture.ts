import { execFile } from 'node:child_process';
import { linkSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { cp, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { inspect, promisify } from 'node:util';
import { inCheckout } from '../cli/cli.fixture.js';

export const MANIFEST = JSON.parse(readFileSync(inCheckout('package.json'), 'utf8'));

/** Most of what a clone installs, and none of it builds. CI's own `npm ci` shows that these install. */
const FOR_CHECKS =
  /^(@(apidevtools|asyncapi|bufbuild|langchain|learninglocker|nestjs|openai)\/|ox|openai|playwright|vitest|mermaid)/;

/** Answers its stdout. It gets nothing from the npm that may be running these specs. */
export async function run(cwd: string, file: string, ...args: string[]): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_)|^NODE_ENV$/.test(name));
  const ran = promisify(execFile)(file, args, { cwd, env: Object.fromEntries(inherited) });
  return (await ran.catch((error: unknown) => Promise.reject(new Error(inspect(error))))).stdout;
}

/** Those that are committed or could be, so that a change is tested before its commit. */
export async function checkoutFiles(): Promise<string[]> {
  const list = async (...which: string[]) =>
    (await run(inCheckout('.'), 'git', 'ls-files', '-z', ...which)).split('\0');
  const deleted = new Set(['', ...(await list('--deleted'))]);
  return (await list('--cached', '--others', '--exclude-standard')).filter((file) => !deleted.has(file));
}

export async function copyAsRepository(folder: string): Promise<void> {
  for (const file of await checkoutFiles())
    await cp(inCheckout(file), join(folder, file), { preserveTimestamps: true });
  const devDependencies = Object.fromEntries(
    Object.entries(MANIFEST.devDependencies).filter(([name]) => !FOR_CHECKS.test(name)),
  );
  await writeFile(join(folder, 'package.json'), JSON.stringify({ ...MANIFEST, devDependencies }));
  const git = (...args: string[]) =>
    run(folder, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args);
  await git('init', '--quiet');
  await git('add', '--all');
  await git('commit', '--quiet', '--no-gpg-sign', '--no-verify', '--message', 'All');
}

/** A lock file steers npm to the checkout's versions: they are in its cache, and no new release can fail a spec. */
export async function installInto(folder: string, source: string): Promise<void> {
  const { packages, lockfileVersion } = JSON.parse(await readFile(inCheckout('package-lock.json'), 'utf8'));
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, 'package.json'), '{}');
  const lock = { lockfileVersion, packages: { ...packages, '': {} } };
  await writeFile(join(folder, 'package-lock.json'), JSON.stringify(lock));
  await run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source);
}

/** Spares npm the unpacking of what another project has: it still resolves the tree, and mends what differs. */
export function shareDependencies(from: string, to: string, path = 'node_modules'): void {
  mkdirSync(join(to, path), { recursive: true });
  for (const entry of readdirSync(join(from, path), { withFileTypes: true })) {
    const part = join(path, entry.name);
    if (/^node_modules\/(\.|muster-bus$)/.test(part)) continue;
    if (entry.isDirectory()) shareDependencies(from, to, part);
    else if (entry.isFile()) linkSync(join(from, part), join(to, part));
  }
}

export async function installedFiles(project: string): Promise<string[]> {
  const folder = join(project, 'node_modules/muster-bus');
  return (await readdir(folder, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)))
    .filter((file) => !file.startsWith('node_modules/'))
    .sort();
}
