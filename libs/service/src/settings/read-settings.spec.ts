import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { DEFAULT_LIMITS } from '#contracts';
import { parseRedisUrl } from '../../../store/src/redis/url.js';
import { freshFolder } from '../../../../test/support/services.js';
import { maskPasswords } from '../logger.js';
import { readSettings, type SettingsError } from './read-settings.js';

const REQUIRED = {
  MUSTER_AMQP_URL: 'amqp://broker',
  MUSTER_REDIS_URL: 'redis://store',
  MUSTER_TOKEN: 'secret',
};

function mistakesIn(env: Record<string, string>, service: any = 'dev'): string[] {
  try {
    readSettings(service, env);
    return [];
  } catch (error) {
    return (error as SettingsError).mistakes;
  }
}
const blamed = (env: Record<string, string>, service?: string) =>
  mistakesIn(env, service).map((mistake) => mistake.split(' ')[0]);

test('defaults all that is unset or empty', () => {
  expect(readSettings('coordinator', { ...REQUIRED, MUSTER_PORT: '', MUSTER_LEASE: ' ' })).toEqual({
    amqpUrls: ['amqp://broker'],
    redisUrl: 'redis://store',
    embeddingsModel: 'text-embedding-3-small',
    token: 'secret',
    redisReplicas: 0,
    host: '127.0.0.1',
    port: 7070,
    blobStore: 'muster-blobs',
    namespace: 'default',
    otlpProtocol: 'http/protobuf',
    spanSample: 1,
    xapiBase: 'http://localhost/muster/xapi',
    partitions: 4,
    logLevel: 'info',
    shutdownGraceMs: 30_000,
    instance: expect.any(String),
    cacheBytes: 128 * 1024 * 1024,
    webhookAllow: [],
    pushAllow: [],
    oidcAlgorithms: ['RS256', 'ES256'],
    oidcRolesClaim: 'muster_roles',
    oidcNamespacesClaim: 'muster_namespaces',
    limits: DEFAULT_LIMITS,
    warnings: [],
  });
});

test('each service has its own port, name and needs', () => {
  const [gateway, watchdog] = [readSettings('gateway', REQUIRED), readSettings('watchdog', REQUIRED)];
  expect([gateway.port, watchdog.port]).toEqual([7071, 7072]);
  expect(gateway.instance).not.toBe(watchdog.instance);
  expect(gateway.redisUrl).toBeUndefined();
  expect(blamed({}, 'coordinator')).toEqual(Object.keys(REQUIRED));
  expect(blamed({}, 'watchdog')).toEqual(['MUSTER_AMQP_URL', 'MUSTER_REDIS_URL']);
  expect(blamed({}, 'gateway')).toEqual(['MUSTER_AMQP_URL']);
  expect(blamed({}, 'dev')).toEqual([]);
});

test('reads each form', () => {
  const settings = readSettings('dev', {
    MUSTER_AMQP_URL: 'amqp://me:a,b@one:5672/v?heartbeat=5, amqps://[::1]',
    MUSTER_HOST: '::',
    MUSTER_PORT: '0\r',
    MUSTER_URL: 'https://muster.example.com/base/',
    MUSTER_LOG_LEVEL: 'WARN',
    MUSTER_WEBHOOK_ALLOW: 'https://A.example.com/, http://b.example.com:8080,',
    MUSTER_MAX_OPEN_RUNS: '7',
    MUSTER_RUN_TTL: '1h30m',
    MUSTER_BACKOFF: '0s',
    MUSTER_MAX_PAYLOAD_BYTES: '1.5MiB',
    MUSTER_MAX_TRACE_BYTES: '4096',
  });
  expect(settings).toMatchObject({
    amqpUrls: ['amqp://me:a,b@one:5672/v?heartbeat=5', 'amqps://[::1]'],
    host: '::',
    port: 0,
    url: 'https://muster.example.com/base',
    logLevel: 'warn',
    webhookAllow: ['https://a.example.com', 'http://b.example.com:8080'],
    limits: {
      maxOpenRuns: 7,
      runTtlMs: 5_400_000,
      backoffMs: 0,
      maxPayloadBytes: 1_572_864,
      maxTraceBytes: 4096,
    },
  });
});

