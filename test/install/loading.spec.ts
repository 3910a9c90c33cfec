import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { freePort } from '../../libs/local/src/servers/ports.js';
import { inCheckout, stopAll, User } from '../cli/cli.fixture.js';
import { freshRedis, freshVhost } from '../support/services.js';
import { MANIFEST } from './package.fixture.js';

// These lists are exact. Before adding to one, see whether a dynamic import would do.
const CONTRACTS = ['class-validator', 'fastest-levenshtein'];
const CLIENT = [...CONTRACTS, 'commander'];
const COMPILER = ['@marcbachmann/cel-js', 'ajv', 'ajv-formats', 'lru-cache', 'yaml'];
/** Nest loads its microservices and RxJS whether or not they are used, and prom-client OpenTelemetry's API. */
const SERVICE = [
  ...CLIENT,
  ...['common', 'core', 'microservices', 'platform-fastify'].map((name) => `@nestjs/${name}`),
  ...['@opentelemetry/api', 'amqplib', 'fastify', 'pino', 'prom-client', 'reflect-metadata', 'rxjs'],
];
/** Heavy packages that others bring with them. */
const INDIRECT = ['libphonenumber-js', 'luxon', 'protobufjs', 'validator', 'zod'];
const WATCHED = [...Object.keys(MANIFEST.dependencies), ...INDIRECT];

let user: User;
beforeEach(async () => (user = await User.create()));
afterEach(stopAll);

const recordingAs = (name: string) => ({
  NODE_OPTIONS: `--import=${new URL('record-loads.js', import.meta.url).href}`,
  LOADS_FILE: join(user.folder, `${name}.loads`),
});

async function loadsOf(name: string) {
  const urls = await readFile(recordingAs(name).LOADS_FILE, 'utf8');
  return {
    packages: new Set(WATCHED.filter((one) => urls.includes(`/node_modules/${one}/`))),
    libs: new Set([...urls.matchAll(/\/dist\/libs\/([^/]+)/g)].map(([, lib]) => lib)),
  };
}

test('muster --help loads the parser of arguments and the version alone', async () => {
  await user.muster(['--help'], { env: recordingAs('help') });
  expect(await loadsOf('help')).toEqual({ packages: new Set(['commander']), libs: new Set(['service']) });
});

test('importing muster-bus loads no server, no Nest, no Redis and no broker client', async () => {
  await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', "import 'muster-bus'"], {
    cwd: inCheckout('.'),
    env: recordingAs('import'),
  });
  expect(await loadsOf('import')).toEqual({
    packages: new Set(CONTRACTS),
    libs: new Set(['clock', 'contracts', 'sdk', 'worker']),
  });
});

test('no service or command loads an integration for a plain run', async () => {
  const [redis, vhost, port] = await Promise.all([freshRedis(), freshVhost(), freePort()]);
  onTestFinished(() => redis.kill());
  const settings = {
    MUSTER_REDIS_URL: redis.url,
    MUSTER_AMQP_URL: vhost.url,
    MUSTER_URL: `http://127.0.0.1:${port}`,
    MUSTER_TOKEN: 'a-token-that-is-long-enough-to-be-taken',
  };
  await user.write(
    '.env',
    Object.entries(settings)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  );
  await user.write(
    'agents/echo.ts',
    `import { defineAgent } from 'muster-bus';
    export default defineAgent({ name: 'echo', run: (input: string) => input });`,
  );
  const start = (name: string, ...args: string[]) => user.start([name, ...args], { env: recordingAs(name) });
  const services = [
    start('coordinator', '--port', String(port)),
    start('watchdog', '--port', '0'),
    start('gateway', 'agents', '--port', '0'),
  ];
  await Promise.all(services.map((service) => service.prints('stderr', /is listening/)));
  expect(await start('apply', 'agents', '--agents').ended).toMatchObject({ code: 0 });
  expect(await start('run', 'echo', '--input', '"hello"', '--wait').ended).toMatchObject({ code: 0 });
  await stopAll();

  const expected = {
    coordinator: [...SERVICE, ...COMPILER, 'ioredis'],
    watchdog: [...SERVICE, ...COMPILER, 'ioredis'],
    gateway: [...SERVICE, 'tsx'],
    apply: [...CLIENT, ...COMPILER, 'pino', 'tsx'],
    run: [...CLIENT, 'pino'],
  };
  for (const [name, packages] of Object.entries(expected))
    expect.soft((await loadsOf(name)).packages, name).toEqual(new Set(packages));
});
