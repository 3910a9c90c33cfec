import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { parse } from 'yaml';
import { parseDuration } from '#contracts';
import { readSettings } from '#service';
import { ALL_SETTINGS } from '../../libs/service/src/settings/table.js';
import { describeWith } from '../support/further-programs.js';
import { freshFolder } from '../support/services.js';
import {
  CHART,
  environmentOf,
  findHelm,
  type Manifest,
  ofKind,
  OTHERWISE,
  podOf,
  PRODUCTION,
  TRIAL,
  workloadsIn,
} from './helm.fixture.js';
import { read } from './prometheus-queries.fixture.js';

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

await describeWith('the chart', findHelm, (helm) => {
  const rendered = {} as Record<keyof typeof VARIANTS, Manifest[]>;
  const variants = Object.keys(VARIANTS) as (keyof typeof VARIANTS)[];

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
    const schema = JSON.parse(read('deploy/helm/muster/values.schema.json'));
    expect(Object.keys(schema.definitions.settingNames.properties)).toEqual(VARIABLES.toSorted());
    const { appVersion } = parse(read('deploy/helm/muster/Chart.yaml'));
    expect(appVersion).toBe(JSON.parse(read('package.json')).version);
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
    const surges = variants.map(
      (one) => ofKind(rendered[one], 'Deployment')[0]!.spec.strategy.rollingUpdate.maxSurge,
    );
    expect(surges).toEqual([0, '25%', '25%']);
  });
});
