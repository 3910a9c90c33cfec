import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect } from 'amqplib';
import { MusterClient } from 'muster-bus';
import { descendants, livePids } from '../../libs/local/src/servers/processes.fixture.js';
import { eventually } from '../support/eventually.js';
import { freshVhost } from '../support/services.js';
import { FLEET, type Running, SLOW_MS, stopAll, User } from './cli.fixture.js';

const FIRST_CONTACT = `import { defineAgent } from 'muster-bus';

export default defineAgent({
  name: 'summarise',
  concurrency: 8,
  async run(input: { text: string }, task) {
    return { summary: input.text.slice(0, 80) };
  },
});
`;

let user: User;
beforeEach(async () => (user = await User.create()));
afterEach(stopAll, SLOW_MS);

const startedBy = ({ child }: Running): number[] => descendants(child.pid!).map(({ pid }) => pid);
const areGone = (pids: number[]) => eventually(() => expect(livePids(pids)).toEqual([]));
const slowTest = (name: string, work: () => Promise<void>) => test(name, work, SLOW_MS);

slowTest('first contact, in a folder with nothing but the agent', async () => {
  await user.write('agents/summarise.ts', FIRST_CONTACT);
  execFileSync('git', ['init', '--quiet'], { cwd: user.folder });
  // The default port may be a real muster dev's.
  const dev = user.start(['dev', 'agents/'], { env: { MUSTER_PORT: '0' } });
  await dev.prints('stdout', /Muster is ready at http[^]*muster run summarise --input JSON --wait/);

  const run = await user.muster(['run', 'summarise', '--input', '{"text":"…"}', '--wait']);
  expect([run.code, JSON.parse(run.stdout)]).toEqual([0, { summary: '…' }]);
  const [id = ''] = /[\da-f]{24}/.exec(run.stderr) ?? [];
  expect((await user.muster(['trace', id])).stdout).toMatch(/summarise +started on[^]*run +completed in/);

  expect(execFileSync('git', ['status', '--short'], { cwd: user.folder, encoding: 'utf8' })).toBe(
    '?? agents/\n',
  );
  const record = join(user.stateFolder, 'muster', 'dev', `${dev.child.pid}.json`);
  for (const file of [
    record,
    join(user.folder, '.muster', 'token'),
    join(user.folder, '.muster', 'dev.json'),
  ]) {
    expect((await stat(file)).mode & 0o777).toBe(0o600);
  }

  const credentials = ['agents', 'credentials', 'summarise'];
  const [made, rotated] = [await user.json(credentials), await user.json(credentials)];
  await expect(connect(made.url)).rejects.toThrow(/ACCESS.REFUSED/);
  await (await connect(rotated.url)).close();
  const { url, token } = JSON.parse(await readFile(record, 'utf8'));
  await user.json([...credentials, '--revoke', '--url', url, '--token', token]);
  await expect(connect(rotated.url)).rejects.toThrow(/ACCESS.REFUSED/);

  const started = startedBy(dev);
  expect(started.length).toBeGreaterThanOrEqual(2);
  expect((await dev.stop('SIGTERM')).code).toBe(0);
  await areGone(started);
  expect(existsSync(record)).toBe(false);
});

slowTest('the same --data resumes an open run, and only the missing server is started', async () => {
  const env = { MUSTER_AMQP_URL: (await freshVhost()).url };
  const first = await user.dev([FLEET, '--data', 'kept'], { env });
  expect(first.ready.amqpUrl).toBe(env.MUSTER_AMQP_URL);
  expect(await readdir(join(user.folder, 'kept'))).not.toContain('rabbitmq');
  const { id } = await first.client.start({ workflow: 'signalled' });
  await first.client.apply('{ kind: Agent, name: echo, ceiling: 3 }');
  expect((await first.running.stop('SIGINT')).code).toBe(0);

  const second = await user.dev([FLEET, '--data', 'kept'], { env });
  expect(second.ready.token).toBe(first.ready.token);
  expect((await second.client.agent('echo')).ceiling).toBe(3);
  await second.client.signal(id, 'go', 'resumed');
  expect(await second.client.run(id, { wait: '1m' })).toMatchObject({
    state: 'completed',
    output: 'resumed',
  });
});

