import { spawn } from 'node:child_process';
import { chmod, chown, cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { inCheckout, Running, stopAll } from '../cli/cli.fixture.js';
import { freshRedis, freshVhost } from '../support/services.js';
import {
  copyAsRepository,
  installedFiles,
  installInto,
  MANIFEST,
  run,
  shareDependencies,
} from './package.fixture.js';

const TARBALL = `muster-bus-${MANIFEST.version}.tgz`;
const INSTALL_LIMIT_MS = 600_000;
/** Root runs the commands as nobody, who can't write to what root installed. */
const STRANGER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

const TYPES = `
  import { defineAgent, type MusterClient } from 'muster-bus';
  import { Agent } from 'muster-bus/nest';
  import { runAgent } from 'muster-bus/testing';
  const count = defineAgent({ name: 'count', run: (input: { text: string }) => input.text.length });
  export async function use(client: MusterClient) {
    // @ts-expect-error The output is the agent's.
    const text: string = await client.call(count, { text: '' });
    // @ts-expect-error So is the input.
    await runAgent(count, { txet: text });
    // @ts-expect-error An option of the worker's own types.
    Agent({ name: 'one', onReload: (wanted) => wanted.nothing });
  }`;

let scratch: string;
const at = (...path: string[]) => join(scratch, ...path);

/** From a checkout that has been worked in: it is built, and a source has been deleted since. */
async function pack(checkout: string): Promise<string> {
  await symlink(inCheckout('node_modules'), join(checkout, 'node_modules'));
  await cp(inCheckout('dist'), join(checkout, 'dist'), { recursive: true });
  for (const file of ['engine/src/gone.js', 'engine/src/gone.d.ts', 'store/src/redis/lua/gone.lua'])
    await writeFile(join(checkout, 'dist/libs', file), '');
  await run(checkout, 'npm', 'pack', '--loglevel=error', '--pack-destination', scratch);
  return at(TARBALL);
}

beforeAll(async () => {
  // Not in the run's folder, which only its owner may enter.
  scratch = await mkdtemp(join(tmpdir(), 'muster-install-'));
  await chmod(scratch, 0o755);
  await copyAsRepository(at('checkout'));
  const [tarball] = await Promise.all([
    pack(at('checkout')),
    installInto(at('git'), `git+file://${at('checkout')}`),
  ]);
  shareDependencies(at('git'), at('tarball'));
  await installInto(at('tarball'), tarball);
}, INSTALL_LIMIT_MS);
afterEach(stopAll);
afterAll(() => rm(scratch, { recursive: true, force: true }));

/** Runs the installed command, for a user with a home of their own and no servers. */
async function userOf(project: string, settings: Record<string, string> = {}) {
  const home = await mkdtemp(at('home-'));
  if (STRANGER) for (const folder of [home, project]) await chown(folder, STRANGER.uid, STRANGER.gid);
  const PATH = [dirname(process.execPath), process.env.PATH].join(':');
  const env = { PATH, HOME: home, TMPDIR: home, MUSTER_SERVERS_PATH: home, ...settings };
  const bin = join(project, 'node_modules/.bin/muster');
  return (...args: string[]) => new Running(spawn(bin, args, { cwd: project, env, ...STRANGER }));
}

test('both ways give the same files, with nothing stale and nothing of the tests', async () => {
  const files = await installedFiles(at('tarball'));
  expect(files).toEqual(await installedFiles(at('git')));
  expect(
    files.filter((file) => /\.(spec|fixture)\.|\.(map|tsbuildinfo|pyc)$|(?<!\.d)\.tsx?$/.test(file)),
  ).toEqual([]);
  expect(files).toEqual(expect.arrayContaining(['LICENSE', 'sdks/python/LICENSE']));
});

test.each(['tarball', 'git'])(
  'from %s, init, dev and run complete a run, and the console loads',
  async (way) => {
    const [redis, vhost] = await Promise.all([freshRedis(), freshVhost()]);
    onTestFinished(() => redis.kill());
    const muster = await userOf(at(way), { MUSTER_REDIS_URL: redis.url, MUSTER_AMQP_URL: vhost.url });
    const init = await muster('init').ended;
    expect(init).toMatchObject({ code: 0, stdout: expect.not.stringMatching(/created +vendor/) });

    const dev = muster('dev', 'agents', '--port', '0', '--json');
    const { url } = JSON.parse((await dev.prints('stdout', /^.*\n/))[0]);
    const ran = await muster('run', 'digest', '--input', '{"texts":["One. Two."]}', '--wait', '--json').ended;
    expect(JSON.parse(ran.stdout)).toMatchObject({ output: [{ summary: 'One.' }] });

    const page = await (await fetch(url)).text();
    const assets = [...page.matchAll(/(?:src|href)="\.\/([^"]+)"/g)].map(([, path]) => path);
    expect(assets).toContainEqual(expect.stringMatching(/\.js$/));
    for (const path of assets) expect((await fetch(`${url}/${path}`)).status, path).toBe(200);
    expect(await dev.stop()).toMatchObject({ code: 0 });
  },
);

test('with no RabbitMQ or Redis, dev says how to get them and how to do without', async () => {
  const muster = await userOf(at('tarball'));
  const { code, stderr } = await muster('dev', '--port', '0').ended;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/has no Redis[^]*--memory/)]);
});

test('a new project gets the whole package, from an install that its user may only read', async () => {
  const muster = await userOf(at('git'));
  expect(await muster('init', 'shop').ended).toMatchObject({ code: 0 });
  const { dependencies } = JSON.parse(await readFile(at('git/shop/package.json'), 'utf8'));
  const copy = dependencies['muster-bus'].replace('file:', '');
  const listed = (await run(at('git/shop'), 'tar', '--list', '--file', copy)).replaceAll(/^package\//gm, '');
  expect(listed.trim().split('\n').sort()).toEqual(await installedFiles(at('tarball')));
});

test.each([
  ['nodenext', 'types.mts', 'types.cts'],
  ['preserve', 'types.ts'],
])('the types resolve, strictly and with no devDependency, under the module %s', async (module, ...files) => {
  const folder = at('tarball', module);
  await mkdir(join(folder, 'node_modules/@types'), { recursive: true });
  await symlink(inCheckout('node_modules/@types/node'), join(folder, 'node_modules/@types/node'));
  for (const file of files) await writeFile(join(folder, file), TYPES);
  const compilerOptions = {
    module,
    moduleResolution: module === 'preserve' ? 'bundler' : module,
    lib: ['es2023'],
    types: ['node'],
    strict: true,
    skipLibCheck: false,
    noEmit: true,
  };
  await writeFile(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  expect(await run(folder, process.execPath, inCheckout('node_modules/typescript-native/bin/tsc'))).toBe('');
});

test('CommonJS can require each entry', async () => {
  const script = `console.log(
    typeof require('muster-bus').defineAgent,
    typeof require('muster-bus/nest').MusterModule,
    typeof require('muster-bus/testing').createTestFleet)`;
  expect(await run(at('tarball'), process.execPath, '--eval', script)).toBe('function function function\n');
});

test('each library in the console has its notice', async () => {
  const notices = await readFile(at('git/node_modules/muster-bus/dist/apps/console/licences.md'), 'utf8');
  const sections = notices.split(/^## /m).slice(1);
  expect(sections).toContainEqual(expect.stringMatching(/^react-dom /));
  expect(sections.filter((section) => !/copyright/i.test(section))).toEqual([]);
});