test.each([
  'redis://:p%2Fw@host:6380/2',
  'rediss://me:pw@[::1]',
  'redis+sentinel://:pw@a:26379,b/primary',
  'rediss+sentinel://a,b/primary/1',
  'redis+cluster://a:7000,b:7001',
  'rediss+cluster://me:pw@a/',
])('takes %s, as the store does', (url) => {
  expect(readSettings('dev', { MUSTER_REDIS_URL: url }).redisUrl).toBe(url);
  expect(() => parseRedisUrl(url)).not.toThrow();
});

test.each(
  Object.entries({
    MUSTER_AMQP_URL: ['broker:5672', 'http://broker', 'amqp://a,b', 'amqp://a,redis://b', 'amqp://u:5%@a'],
    MUSTER_REDIS_URL: [
      'redis://',
      'redis://a,b',
      'redis://a:70000',
      'redis+sentinel://a',
      'redis+cluster://a/1',
    ],
    MUSTER_PORT: ['65536', '-1', '80.5', '0x50', 'tcp://10.0.0.1:80'],
    MUSTER_HOST: ['localhost:80', 'http://localhost'],
    MUSTER_NAMESPACE: ['Team.A'],
    MUSTER_PARTITIONS: ['0'],
    MUSTER_LEASE: ['15', '0s'],
    MUSTER_CACHE_BYTES: ['4MB', '0', 'MiB', '99999999999GiB'],
    MUSTER_MAX_MEMORY_PERCENT: ['101'],
    MUSTER_MAX_OPEN_RUNS: ['9007199254740993'],
    MUSTER_WEBHOOK_ALLOW: ['example.com', 'https://example.com/hook'],
  }).flatMap(([variable, texts]) => texts.map((text) => [variable, text] as const)),
)('refuses %s=%s', (variable, text) => {
  expect(blamed({ [variable]: text })).toEqual([variable]);
});

test('reports every mistake at once, with the misspelling that may explain one', () => {
  expect(mistakesIn({ MUSTER_AMPQ_URL: 'amqp://broker', MUSTER_PORT: 'http' }, 'gateway')).toEqual([
    expect.stringMatching(/^MUSTER_AMQP_URL is not set, and the gateway needs it/),
    'MUSTER_PORT is "http". It must be a whole number from 0 to 65535.',
    '"MUSTER_AMPQ_URL" is not a setting, and is ignored. Did you mean "MUSTER_AMQP_URL"?',
  ]);
});

test('warns only of unknown variables that are near a known one', () => {
  const env = { MUSTER_LEASE_MS: '1', MUSTER_SERVERS_PATH: '/bin', MUSTER_COLOUR_SCHEME: 'x', PORT: '1' };
  expect(readSettings('dev', env).warnings).toEqual([
    expect.stringContaining('Did you mean "MUSTER_LEASE"?'),
  ]);
});

test('never repeats a secret', () => {
  const mistakes = mistakesIn({
    MUSTER_AMQP_URL: 'amqp:/me:hunter2@broker',
    MUSTER_REDIS_URL: 'redis://hunter2@store',
    MUSTER_TOKEN: 'hunter2 hunter2',
    MUSTER_WEBHOOK_SECRET: 'hunter2 é',
    MUSTER_HOST: 'redis://:hunter2@store',
    MUSTER_TOKN: 'hunter2',
  });
  expect(mistakes).toHaveLength(6);
  expect(mistakes.join()).not.toContain('hunter2');
});

test('gives the forms of URLs in words that the masking of passwords leaves alone', () => {
  const mistakes = mistakesIn({ MUSTER_REDIS_URL: 'store', MUSTER_ARCHIVE_URL: 'db' });
  expect(mistakes).toHaveLength(2);
  expect(mistakes.map(maskPasswords)).toEqual(mistakes);
});

test('checks the CA file at start', async () => {
  const file = join(await freshFolder(), 'ca.pem');
  const env = { MUSTER_TLS_CA_FILE: file };
  expect(blamed(env)).toEqual(['MUSTER_TLS_CA_FILE']);
  await writeFile(file, 'not a certificate');
  expect(blamed(env)).toEqual(['MUSTER_TLS_CA_FILE']);
  await writeFile(file, `# Ours\n${rootCertificates.slice(0, 2).join('\n')}`.replaceAll('\n', '\r\n'));
  expect(readSettings('dev', env).tlsCaFile).toBe(file);
});
