import { execFile } from 'node:child_process';
import { mkdir, readdir, readFile, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { inspect, promisify } from 'node:util';
import { describeWith } from '../support/further-programs.js';
import { findPython, startPython } from '../support/python.js';
import { freshVhost } from '../support/services.js';
import { inCheckout, SLOW_MS, stopAll, User } from './cli.fixture.js';

const DIGEST = { workflow: 'digest', input: { texts: ['One. Two.', 'Three! Four.'] } };
const SUMMARIES = [{ summary: 'One.' }, { summary: 'Three!' }];

let user: User;
beforeEach(async () => (user = await User.create()));
afterEach(stopAll, SLOW_MS);

const read = (path: string) => readFile(join(user.folder, path), 'utf8');

async function node(...args: string[]): Promise<string> {
  const ran = promisify(execFile)(process.execPath, args, { cwd: user.folder });
  return (await ran.catch((error: unknown) => Promise.reject(new Error(inspect(error))))).stdout;
}

/** What `npm install` would do, with this checkout for the copy, and its packages for the registry's. */
async function install(): Promise<void> {
  const { dependencies, devDependencies } = JSON.parse(await read('package.json'));
  for (const [name, source] of Object.entries<string>({ ...dependencies, ...devDependencies })) {
    const link = join(user.folder, 'node_modules', name);
    await mkdir(dirname(link), { recursive: true });
    await symlink(source.startsWith('file:') ? inCheckout('.') : inCheckout(`node_modules/${name}`), link);
  }
}

test('a TypeScript project passes its own type check and tests', async () => {
  await user.json(['init']);
  await install();
  const [, report] = await Promise.all([
    node(inCheckout('node_modules/typescript-native/bin/tsc')),
    node('--import', 'tsx', '--test-reporter', 'tap', 'test/digest.test.ts'),
  ]);
  expect(report).toMatch(/# pass 2\n# fail 0/);
});

test('it writes over nothing, and says what a file that it kept needs', async () => {
  await user.write('My App/package.json', '{"name":"mine"}');
  await symlink(join(user.folder, 'elsewhere'), join(user.folder, 'My App/README.md'));
  const { stdout } = await user.muster(['init', 'My App']);
  expect(stdout).toMatch(
    /kept +package\.json: it needs the scripts.*muster-bus[^]*kept +README[^]*created +agents/,
  );
  expect([await read('My App/package.json'), await readdir(user.folder)]).toEqual([
    '{"name":"mine"}',
    ['My App'],
  ]);
  const { items } = await user.json(['init', 'My App']);
  expect(new Set(items.map(({ change }: any) => change))).toEqual(new Set(['kept', 'unchanged']));

  const { code, stderr } = await user.muster(['init', 'My App/package.json']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('a file is where a folder must be')]);
});

test('without npm, it says so and leaves no part of the copy', async () => {
  const { code, stderr } = await user.muster(['init'], { env: { PATH: '' } });
  expect([code, stderr]).toEqual([1, expect.stringContaining('npm is not on PATH')]);
  expect(await readdir(join(user.folder, 'vendor'))).toEqual([]);
});

await describeWith('a Python project', findPython, (python) => {
  test(
    'runs its workflow, on the SDK that it requires',
    async () => {
      await user.json(['init', '--python']);
      const sdk = join(user.folder, (await read('requirements.txt')).trim());
      const { client } = await user.dev(['agents'], { env: { MUSTER_AMQP_URL: (await freshVhost()).url } });
      const env = { PYTHONPATH: join(sdk, 'src'), XDG_STATE_HOME: user.stateFolder };
      const worker = await startPython(python, ['-m', 'muster_bus', 'agents/summarise.py'], env, user.folder);
      expect(await client.call(DIGEST).finally(() => worker.kill())).toEqual(SUMMARIES);
    },
    SLOW_MS,
  );
});
