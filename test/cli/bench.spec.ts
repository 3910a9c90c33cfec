import { MusterClient } from 'muster-bus';
import { freshVhost } from '../support/services.js';
import { SLOW_MS, stopAll, User } from './cli.fixture.js';

let user: User;
let ready: { url: string; token: string; amqpUrl: string };
const clientIn = (namespace: string) => new MusterClient({ ...ready, namespace });

beforeAll(async () => {
  user = await User.create();
  ({ ready } = await user.dev([], { env: { MUSTER_AMQP_URL: (await freshVhost()).url } }));
}, SLOW_MS);
afterAll(stopAll, SLOW_MS);

test('it loads the local fleet in a namespace of its own, and leaves nothing open', async () => {
  const report = await user.json(['bench', '--runs', '12', '--open', '5', '--steps', '2', '--bytes', '10']);
  expect(report).toMatchObject({ namespace: 'muster-bench', completed: 12, failed: 0, steps: 2 });
  expect(report.stepsPerSecond).toBeCloseTo(24_000 / report.elapsedMs, 0);
  expect(report.latencyMs.p50).toBeLessThanOrEqual(report.latencyMs.max);
  expect((await clientIn('muster-bench').staleRuns()).items).toEqual([]);
  expect((await clientIn('default').runs()).items).toEqual([]);
});

test("MUSTER_AMQP_URL wins over the local fleet's broker, as any setting does", async () => {
  const refused = await user.muster(['bench', '--runs', '1'], { env: { MUSTER_AMQP_URL: 'no URL' } });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('MUSTER_AMQP_URL') });
});

test('it needs the broker of another fleet, and Ctrl-C ends it with a report', async () => {
  const env = { MUSTER_URL: ready.url, MUSTER_TOKEN: ready.token };
  const lost = await user.muster(['bench'], { env });
  expect(lost).toMatchObject({ code: 1, stderr: expect.stringContaining('Set MUSTER_AMQP_URL') });

  const running = user.start(['bench', '--open', '3'], { env: { ...env, MUSTER_AMQP_URL: ready.amqpUrl } });
  await running.prints('stderr', /Up to 10,000 runs/);
  const { code, stdout } = await running.stop('SIGINT');
  expect(code).toBe(0);
  expect(stdout).toMatch(/Throughput +[\d,.]+ steps a second[^]*p99/);
  expect((await clientIn('muster-bench').staleRuns()).items).toEqual([]);
});

test.each([
  [['--duration', '2h'], /--duration must be/],
  [['--open', '5000', '--bytes', '1000000'], /at most 256 MiB/],
  [['--namespace', 'default'], /always runs in the namespace muster-bench/],
])('%j is refused before any load', async (args, message) => {
  expect(await user.muster(['bench', ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});
