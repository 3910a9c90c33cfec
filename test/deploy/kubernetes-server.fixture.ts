import { randomUUID } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { freePort, LOOPBACK } from '../../libs/local/src/servers/ports.js';
import { logTail, tether } from '../../libs/local/src/servers/tether.js';
import { eventually } from '../support/eventually.js';
import { findProgram } from '../support/further-programs.js';
import { freshFolder } from '../support/services.js';
import { locating, type Manifest, run } from './helm.fixture.js';

export async function findKubernetes() {
  const etcd = await findProgram({
    title: 'etcd',
    name: 'etcd',
    oldestVersion: '3.4',
    condaVersion: '3',
    homebrewName: 'etcd',
    locate: locating('etcd', ['--version']),
  });
  const apiServer = await findProgram({
    title: 'kube-apiserver',
    name: 'kubernetes-server',
    oldestVersion: '1.30',
    condaVersion: '1.34',
    homebrewName: 'kubernetes-server',
    locate: locating('kube-apiserver', ['--version']),
  });
  return { etcd: etcd.file, apiServer: apiServer.file };
}

export type Kubernetes = Awaited<ReturnType<typeof startKubernetes>>;

/** An API server on loopback, with no controller and no node: it checks and stores objects, and runs none. */
export async function startKubernetes({ etcd, apiServer }: Awaited<ReturnType<typeof findKubernetes>>) {
  const cwd = await freshFolder();
  const [port, etcdPort, peerPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const url = `https://${LOOPBACK}:${port}`;
  const etcdUrl = `http://${LOOPBACK}:${etcdPort}`;
  const peerUrl = `http://${LOOPBACK}:${peerPort}`;
  const token = randomUUID();
  await writeFile(join(cwd, 'tokens.csv'), `${token},tester,tester,system:masters\n`);
  const selfSigned = 'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=tester';
  await run('openssl', [...selfSigned.split(' '), '-addext', `subjectAltName=IP:${LOOPBACK}`], { cwd });

  const start = (file: string, log: string, flags: Record<string, string | number>) => {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    return tether({ file, args, cwd, env: {} }, join(cwd, log));
  };
  const servers = [
    await start(etcd, 'etcd.log', {
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
    }),
    await start(apiServer, 'api.log', {
      'etcd-servers': etcdUrl,
      'bind-address': LOOPBACK,
      'advertise-address': LOOPBACK,
      // The reconciler takes no loopback address.
      'endpoint-reconciler-type': 'none',
      'secure-port': port,
      'tls-cert-file': 'cert.pem',
      'tls-private-key-file': 'key.pem',
      'token-auth-file': 'tokens.csv',
      'authorization-mode': 'RBAC',
      'service-account-issuer': url,
      'service-account-key-file': 'key.pem',
      'service-account-signing-key-file': 'key.pem',
      'service-cluster-ip-range': '10.96.0.0/24',
    }),
  ];

  const dispatcher = new Agent({ connect: { ca: await readFile(join(cwd, 'cert.pem')) } });
  /** Throws what the server says against a request. A PATCH is a server-side apply. */
  async function call(method: 'GET' | 'POST' | 'PATCH', path: string, object?: Manifest): Promise<string> {
    const type = method === 'PATCH' ? 'application/apply-patch+yaml' : 'application/json';
    const headers = { authorization: `Bearer ${token}`, 'content-type': type };
    const answer = await request(url + path, { method, headers, body: JSON.stringify(object), dispatcher });
    const text = await answer.body.text();
    if (answer.statusCode >= 300) throw new Error(`${method} ${path}: ${text}`);
    return text;
  }
  async function stop(): Promise<void> {
    await dispatcher.destroy();
    for (const server of servers) server.signal('SIGKILL');
    await Promise.all(servers.map((server) => server.ended()));
  }

  await eventually(() => call('GET', '/readyz'), { timeoutMs: 90_000 }).catch(async (cause: unknown) => {
    await stop();
    throw new Error(`kube-apiserver is not ready:\n${await logTail(join(cwd, 'api.log'))}`, { cause });
  });
  const helmFlags = ['--kube-apiserver', url, '--kube-token', token, '--kube-ca-file', join(cwd, 'cert.pem')];
  return { call, helmFlags, stop };
}
