import { once } from 'node:events';
import { createServer } from 'node:net';
import { freePort } from '#local';
import { COMMANDS } from '../../apps/cli/src/commands.js';
import { stopAll, User } from './cli.fixture.js';

let user: User;
beforeAll(async () => (user = await User.create()));
afterAll(stopAll);

test('the help lists every command, and loads none of them', async () => {
  // This makes Node name each module that it loads.
  const { code, stdout, stderr } = await user.muster(['--help'], { env: { NODE_DEBUG: 'esm' } });
  expect(code).toBe(0);
  for (const [name] of Object.values(COMMANDS).flat()) expect(stdout).toMatch(new RegExp(`^  ${name} `, 'm'));
  expect(stderr).toContain('/cli/src/program.js');
  expect(stderr).not.toMatch(/dist\/libs\/(?!service\/src\/package\.js)|\/cli\/src\/commands\//);
});

test("a command's help has its own options and the common ones", async () => {
  expect((await user.muster(['help', 'run'])).stdout).toMatch(/--idempotency-key[^]*--namespace/);
});

test.each([
  [['rnus'], /Unknown command 'rnus'\. Did you mean runs\?/],
  [
    ['reviews', 'aprove', 'x', '--reason', 'y'],
    /muster reviews has no command "aprove"\. Did you mean "approve"\?/,
  ],
  [['parked', 'everything'], /It has: show, resend, drop, reveal\./],
  [['reviews', '--rnu', 'x'], /Unknown option '--rnu'/],
  [['reviews', 'approve', 'x', '--cost-usd', '$5'], /--cost-usd.*a number above 0/],
  [['run'], /Missing required argument 'name'/],
  [['run', 'x', '--ttl', '5'], /--ttl.*a duration such as/],
  [['dev', '--memory', '--data', 'x'], /--memory.*--data/],
])('%j is refused in one line', async (args, message) => {
  const { code, stdout, stderr } = await user.muster(args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toMatch(message);
});

test('with no fleet it says how to get one, as JSON with --json', async () => {
  const { code, stdout, stderr } = await user.muster(['--json', 'runs']);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(JSON.parse(stderr).error).toEqual({
    code: 'no-fleet',
    message: expect.stringContaining('muster dev'),
  });
});

test('an unreachable server is one plain line', async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  expect(await user.muster(['status', '--url', url, '--token', 't'])).toEqual({
    code: 1,
    stdout: '',
    stderr: `error: Can't reach Muster at ${url}: nothing is listening there.\n`,
  });
});

test('dev names --port when its port is taken', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as { port: number };
  const { code, stderr } = await user.muster(['dev'], { env: { MUSTER_PORT: String(port) } });
  server.close();
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`^error: Port ${port} is taken.*--port`));
});

test('a service names the settings that it lacks', async () => {
  const { code, stderr } = await user.muster(['watchdog', '--json']);
  expect(code).toBe(1);
  expect(JSON.parse(stderr).error.message).toMatch(/MUSTER_AMQP_URL[^]*MUSTER_REDIS_URL/);
});
