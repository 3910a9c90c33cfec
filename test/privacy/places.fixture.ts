import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { ServerDatabase } from '#store';
import type { Api, ServiceProcess } from '../support/process-fleet.js';

/** A fleet through which a planted value has passed. */
export interface Scene {
  http: Api;
  redisUrl: string;
  services: ServiceProcess[];
  runs: string[];
  /** The bodies that a webhook's receiver got. */
  webhooks: string[];
  /** Runs the CLI, and gives all that it printed. */
  cli: (...args: string[]) => Promise<string>;
}

const ROUTES = [
  '/v1/runs',
  '/v1/runs/stale',
  '/v1/runs/search',
  '/v1/passages?text=account',
  '/v1/reviews',
  '/v1/incidents',
  '/v1/deviations',
  '/v1/deviations/export?format=csv',
  '/v1/agents',
  '/v1/actions',
  '/v1/mailboxes/reader/messages?state=all',
  '/v1/mailboxes/@client/messages?state=all',
  '/v1/topics',
  '/v1/subscriptions/greeter/rejected',
  '/v1/agents/parrot/threads',
  '/v1/audit/leaks',
  '/v1/audit/tools',
  '/v1/parked',
  '/metrics',
];

const ROUTES_OF_RUN = ['', '/tasks', '/events', '/events?heldOut=true'];

/** All that keeps or shows anything of a run, each as text. A new store, view or export gets a line here. */
export const PLACES: Record<string, (scene: Scene) => Promise<string> | string> = {
  Redis: ({ redisUrl }) => withRedis(redisUrl, dump),
  "Redis's append-only file": ({ redisUrl }) => withRedis(redisUrl, files),
  "the services' logs": ({ services }) => services.map((service) => service.output()).join(),
  webhooks: ({ webhooks }) => webhooks.join(),
  'the API': ({ http, runs }) =>
    read(http, [
      ...ROUTES,
      ...runs.flatMap((run) => ROUTES_OF_RUN.map((route) => `/v1/runs/${run}${route}`)),
    ]),
  'streams of events and progress': async ({ http, runs }) => {
    const closed = await Promise.all(runs.map(async (run) => (await http.get(`/v1/runs/${run}`)).body));
    const paths = closed.flatMap(({ id, closedAt }) =>
      closedAt ? [`/v1/runs/${id}/events`, `/v1/runs/${id}/stream`] : [],
    );
    return read(http, paths, { accept: 'text/event-stream' });
  },
  threads: ({ http }) => readEach(http, '/v1/agents/parrot/threads', 'name'),
  'parked messages': ({ http }) => readEach(http, '/v1/parked', 'id'),
  'the CLI': async ({ cli, runs: [run = ''] }) =>
    (await Promise.all([cli('show', run), cli('trace', run), cli('search', '--passages', 'control')])).join(),
};

/** Every row of every table, by its name less `muster_`. */
export async function dumpArchive(url: string): Promise<Record<string, any[]>> {
  const database = new ServerDatabase(url, 'test');
  const rowsOf = (text: string) => database.run([{ text, values: [] }], 10_000);
  try {
    const tables = await rowsOf(`select tablename from pg_tables where schemaname = 'public'`);
    const dumps = tables.map(async ({ tablename: name }: any) => [
      name.slice(7),
      await rowsOf(`table ${name}`),
    ]);
    return Object.fromEntries(await Promise.all(dumps));
  } finally {
    await database.close();
  }
}

async function read(http: Api, paths: string[], headers = {}): Promise<string> {
  const answers = await Promise.all(paths.map((path) => http.get(path, headers)));
  const refused = paths.filter((_path, index) => answers[index]!.status !== 200);
  if (refused.length > 0) throw new Error(`These could not be read: ${refused.join(', ')}`);
  return answers.map(({ body }) => JSON.stringify(body)).join();
}

async function readEach(http: Api, list: string, key: string): Promise<string> {
  const { items } = (await http.get(list)).body;
  return read(
    http,
    items.map((item: any) => `${list}/${item[key]}`),
  );
}

async function withRedis(url: string, use: (redis: Redis) => Promise<string>): Promise<string> {
  const redis = new Redis(url);
  return use(redis).finally(() => redis.disconnect());
}

const READERS: Record<string, (redis: Redis, key: string) => Promise<unknown>> = {
  string: (redis, key) => redis.get(key),
  list: (redis, key) => redis.lrange(key, 0, -1),
  hash: (redis, key) => redis.hgetall(key),
  set: (redis, key) => redis.smembers(key),
  zset: (redis, key) => redis.zrange(key, '0', '-1'),
  none: async () => undefined,
};

async function dump(redis: Redis): Promise<string> {
  const read = async (key: string) => [key, await READERS[await redis.type(key)]!(redis, key)];
  return JSON.stringify(await Promise.all((await redis.keys('*')).map(read)));
}

async function files(redis: Redis): Promise<string> {
  const [, dir] = Object.entries((await redis.config('GET', 'dir')) as object)
    .flat()
    .slice(-2);
  const folder = join(dir as string, 'appendonlydir');
  const names = await readdir(folder);
  return (await Promise.all(names.map((name) => readFile(join(folder, name), 'latin1')))).join();
}