slowTest('--memory keeps nothing, and --json prints one line whatever agents print', async () => {
  await user.write('.env', 'MUSTER_TOKEN=chosen\nPROVIDER_KEY=from-file\n');
  const { running, ready, client } = await user.dev([FLEET, '--memory']);
  expect(ready).toEqual({ url: expect.any(String), token: 'chosen', amqpUrl: null, redisUrl: null });
  const run = await client.start({ agent: 'variable', input: 'PROVIDER_KEY' }, { wait: '1m' });
  expect(run.output).toBe('from-file');

  const { code, stdout, stderr } = await running.stop();
  expect([code, stdout]).toEqual([0, `${JSON.stringify(ready)}\n`]);
  expect(stderr).toMatch(/The agents are loaded[^]*nothing is kept/);
  expect(await readdir(user.folder)).toEqual(['.env']);
});

slowTest('a signal while the servers start stops them, and exits 0', async () => {
  const dev = user.start(['dev', '--port', '0', '--json']);
  const log = join(user.folder, '.muster', 'rabbitmq', 'server.log');
  await eventually(() => stat(log), { timeoutMs: SLOW_MS });
  const started = startedBy(dev);
  expect(started).not.toEqual([]);
  expect(await dev.stop()).toMatchObject({ code: 0, stdout: '' });
  await areGone(started);
});

slowTest('a signal ends a start that an agent holds up', async () => {
  await user.write(
    'stuck.mjs',
    'console.log("loading"); await new Promise(() => setInterval(() => {}, 1000));',
  );
  const dev = user.start(['dev', '.', '--port', '0']);
  await dev.prints('stdout', /loading/);
  expect((await dev.stop('SIGINT')).code).toBe(0);
});

test.each([
  ['flow.yaml', '{ kind: Workflow, name: flow, steps: { one: { agent: nobody } } }', /line 1.*nobody/],
  ['greet.js', 'export default {{', /Could not load.*greet\.js/],
])(
  'a mistake in %s at the start is shown, and a save mends it',
  async (file, mistake, said) => {
    const mended = {
      'flow.yaml': '{ kind: Workflow, name: flow, steps: { one: { agent: greet } } }',
      'greet.js': `import { defineAgent } from 'muster-bus';
      export default defineAgent({ name: 'greet', run: () => 'hello' });`,
    };
    for (const [name, text] of Object.entries({ ...mended, [file]: mistake })) await user.write(name, text);
    const dev = user.start(['dev', '.', '--memory', '--port', '0'], {
      env: { MUSTER_TOKEN: 'a-token-for-this-test-alone' },
    });
    const [, url] = await dev.prints('stdout', /ready at (\S+)[^]*mend the mistake above/);
    await dev.prints('stderr', said);
    await user.write(file, mended[file]);
    await dev.prints('stderr', /Reloaded/);
    const client = new MusterClient({ url: url!, token: 'a-token-for-this-test-alone' });
    expect(await client.call({ workflow: 'flow' })).toEqual({ one: 'hello' });
    client.close();
    expect((await dev.stop()).code).toBe(0);
  },
  SLOW_MS,
);

slowTest('with --json, a mistake that only the coordinator can find stops what was started', async () => {
  await user.write('agents/flow.yaml', 'kind: Workflow\nname: lost\nsteps:\n  one: { agent: nobody }\n');
  const env = { MUSTER_AMQP_URL: (await freshVhost()).url };
  const { code, stdout, stderr } = await user.muster(['dev', 'agents', '--port', '0', '--json'], { env });
  expect([code, stdout]).toEqual([1, '']);
  expect(JSON.parse(stderr.trim().split('\n').at(-1)!).error.message).toMatch(/flow\.yaml, line 4.*nobody/);
  expect(await readFile(join(user.folder, '.muster', 'redis', 'server.log'), 'utf8')).toContain('SIGTERM');
});

slowTest('of several, the nearest is used; a killed one is passed over', async () => {
  const [left, right] = [join(user.folder, 'left'), join(user.folder, 'right')];
  await mkdir(join(left, 'below'), { recursive: true });
  await mkdir(right);
  const [near, far] = await Promise.all([
    user.dev([FLEET, '--memory'], { cwd: left }),
    user.dev(['--memory'], { cwd: right }),
  ]);
  expect((await user.json(['agents'], { cwd: join(left, 'below') })).items).toHaveLength(3);
  const { code, stderr } = await user.muster(['agents']);
  expect(code).toBe(1);
  for (const { ready } of [near, far]) expect(stderr).toContain(`--url ${ready.url}`);

  await near.running.stop('SIGKILL');
  // As if its pid had since been given to another process.
  const record = join(user.stateFolder, 'muster', 'dev', `${near.running.child.pid}.json`);
  await writeFile(
    record,
    JSON.stringify({ ...JSON.parse(await readFile(record, 'utf8')), pid: process.pid }),
  );
  expect((await user.json(['agents'], { cwd: left })).items).toEqual([]);
});
