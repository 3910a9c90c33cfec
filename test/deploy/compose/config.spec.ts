import { existsSync } from 'node:fs';
import { copyFile, mkdir, readFile, stat, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { parse } from 'yaml';
import { parseDuration } from '#contracts';
import { parseEnvFile, readSettings } from '#service';
import { describeWith } from '../../support/further-programs.js';
import { findPrometheus, promtool } from '../../support/prometheus.js';
import { freshFolder } from '../../support/services.js';
import { findHelm, podOf, TRIAL } from '../helm.fixture.js';
import { buildImage } from './image.fixture.js';
import { type Config, findCompose, freshProject, ROOT, shareNetwork } from './project.fixture.js';

const MUSTER_SERVICES = ['coordinator', 'gateway', 'watchdog'] as const;

/** Each secret, and the only services that get it. */
const HOLDERS = {
  MUSTER_TOKEN: ['coordinator', 'definitions'],
  MUSTER_ENCRYPTION_KEYS: ['coordinator', 'watchdog'],
  RABBITMQ_PASSWORD: ['coordinator', 'rabbitmq', 'watchdog'],
  RABBITMQ_GATEWAY_PASSWORD: ['gateway', 'rabbitmq'],
  REDIS_PASSWORD: ['coordinator', 'redis', 'watchdog'],
  POSTGRES_PASSWORD: ['coordinator', 'postgres', 'watchdog'],
  GRAFANA_PASSWORD: ['grafana'],
};

const findPrograms = () => Promise.all([findCompose(), findHelm()]);

await describeWith('the compose file', findPrograms, ([compose, helm]) => {
  let project: Awaited<ReturnType<typeof freshProject>>;
  let secrets: Record<string, string>;
  let config: Config;

  const envIn = async ({ folder }: typeof project) =>
    parseEnvFile(await readFile(join(folder, '.env')), '.env');
  const services = () => Object.entries(config.services);
  const lasting = () => services().filter(([name]) => name !== 'definitions');
  const mounted = async (name: string, path: string) =>
    parse(
      await readFile(config.services[name]!.volumes!.find(({ target }) => target === path)!.source, 'utf8'),
    );

  beforeAll(async () => {
    project = await freshProject(compose);
    await project.writeEnv();
    [secrets, config] = await Promise.all([envIn(project), project.config()]);
  });

  describe('write-env.sh', () => {
    test('writes fresh secrets, which only their owner can read', async () => {
      const other = await freshProject(compose);
      await other.writeEnv();
      const values = [secrets, await envIn(other)].flatMap((env) =>
        Object.keys(HOLDERS).map((name) => env[name]),
      );
      for (const value of values) expect(value).toMatch(/^\S{44,}$/);
      expect(new Set(values).size).toBe(values.length);
      expect((await stat(join(other.folder, '.env'))).mode & 0o777).toBe(0o600);
    });

    test('points the CLI at the published port', () => {
      const { host_ip, published } = config.services.coordinator!.ports![0]!;
      expect(secrets.MUSTER_URL).toBe(`http://${host_ip}:${published}`);
    });

    test('never overwrites, nor writes through a link', async () => {
      await expect(project.writeEnv()).rejects.toThrow('.env exists');
      expect(await envIn(project)).toEqual(secrets);

      const linked = await freshProject(compose);
      await symlink('elsewhere', join(linked.folder, '.env'));
      await expect(linked.writeEnv()).rejects.toThrow('.env exists');
      expect(existsSync(join(linked.folder, 'elsewhere'))).toBe(false);
    });
  });

  test.each(Object.keys(HOLDERS))('without %s, it stops and says what to do', (name) =>
    expect(project.config({ [name]: '' })).rejects.toThrow(new RegExp(`variable ${name} .*write-env\\.sh`)),
  );

  test.each(Object.entries(HOLDERS))('%s goes only to %j', (secret, holders) => {
    const given = services().filter(([, service]) =>
      JSON.stringify([service, service.configs?.map(({ source }) => config.configs[source])]).includes(
        secrets[secret]!,
      ),
    );
    expect(given.map(([name]) => name).toSorted()).toEqual(holders);
  });

  test('only coordinators and watchdogs can reach Redis and PostgreSQL', () => {
    for (const store of [config.services.redis!, config.services.postgres!]) {
      const near = services().filter(([, service]) => shareNetwork(service, store));
      expect(near.map(([name]) => name).toSorted()).toEqual(['coordinator', 'postgres', 'redis', 'watchdog']);
      expect(store.ports).toBeUndefined();
    }
  });

  test('every published port is on loopback', () => {
    const ports = services().flatMap(([, service]) => service.ports ?? []);
    expect(new Set(ports.map(({ host_ip }) => host_ip))).toEqual(new Set(['127.0.0.1']));
  });

  test('every service that lasts has a health check, and is restarted', () => {
    for (const [name, service] of lasting())
      expect(service, name).toMatchObject({
        restart: 'unless-stopped',
        healthcheck: { test: expect.any(Array) },
      });
  });

  test('the job that ends has a service waiting for it, without which `up --wait` would fail', () => {
    expect(config.services.definitions!.restart).toBe('no');
    expect(config.services.gateway!.depends_on!.definitions!.condition).toBe(
      'service_completed_successfully',
    );
  });

  test("each image's data folder is a named volume, and the broker keeps its name", () => {
    const volumes = services().flatMap(([name, service]) =>
      (service.volumes ?? []).filter(({ type }) => type === 'volume').map(({ target }) => [name, target]),
    );
    expect(Object.fromEntries(volumes)).toEqual({
      coordinator: '/var/lib/muster/blobs',
      grafana: '/var/lib/grafana',
      postgres: '/var/lib/postgresql',
      prometheus: '/prometheus',
      rabbitmq: '/var/lib/rabbitmq',
      redis: '/data',
    });
    expect(config.services.rabbitmq).toMatchObject({ hostname: 'rabbitmq' });
  });

  test("the chart's trial has the same servers, with their data in the same places", async () => {
    const objects = await helm.render(TRIAL);
    for (const name of ['rabbitmq', 'redis', 'postgres']) {
      const { image, volumes } = config.services[name]!;
      expect(podOf(objects, `muster-${name}`).spec.containers[0]).toMatchObject({
        image,
        volumeMounts: expect.arrayContaining([{ name: 'data', mountPath: volumes![0]!.target }]),
      });
    }
  });

  test('every mounted file exists, and is read-only', async () => {
    const binds = services().flatMap(([, { volumes = [] }]) => volumes.filter(({ type }) => type === 'bind'));
    expect(binds).not.toEqual([]);
    for (const { source, read_only } of binds)
      expect([source, (await stat(source)).isFile(), read_only]).toEqual([source, true, true]);
  });

  test.each(MUSTER_SERVICES)('the %s is confined, can be scaled, and has time to drain', (name) => {
    const service = config.services[name]!;
    const { shutdownGraceMs, warnings } = readSettings(name, service.environment!);
    expect(warnings).toEqual([]);
    expect(parseDuration(service.stop_grace_period!)).toBeGreaterThan(shutdownGraceMs + 5000);
    expect(service).toMatchObject({ image: 'muster:local', init: true, read_only: true, cap_drop: ['ALL'] });
    for (const key of ['user', 'container_name', 'hostname']) expect(service).not.toHaveProperty(key);
  });

  test("clients are given the host's address for the coordinator, and agents the network's", async () => {
    const addresses = ({ services: { coordinator } }: Config) =>
      readSettings('coordinator', coordinator!.environment!);
    const internalUrl = 'http://coordinator:7070';
    expect(addresses(config)).toMatchObject({ publicUrl: secrets.MUSTER_URL, internalUrl });
    const proxied = await project.config({ MUSTER_URL: 'https://muster.example.com' });
    expect(addresses(proxied)).toMatchObject({ publicUrl: 'https://muster.example.com', internalUrl });
  });

  test('a range of ports makes room for several coordinators', async () => {
    const { ports } = (await project.config({ COORDINATOR_PORT: '7080-7089' })).services.coordinator!;
    expect(ports).toMatchObject([{ host_ip: '127.0.0.1', published: '7080-7089', target: 7070 }]);
  });

  test("Prometheus looks up each service's replicas, and loads the alerts", async () => {
    const { scrape_configs, rule_files } = await mounted('prometheus', '/etc/prometheus/prometheus.yml');
    expect(scrape_configs).toMatchObject(
      MUSTER_SERVICES.map((name) => {
        const { port } = readSettings(name, config.services[name]!.environment!);
        return { job_name: `muster-${name}`, dns_sd_configs: [{ names: [name], type: 'A', port }] };
      }),
    );
    for (const name of MUSTER_SERVICES)
      expect(shareNetwork(config.services.prometheus!, config.services[name]!), name).toBe(true);
    expect(await mounted('prometheus', join('/etc/prometheus', rule_files[0]))).toHaveProperty('groups');
  });

  test('Grafana is given Prometheus and the dashboard', async () => {
    const { datasources } = await mounted('grafana', '/etc/grafana/provisioning/datasources/muster.yml');
    expect(datasources).toMatchObject([
      { type: 'prometheus', url: 'http://prometheus:9090', isDefault: true },
    ]);
    expect(shareNetwork(config.services.grafana!, config.services.prometheus!)).toBe(true);

    const { providers } = await mounted('grafana', '/etc/grafana/provisioning/dashboards/muster.yml');
    const home = config.services.grafana!.environment!.GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH!;
    expect(dirname(home)).toBe(providers[0].options.path);
    expect(await mounted('grafana', home)).toHaveProperty('panels');
  });
});

await describeWith("the compose file's Prometheus", findPrometheus, (program) => {
  test('promtool accepts its settings, with the alerts beside them', async () => {
    const folder = await freshFolder();
    for (const file of ['deploy/compose/prometheus.yml', 'deploy/prometheus/alerts.yml'])
      await copyFile(join(ROOT, file), join(folder, basename(file)));
    expect(await promtool(program, ['check', 'config', join(folder, 'prometheus.yml')])).toEqual({
      code: 0,
      said: expect.stringContaining('1 rule files found'),
    });
  });
});

describe("performing a Dockerfile's steps", () => {
  async function build(steps: string, files: string[] = []) {
    const context = await freshFolder();
    const contents = {
      Dockerfile: `FROM node:24-bookworm-slim\n${steps}\n`,
      '.dockerignore': await readFile(join(ROOT, '.dockerignore'), 'utf8'),
      ...Object.fromEntries(files.map((file) => [file, ''])),
    };
    for (const [file, content] of Object.entries(contents)) {
      await mkdir(dirname(join(context, file)), { recursive: true });
      await writeFile(join(context, file), content);
    }
    return buildImage(context, await freshFolder());
  }

  test.each([
    'ADD a b',
    'COPY --chown=1:1 apps apps',
    'COPY --from=later a b',
    'ENTRYPOINT muster',
    'ENV PATH=$PATH',
    'RUN true',
  ])('%s is not passed over', (step) => expect(build(step)).rejects.toThrow(`can't perform "${step}"`));

  test('a step that fails, fails the build', async () => {
    await expect(build('RUN node missing.js')).rejects.toThrow('missing.js');
    await expect(build('COPY .env ./', ['.env'])).rejects.toThrow('missing, or ignored');
  });

  test('.dockerignore keeps secrets and local state from the builder', async () => {
    const kept = ['apps/cli/main.ts', 'examples/support/agents/intake.ts'];
    const left = [
      '.env',
      '.git/config',
      'key.pem',
      'dist/main.js',
      'examples/support/.env',
      'libs/node_modules/a',
    ];
    const { root } = await build('COPY . /src', [...kept, ...left]);
    expect([...kept, ...left].filter((file) => existsSync(join(root, 'src', file)))).toEqual(kept);
  });
});
