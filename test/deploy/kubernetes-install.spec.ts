import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import {
  CHART,
  findHelm,
  LEAST,
  type Manifest,
  manifestsIn,
  OTHERWISE,
  PRODUCTION,
  TRIAL,
  type Values,
  workloadsIn,
} from './helm.fixture.js';
import { STAND_IN_CRDS } from './kubernetes-crds.fixture.js';
import { findKubernetes, type Kubernetes, startKubernetes } from './kubernetes-server.fixture.js';

const KEDA_FROM_ZERO = {
  gateways: { research: { autoscaling: { minReplicas: 0 } } },
  autoscaler: { authentication: { name: 'prometheus', modes: 'bearer' } },
};

function collectionOf({ apiVersion, kind }: Manifest, namespace: string): string {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse')}s`;
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/namespaces/${namespace}/${plural}`;
}

/** The pod that a workload's controller would make. */
function podFor({ metadata: { name }, spec: { template, volumeClaimTemplates = [] } }: Manifest): Manifest {
  const claims = volumeClaimTemplates.map(({ metadata }: Manifest) => ({
    name: metadata.name,
    persistentVolumeClaim: { claimName: `${metadata.name}-${name}-0` },
  }));
  const spec = { ...template.spec, volumes: [...template.spec.volumes, ...claims] };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { ...template.metadata, name }, spec };
}

const find = async () => ({ helm: await findHelm(), programs: await findKubernetes() });

await describeWith('the chart on a real API server', find, ({ helm, programs }) => {
  let cluster: Kubernetes;

  beforeAll(async () => {
    cluster = await startKubernetes(programs);
    for (const crd of STAND_IN_CRDS) {
      await cluster.call('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd);
      const { group, versions, names } = crd.spec;
      await eventually(() => cluster.call('GET', `/apis/${group}/${versions[0].name}/${names.plural}`));
    }
  });
  afterAll(() => cluster.stop());

  const helmIn = (namespace: string, args: string[], values?: Values[]) =>
    helm.run([...args, '--namespace', namespace, ...cluster.helmFlags], values);

  const namesOf = async (path: string): Promise<string[]> =>
    JSON.parse(await cluster.call('GET', path)).items.map(({ metadata }: Manifest) => metadata.name);

  /** Into a new namespace that admits only `restricted` pods. Answers the release's objects. */
  async function install(name: string, values: Values[]): Promise<Manifest[]> {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await cluster.call('POST', '/api/v1/namespaces', { metadata: { name, labels } });
    await cluster.call('POST', `/api/v1/namespaces/${name}/serviceaccounts`, {
      metadata: { name: 'theirs' },
    });
    await helmIn(name, ['install', 'muster', CHART], values);
    return manifestsIn(await helmIn(name, ['get', 'manifest', 'muster']));
  }

  async function admit(namespace: string, objects: Manifest[]): Promise<void> {
    for (const object of [...objects, ...workloadsIn(objects).map(podFor)]) {
      const path = `${collectionOf(object, namespace)}/${object.metadata.name}`;
      await cluster.call('PATCH', `${path}?dryRun=All&fieldValidation=Strict&fieldManager=helm`, object);
    }
  }

  it.each([
    ['trial', TRIAL, 7],
    ['production', [PRODUCTION, KEDA_FROM_ZERO], 5],
    ['otherwise', [OTHERWISE], 4],
  ])('%s: installs, with valid fields and restricted pods', async (name, values, workloads) => {
    const objects = await install(name, values);
    expect(workloadsIn(objects)).toHaveLength(workloads);
    await admit(name, objects);
  });

  it('would be refused with an unknown field, or a pod that is not restricted', async () => {
    const misspelt = { pods: { securityContext: { readOnlyRootFileSystem: true } } };
    await expect(install('misspelt', [LEAST, misspelt])).rejects.toThrow('readOnlyRootFileSystem');

    const objects = await install('lax', [LEAST, { watchdog: { podSecurityContext: { runAsUser: 0 } } }]);
    await expect(admit('lax', objects)).rejects.toThrow(/violates PodSecurity.*runAsUser=0/);
    const monitor = {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'ServiceMonitor',
      metadata: { name: 'a' },
    };
    await expect(admit('lax', [{ ...monitor, spec: { endpoint: [] } }])).rejects.toThrow('.spec.endpoint');
  });

  it('upgrades and rolls back, applying definitions each time, and leaves the blobs when uninstalled', async () => {
    const jobs = () => namesOf('/apis/batch/v1/namespaces/life/jobs');
    await install('life', TRIAL);
    const seen = [await jobs()];
    const changed = { image: { tag: '0.2.0' }, blobs: { s3: 's3://files' }, services: { replicas: 2 } };
    for (const values of [TRIAL, [...TRIAL, changed]]) {
      await helmIn('life', ['upgrade', 'muster', CHART], values);
      seen.push(await jobs());
    }
    expect(seen.map((names) => names.length)).toEqual([1, 1, 1]);
    expect(new Set(seen.flat()).size).toBe(3);

    await helmIn('life', ['rollback', 'muster', '1']);
    expect(await jobs()).toEqual(seen[0]);

    await helmIn('life', ['uninstall', 'muster']);
    expect(await namesOf('/apis/apps/v1/namespaces/life/deployments')).toEqual([]);
    const claim = await cluster.call('GET', '/api/v1/namespaces/life/persistentvolumeclaims/muster-blobs');
    expect(JSON.parse(claim).metadata).not.toHaveProperty('deletionTimestamp');
  });
});
