import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { findRedis, type PrivateServer, startRedis } from '#local';
import { eventually } from '../support/eventually.js';
import { api } from '../support/process-fleet.js';
import { freshFolder, freshRedis, freshVhost } from '../support/services.js';
import { Fleet } from './fleet.js';
import { rightOutput } from './workload.js';

const ONE_OF_EACH = { coordinator: 1, watchdog: 1, gateway: 1 };
const stoppers: (() => Promise<void>)[] = [];

afterAll(async () => {
  for (const stop of stoppers.reverse()) await stop();
});

async function redisCli({ url, port }: PrivateServer, ...args: string[]): Promise<string> {
  const program = join(dirname((await findRedis()).server), 'redis-cli');
  const env = { REDISCLI_AUTH: new URL(url).password };
  return (await promisify(execFile)(program, ['-h', '127.0.0.1', '-p', String(port), ...args], { env }))
    .stdout;
}

async function startFleet(amqpUrl: string, redis: PrivateServer, env = {}) {
  stoppers.push(redis.kill);
  const options = { amqpUrl, redisUrl: redis.url, env: { MUSTER_LEASE: '3s', ...env } };
  const fleet = await Fleet.start(options, ONE_OF_EACH);
  stoppers.push(() => fleet.stop());
  return { fleet, http: api(fleet.one('coordinator').url, fleet.token) };
}

test('after a restore as docs/operations.md has it, no attempt that was open in the backup starts twice or hangs', async () => {
  const [vhost, redis, dataDir] = await Promise.all([
    freshVhost(),
    freshRedis({ 'repl-diskless-sync-delay': 0 }),
    freshFolder(),
  ]);
  const before = await startFleet(vhost.url, redis);
  const { input, open } = before.fleet.latch();
  // The gateway has four slots, so the backup has four attempts that were acked and two that were not.
  const runs = await Promise.all(
    Array.from({ length: 6 }, () => before.http.start({ agent: 'hold', input })),
  );
  await eventually(() => expect(before.fleet.executions()).toHaveLength(4));
  await redisCli(redis, '--rdb', join(dataDir, 'dump.rdb'));
  open();
  for (const { id } of runs) await before.http.finish(id);
  const later = await before.http.start({ workflow: 'sum', input: { n: 1 } });
  await before.fleet.stop();
  await redis.kill();

  const loading = await startRedis({ dataDir, config: { appendonly: 'no' } });
  stoppers.push(loading.kill);
  await redisCli(loading, 'config', 'set', 'appendonly', 'yes');
  await eventually(async () =>
    expect(await redisCli(loading, 'info', 'persistence')).toMatch(
      /aof_rewrite_in_progress:0\s+aof_rewrite_scheduled:0/,
    ),
  );
  await loading.stop();
  const after = await startFleet(vhost.url, await startRedis({ dataDir }), {
    MUSTER_RESTORED_AT: new Date().toISOString(),
  });

  const endings: string[] = [];
  for (const { id } of runs) {
    expect((await after.http.finish(id, '2m')).state).toBe('completed');
    const [task] = (await after.http.get(`/v1/runs/${id}/tasks`)).body.items;
    endings.push(task.attempts[0].error?.code);
  }
  const executions = [...before.fleet.executions(), ...after.fleet.executions()].filter(
    ({ run }) => run !== later.id,
  );
  expect(new Set(executions.map(({ attempt }) => attempt)).size).toBe(executions.length);
  expect(new Set(executions.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(runs.length);
  expect(endings.sort()).toEqual([...Array(4).fill('lease-lapsed'), ...Array(2).fill('restored')]);

  expect((await after.http.get(`/v1/runs/${later.id}`)).status).toBe(404);
  const fresh = await after.http.start({ workflow: 'sum', input: { n: 2 } });
  expect((await after.http.finish(fresh.id)).output).toBe(rightOutput(2));
  expect((await after.http.get('/v1/status')).body).toMatchObject({ openRuns: 0, slots: 0 });
}, 300_000);
