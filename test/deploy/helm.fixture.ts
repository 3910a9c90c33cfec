import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { ROOT, sample } from '../docs/samples.fixture.js';
import { findExecutable, findProgram } from '../support/further-programs.js';
import { freshFolder } from '../support/services.js';

/** A Kubernetes object, or a piece of one. */
export type Manifest = Record<string, any>;
/** The path of a file of values, or the values themselves. */
export type Values = string | object;

export const run = promisify(execFile);
export const KUBERNETES_NAMESPACE = 'fleet';
export const CHART = join(ROOT, 'deploy/helm/muster');

const IMAGE = { image: { repository: 'registry.example.com/muster' } };
export const LEAST = { ...IMAGE, coordinator: { replicas: 1 } };
export const TRIAL: Values[] = [join(CHART, 'trial.yaml'), IMAGE];
export const PRODUCTION: object = parse(sample('docs/kubernetes.md', 'secretSettings:'));

/** The choices that neither the trial nor the docs' sample makes, with names that YAML would take for no text. */
export const OTHERWISE: object = parse(`
  image: { repository: registry.example.com/muster, digest: 'sha256:${'a'.repeat(64)}' }
  fullnameOverride: bus
  caBundle: { configMap: authorities, key: all.pem }
  blobs: { volume: { accessMode: ReadWriteMany, storageClass: shared } }
  settings:
    MUSTER_MAX_BLOBS: 2000000
    MUSTER_SPAN_SAMPLE: 0.1
    MUSTER_LOG_LEVEL: warn
    MUSTER_RESTORED_AT: 2030-01-31T09:00:00Z
  pods:
    imagePullSecrets: [{ name: registry }]
    labels: { team: platform }
    annotations: { note: 'a: "b" # {{ c }}' }
    nodeSelector: { pool: services }
    tolerations: [{ key: services, operator: Exists }]
  watchdog: { replicas: 0, disruptionBudget: { enabled: false }, spreadOver: [] }
  coordinator: { disruptionBudget: { maxUnavailable: 50% }, serviceAccount: { annotations: { role: a } } }
  gateways:
    '2024':
      configMap: agents
      namespace: '007'
      brokerUrl: { key: gateway-url }
      serviceAccount: { name: theirs }
      env: [{ name: MUSTER_LOG_LEVEL, value: debug }]
      volumes: [{ name: cache, emptyDir: {} }]
      volumeMounts: [{ name: cache, mountPath: /cache }]
      autoscaling: { maxReplicas: 3, agents: { 'no': 4 } }
  definitions:
    own: { image: { repository: agents, tag: '1' }, path: /srv, token: { name: other, key: token } }
  autoscaler: { kind: hpa }
  service: { type: LoadBalancer, annotations: { internal: 'true' } }
  ingress: { enabled: true, host: bus.example.com, className: nginx }
  networkPolicy:
    clients: [{ podSelector: { matchLabels: { app: shop } } }]
    scrapers: [{ podSelector: { matchLabels: { app: prometheus } } }]
`);

/** Locates a program that is one file, and prints its version when given `versionArgs`. */
export const locating = (name: string, versionArgs: string[]) => async (bin: string) => {
  const file = findExecutable(name, [bin]);
  const version = file && /\d+\.\d+\.\d+/.exec((await run(file, versionArgs)).stdout)?.[0];
  return file && version ? { file, version } : undefined;
};

export async function findHelm(): Promise<Helm> {
  const { file } = await findProgram({
    title: 'Helm',
    name: 'kubernetes-helm',
    oldestVersion: '4.0',
    condaVersion: '4',
    homebrewName: 'helm',
    locate: locating('helm', ['version', '--short']),
  });
  return new Helm(file, await freshFolder());
}

/** With a home of its own, it knows no cluster but one that it is given. */
export class Helm {
  private files = 0;

  constructor(
    private readonly program: string,
    private readonly home: string,
  ) {}

  async run(args: string[], values: Values[] = []): Promise<string> {
    const files = await Promise.all(values.map((one) => this.fileOf(one)));
    const all = [...args, ...files.flatMap((file) => ['--values', file])];
    return (await run(this.program, all, { cwd: this.home, env: { HOME: this.home } })).stdout;
  }

  /** As the release `muster`. */
  async render(values: Values[], chart = CHART): Promise<Manifest[]> {
    return manifestsIn(
      await this.run(['template', 'muster', chart, '--namespace', KUBERNETES_NAMESPACE], values),
    );
  }

  private async fileOf(values: Values): Promise<string> {
    if (typeof values === 'string') return values;
    const file = join(this.home, `values-${++this.files}.yaml`);
    await writeFile(file, stringify(values, { version: '1.1' }));
    return file;
  }
}

/** In YAML 1.1, as Kubernetes reads it. */
export const manifestsIn = (text: string): Manifest[] =>
  parseAllDocuments(text, { version: '1.1' }).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS() ?? [];
  });

export const ofKind = (objects: Manifest[], wanted: string): Manifest[] =>
  objects.filter(({ kind }) => kind === wanted);

export const workloadsIn = (objects: Manifest[]): Manifest[] => objects.filter(({ spec }) => spec?.template);

/** The pod template of the workload whose name begins so. */
export const podOf = (objects: Manifest[], name: string): Manifest =>
  workloadsIn(objects).find(({ metadata }) => metadata.name.startsWith(name))!.spec.template;

/** As a kubelet replaces `$(NAME)`. */
export const expand = (text: string, env: Record<string, string>): string =>
  text.replace(/\$\((\w+)\)/g, (whole, name: string) => env[name] ?? whole);

/** A container's variables, given its Secrets' values by key. Each can refer to those before it. */
export function environmentOf(container: Manifest, secrets: Record<string, string>): Record<string, string> {
  const env: Record<string, string> = {};
  for (const { name, value, valueFrom } of container.env ?? []) {
    const given = valueFrom ? secrets[valueFrom.secretKeyRef.key] : expand(value, env);
    if (given === undefined) throw new Error(`${name} refers to a key that no Secret has.`);
    if (name in env) throw new Error(`${name} is set twice.`);
    env[name] = given;
  }
  return env;
}
