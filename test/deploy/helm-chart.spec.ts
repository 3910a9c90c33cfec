import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { parse } from 'yaml';
import { parseDuration } from '#contracts';
import { readSettings } from '#service';
import { PROTOCOL_RULES } from '../../apps/coordinator/src/access/protocol-rules.js';
import { ROUTE_RULES } from '../../apps/coordinator/src/access/route-rules.js';
import { ALL_SETTINGS } from '../../libs/service/src/settings/table.js';
import { ROOT, sample } from '../docs/samples.fixture.js';
import { describeWith } from '../support/further-programs.js';
import { freshFolder } from '../support/services.js';
import { mayCall, type Party, selects } from './helm-network.fixture.js';
import {
  CHART,
  environmentOf,
  findHelm,
  LEAST,
  type Manifest,
  ofKind,
  OTHERWISE,
  podOf,
  TRIAL,
  workloadsIn,
} from './helm.fixture.js';

const PRODUCTION: object = parse(sample('docs/kubernetes.md', 'secretSettings:'));
const VARIANTS = { trial: TRIAL, production: [PRODUCTION], otherwise: [OTHERWISE] };
const VARIABLES = ALL_SETTINGS.map(({ variable }) => variable);
const SECRETS = {
  token: 'token',
  'amqp-url': 'amqp://muster:secret@rabbit',
  'gateway-url': 'amqp://gateway:secret@rabbit',
  'redis-url': 'redis://redis',
  'archive-url': 'postgres://postgres/muster',
  'encryption-keys': Buffer.alloc(32).toString('base64'),
  'model-key': 'key',
  'rabbitmq-password': 'r4bb1t',
  'redis-password': 'r3d1s',
  'postgres-password': 'p0stgr3s',
};

const envOf = (pod: Manifest) => environmentOf(pod.spec.containers[0], SECRETS);
const textAt = (path: string) => readFile(join(ROOT, path), 'utf8');

await describeWith('the chart', findHelm, (helm) => {
  const rendered = {} as Record<keyof typeof VARIANTS, Manifest[]>;
  const variants = Object.keys(VARIANTS) as (keyof typeof VARIANTS)[];
  const only = (variant: keyof typeof VARIANTS, kind: string): Manifest =>
    ofKind(rendered[variant], kind)[0]!;

  beforeAll(async () => {
    for (const variant of variants) rendered[variant] = await helm.render(VARIANTS[variant]);
  });

  it.each(variants)('%s: passes a strict lint, and makes no Secret', async (variant) => {
    expect(await helm.run(['lint', '--strict', CHART], VARIANTS[variant])).toContain('0 chart(s) failed');
    expect(ofKind(rendered[variant], 'Secret')).toEqual([]);
  });

  it.each(variants)('%s: sets only what Muster reads and accepts', async (variant) => {
    const authorities = join(await freshFolder(), 'ca.crt');
    await writeFile(authorities, rootCertificates[0]!);
    const pods = workloadsIn(rendered[variant]).filter(({ kind }) => kind !== 'StatefulSet');
    for (const { template: pod } of pods.map(({ spec }) => spec)) {
      const env = envOf(pod);
      expect(VARIABLES).toEqual(
        expect.arrayContaining(Object.keys(env).filter((one) => /^MUSTER_/.test(one))),
      );
      expect(Object.values(env).join()).not.toContain('$(');
      expect(pod.spec.enableServiceLinks).toBe(false);

      const [{ args, ports }] = pod.spec.containers;
      if (env.MUSTER_TLS_CA_FILE) env.MUSTER_TLS_CA_FILE = authorities;
      const { port } = readSettings(args[0] === 'apply' ? 'dev' : args[0], env);
      if (ports) expect(port).toBe(ports[0].containerPort);
    }
  });

  it("knows each of Muster's settings, and its version", async () => {
    const schema = JSON.parse(await textAt('deploy/helm/muster/values.schema.json'));
    expect(Object.keys(schema.definitions.settingNames.properties)).toEqual(VARIABLES.toSorted());
    const { appVersion } = parse(await textAt('deploy/helm/muster/Chart.yaml'));
    expect(appVersion).toBe(JSON.parse(await textAt('package.json')).version);
  });

  it("gives a gateway its own secrets, and none of the fleet's", () => {
    const [{ env, envFrom }] = podOf(rendered.production, 'muster-gateway-research').spec.containers;
    expect(env.flatMap(({ valueFrom }: Manifest) => valueFrom?.secretKeyRef ?? [])).toEqual([
      { name: 'research', key: 'amqp-url' },
      { name: 'research', key: 'model-key' },
    ]);
    expect(envFrom).toBeUndefined();
    expect(envOf(podOf(rendered.production, 'muster-watchdog'))).toHaveProperty('MUSTER_ENCRYPTION_KEYS');
  });

  it('lets a part override a default, also with 0, false or an empty list', () => {
    const [, watchdog, gateway] = ofKind(rendered.otherwise, 'Deployment').map(({ spec }) => spec);
    expect(watchdog.replicas).toBe(0);
    expect(watchdog.template.spec).not.toHaveProperty('topologySpreadConstraints');
    const budgets = ofKind(rendered.otherwise, 'PodDisruptionBudget');
    expect(budgets.map(({ spec }) => spec.maxUnavailable)).toEqual(['50%', 1]);
    expect(envOf(watchdog.template)).toMatchObject({ MUSTER_LOG_LEVEL: 'warn', MUSTER_MAX_BLOBS: '2000000' });
    expect(envOf(gateway.template)).toMatchObject({ MUSTER_LOG_LEVEL: 'debug', MUSTER_NAMESPACE: '007' });
  });

  it('lets a pod outlast its service, however the grace is written', async () => {
    const graces = ['0s', '500ms', '45s', '1.5m', '1h30m', '2d3h4m5s6ms'];
    const gateways = graces.map((shutdownGrace, at) => [`g${at}`, { path: '/a', shutdownGrace }]);
    const objects = await helm.render([...TRIAL, { gateways: Object.fromEntries(gateways) }]);
    for (const [at, grace] of graces.entries()) {
      const pod = podOf(objects, `muster-gateway-g${at}`);
      expect(envOf(pod).MUSTER_SHUTDOWN_GRACE).toBe(grace);
      expect(pod.spec.terminationGracePeriodSeconds).toBe(Math.ceil(parseDuration(grace)! / 1000) + 10);
    }
  });

  it('starts no second coordinator beside one whose volume is not shared', () => {
    const surges = variants.map((one) => only(one, 'Deployment').spec.strategy.rollingUpdate.maxSurge);
    expect(surges).toEqual([0, '25%', '25%']);
  });

  it('has Prometheus find the pods of each service once, under its job', () => {
    const objects = rendered.production;
    const { selector, endpoints } = only('production', 'ServiceMonitor').spec;
    const [{ port, relabelings }] = endpoints;
    const targets = ofKind(objects, 'Service')
      .filter(({ metadata, spec }) => selects(selector, metadata.labels) && spec.ports[0].name === port)
      .flatMap(({ metadata, spec }) =>
        workloadsIn(objects)
          .filter((one) => selects({ matchLabels: spec.selector }, one.spec.template.metadata.labels))
          .map((one) => [
            relabelings[0].replacement.replace('$1', metadata.labels['app.kubernetes.io/component']),
            one.metadata.name,
          ]),
      );
    expect(targets).toEqual([
      ['muster-coordinator', 'muster-coordinator'],
      ['muster-watchdog', 'muster-watchdog'],
      ['muster-gateway', 'muster-gateway-research'],
      ['muster-gateway', 'muster-gateway-tools'],
    ]);
  });

  it('holds the alerts and the dashboard as they are, also once it is packaged', async () => {
    const folder = await freshFolder();
    const said = await helm.run(['package', CHART, '--destination', folder]);
    const objects = await helm.render([PRODUCTION], /\S+\.tgz/.exec(said)![0]);
    expect(ofKind(objects, 'PrometheusRule')[0]!.spec).toEqual(
      parse(await textAt('deploy/prometheus/alerts.yml')),
    );
    const dashboard = ofKind(objects, 'ConfigMap')[0]!.data['muster.json'];
    expect(JSON.parse(dashboard)).toEqual(JSON.parse(await textAt('deploy/grafana/muster.json')));
  });

  it('says so if git has checked a link out as a plain file', async () => {
    const chart = await freshFolder();
    await cp(CHART, chart, { recursive: true, dereference: true });
    await writeFile(join(chart, 'files/alerts.yml'), '../../../prometheus/alerts.yml');
    await expect(helm.render([PRODUCTION], chart)).rejects.toThrow(
      'files/alerts.yml must be a symbolic link',
    );
  });

  it("scales a gateway by each agent's demand, and leaves its replicas to the autoscaler", () => {
    const series =
      '{namespace="fleet",service="muster-coordinator",muster_namespace="default",agent="search"}';
    const { triggers, scaleTargetRef } = only('production', 'ScaledObject').spec;
    expect(triggers.map(({ metadata }: Manifest) => metadata)).toMatchObject([
      {
        query: `max(muster_agent_tasks_demand${series})`,
        threshold: '8',
        ignoreNullValues: 'false',
      },
      { threshold: '2' },
    ]);
    const scaled = ofKind(rendered.production, 'Deployment').filter(({ spec }) => !('replicas' in spec));
    expect(scaled.map(({ metadata }) => metadata.name)).toEqual([scaleTargetRef.name]);
  });

  it('passes every route and the console through the Ingress, and not the metrics', () => {
    const { paths } = only('production', 'Ingress').spec.rules[0].http;
    const isPassed = (asked: string): boolean =>
      paths.some(
        ({ path, pathType }: Manifest) =>
          asked === path || (pathType === 'Prefix' && asked.startsWith(`${path}/`)),
      );
    const routes = Object.keys({ ...ROUTE_RULES, ...PROTOCOL_RULES }).flatMap(
      (name) => /\/\S*/.exec(name) ?? [],
    );
    expect([...routes, '/', '/icon.svg', '/assets/a.js'].filter((path) => !isPassed(path))).toEqual([]);
    expect(['/metrics', '/readyz'].filter(isPassed)).toEqual([]);
  });

  describe('network policies', () => {
    const OUTSIDE = undefined;
    const labelsOf = (objects: Manifest[], name: string): Party => podOf(objects, name).metadata.labels;

    it.each([
      ['coordinator', [443, 5432, 5672, 6379], ['postgres', 'rabbitmq', 'redis']],
      ['watchdog', [443, 5432, 5672, 6379], ['postgres', 'rabbitmq', 'redis']],
      ['gateway', [443, 5672], ['coordinator', 'rabbitmq']],
      ['apply', [443], ['coordinator']],
    ])('let %s pods call %j outside, and in a trial %j', (component, ports, parts) => {
      const { production, trial } = rendered;
      const callsOut = (port: number) =>
        mayCall(production, labelsOf(production, `muster-${component}`), OUTSIDE, port);
      expect([80, 443, 5432, 5672, 6379, 7070].filter(callsOut)).toEqual(ports);

      const inside = { coordinator: 7070, postgres: 5432, rabbitmq: 5672, redis: 6379 };
      const called = Object.entries(inside).filter(([name, port]) =>
        mayCall(trial, labelsOf(trial, `muster-${component}`), labelsOf(trial, `muster-${name}`), port),
      );
      expect(called.map(([name]) => name)).toEqual(parts);
    });

    it("keep a trial's Redis from strangers, and from a gateway that may call anything", async () => {
      const objects = await helm.render([...TRIAL, { gateways: { support: { egress: [{}] } } }]);
      const [gateway, redis] = [labelsOf(objects, 'muster-gateway'), labelsOf(objects, 'muster-redis')];
      expect(mayCall(objects, gateway, OUTSIDE, 6379)).toBe(true);
      expect([gateway, { app: 'shop' }].map((one) => mayCall(objects, one, redis, 6379))).toEqual([
        false,
        false,
      ]);
    });

    it('open the API to anyone, or to the clients that are named', () => {
      const { production, otherwise } = rendered;
      expect(mayCall(production, OUTSIDE, labelsOf(production, 'muster-coordinator'), 7070)).toBe(true);
      const callers = [
        { app: 'shop' },
        { app: 'prometheus' },
        labelsOf(otherwise, 'bus-gateway'),
        { app: 'other' },
      ];
      const answers = callers.map((one) =>
        mayCall(otherwise, one, labelsOf(otherwise, 'bus-coordinator'), 7070),
      );
      expect(answers).toEqual([true, true, true, false]);
    });
  });

  describe('refuses', () => {
    const gateway = (more: string) => `gateways: { a: { path: /a, brokerUrl: { key: a }, ${more} } }`;

    it.each([
      ['coordinator: { replica: 1 }', /'\/coordinator'.*'replica' not allowed/],
      ['watchdog: { replicas: two }', /'\/watchdog\/replicas'.*want integer/],
      ['settings: { MUSTER_RETENSION: 3d }', /'\/settings'.*'MUSTER_RETENSION' not allowed/],
      ['image: { tag: 1.10 }', /'\/image\/tag'.*want string/],
      ['token: hunter2', /'\/token'.*want object/],
      ['blobs: { s3: "s3://a1?endpoint=https://key:secret@host" }', /'\/blobs\/s3'/],
      ['gateways: { My_Agents: { path: /a } }', /'\/gateways'.*'My_Agents' not allowed/],
      [gateway('shutdownGrace: 10 minutes'), /'\/gateways\/a\/shutdownGrace'/],
      [gateway('egress: [{ port: 80 }]'), /'\/gateways\/a\/egress\/0'.*'port' not allowed/],
      ['image: { repository: "" }', 'image.repository is not set'],
      ['coordinator: { replicas: 2 }', 'blobs must be shared'],
      ['{ coordinator: { replicas: 2 }, blobs: { volume: { existingClaim: a } } }', 'blobs must be shared'],
      ['blobs: { s3: "s3://files", volume: { existingClaim: a } }', 'blobs has both'],
      ['settings: { MUSTER_BLOB_STORE: /tmp }', 'settings has MUSTER_BLOB_STORE, which is set by blobs'],
      [
        'coordinator: { env: [{ name: MUSTER_BLOB_STORE, value: /tmp }] }',
        'coordinator.env has MUSTER_BLOB_STORE',
      ],
      ['settings: { MUSTER_WEBHOOK_SECRET: a }', 'settings has MUSTER_WEBHOOK_SECRET in plain text'],
      [gateway('env: [{ name: MUSTER_TOKEN, value: a }]'), 'gateways.a.env has MUSTER_TOKEN in plain text'],
      ['settings: { MUSTER_XAPI_URL: "https://me:secret@host" }', 'MUSTER_XAPI_URL in plain text'],
      ['postgres: { trial: { enabled: true } }', 'needs postgres.enabled'],
      [
        '{ redis: { trial: { enabled: true } }, settings: { MUSTER_REDIS_REPLICAS: 1 } }',
        'no replica to wait for',
      ],
      ['ingress: { enabled: true }', 'ingress.host is not set'],
      ['gateways: { a: { path: /a } }', 'gateways.a.brokerUrl must refer to a broker user of its own'],
      [
        'gateways: { a: { path: /a, brokerUrl: { name: muster, key: amqp-url } } }',
        'a broker user of its own',
      ],
      ['definitions: { a: {} }', 'definitions.a needs either path'],
      [`definitions: { ${'a'.repeat(40)}: { path: /a } }`, 'over 52 characters'],
      [gateway('image: { repository: agents }'), 'gateways.a.image needs a tag or a digest'],
      [
        gateway('autoscaling: { minReplicas: 3, maxReplicas: 2, agents: { a: 1 } }'),
        /above its maxReplicas\.\s+gateways\.a\.autoscaling needs autoscaler\.prometheusUrl/,
      ],
    ])('%s', async (values, reason) => {
      await expect(helm.render([LEAST, parse(values)])).rejects.toThrow(reason);
    });
  });
});
