import { cp, mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findRedis } from '../../libs/local/src/servers/index.js';
import { freePort, LOOPBACK } from '../../libs/local/src/servers/ports.js';
import { tether, type Tethered } from '../../libs/local/src/servers/tether.js';
import { ROOT } from '../docs/samples.fixture.js';
import { api } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { freshFolder, freshVhost } from '../support/services.js';
import { environmentOf, expand, findHelm, LEAST, type Manifest, ofKind, podOf, run } from './helm.fixture.js';

const MUSTER = join(ROOT, 'dist/apps/cli/src/main.js');
const EXAMPLE = join(ROOT, 'examples/support');
const SERVICES = ['gateway', 'watchdog', 'coordinator'];
const autoscaling = { maxReplicas: 2, agents: { triage: 8 } };
const VALUES = {
  redis: { trial: { enabled: true } },
  gateways: { support: { configMap: 'agents', brokerUrl: { key: 'amqp-url', name: 'own' }, autoscaling } },
  definitions: { support: { configMap: 'agents', agents: true } },
  autoscaler: { kind: 'hpa' },
  ingress: { enabled: true, host: 'muster.example.com' },
};
const LOCATOR = `
import { defineAgent } from 'muster-bus';
export default defineAgent({ name: 'locator', run: async (_, task) => (await task.blobs.address()).url });`;

/** As a kubelet lays a ConfigMap out: each name is a link through `..data`, itself a link to a hidden folder. */
async function mountAsConfigMap(source: string, folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  await cp(source, join(folder, '..2030_01_31_09_00_00.1'), { recursive: true });
  await symlink('..2030_01_31_09_00_00.1', join(folder, '..data'));
  for (const name of await readdir(source)) await symlink(join('..data', name), join(folder, name));
}

await describeWith("the chart's containers, as local processes", findHelm, (helm) => {
  const processes = new Map<string, Tethered>();
  const ports: Record<string, string> = {};
  let objects: Manifest[];
  let secrets: Record<string, string>;
  let cwd: string;
  let redisBin: string;

  /** Only addresses, ports and mounts change. */
  const local = (text: string): string =>
    text
      .replace(/muster-redis|muster\.fleet\.svc|0\.0\.0\.0/, LOOPBACK)
      .replace(/(?<=^|:)(6379|707[012])\b/, (port) => ports[port]!)
      .replace(/^\/(etc|var\/lib)\/muster/, `${cwd}$&`);

  const containerOf = (name: string): Manifest => podOf(objects, `muster-${name}`).spec.containers[0];

  function commandOf(name: string) {
    const given = Object.entries(environmentOf(containerOf(name), secrets));
    const env = Object.fromEntries(given.map(([variable, value]) => [variable, local(value)]));
    return { cwd, env, args: (containerOf(name).args as string[]).map((arg) => local(expand(arg, env))) };
  }

  async function start(name: string, file: string, args: string[]): Promise<void> {
    processes.set(name, await tether({ ...commandOf(name), file, args }, join(cwd, `${name}.log`)));
  }

  const muster = async (...args: string[]): Promise<string> =>
    (await run(process.execPath, [MUSTER, ...args], commandOf('apply'))).stdout;

  const ask = (name: string, path: string): Promise<Response> =>
    fetch(`http://${LOOPBACK}:${ports[containerOf(name).ports[0].containerPort]}${path}`);

  beforeAll(async () => {
    objects = await helm.render([LEAST, VALUES]);
    secrets = { token: 'token', 'amqp-url': (await freshVhost()).url, 'redis-password': 'r3d1s' };
    cwd = await freshFolder();
    const agents = await freshFolder();
    await cp(join(EXAMPLE, 'agents'), agents, { recursive: true });
    await writeFile(join(agents, 'locator.js'), LOCATOR);
    await mountAsConfigMap(agents, join(cwd, 'etc/muster/agents'));
    for (const port of [6379, 7070, 7071, 7072]) ports[port] = String(await freePort());

    redisBin = dirname((await findRedis()).server);
    const [server = '', ...args] = commandOf('redis').args;
    await start('redis', join(redisBin, server), [...args, '--bind', LOOPBACK, '--port', ports[6379]!]);
    for (const name of SERVICES) await start(name, process.execPath, [MUSTER, ...commandOf(name).args]);

    const [waiter] = podOf(objects, 'muster-apply').spec.initContainers;
    await run(process.execPath, waiter.command.slice(1).map(local), { timeout: 90_000 });
    await muster(...commandOf('apply').args);
  });

  afterAll(async () => {
    for (const one of processes.values()) one.signal('SIGKILL');
    await Promise.all([...processes.values()].map((one) => one.ended()));
  });

  it.each(SERVICES)('the %s passes its probes', async (name) => {
    const { startupProbe, livenessProbe, readinessProbe } = containerOf(name);
    for (const { httpGet } of [startupProbe, livenessProbe, readinessProbe])
      await eventually(async () => expect((await ask(name, httpGet.path)).status).toBe(200));
  });

  it('Redis passes its probe, and keeps what it is given', async () => {
    const [cli, ...probe] = containerOf('redis').readinessProbe.exec.command;
    const address = ['-h', LOOPBACK, '-p', ports[6379]!];
    const say = async (...args: string[]) =>
      (await run(join(redisBin, cli), [...address, ...args], commandOf('redis'))).stdout;
    expect(await say(...probe)).toBe('PONG\n');
    const durable = { appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction' };
    for (const [name, value] of Object.entries(durable))
      expect(await say('config', 'get', name)).toBe(`${name}\n${value}\n`);
  });

  it('the coordinator serves the series that the gateway scales on', async () => {
    const { name, selector } = ofKind(objects, 'HorizontalPodAutoscaler')[0]!.spec.metrics[0].external.metric;
    const { muster_namespace: namespace, agent } = selector.matchLabels;
    const series = `${name}{muster_namespace="${namespace}",agent="${agent}"} 0`;
    await eventually(async () =>
      expect(await (await ask('coordinator', '/metrics')).text()).toContain(series),
    );
  });

  it("agents are given the Service's address, and clients the Ingress's", async () => {
    const serviceUrl = commandOf('apply').env.MUSTER_URL!;
    const http = api(serviceUrl, secrets.token);
    const { id, output } = await http.finish((await http.post('/v1/runs', { agent: 'locator' })).body.id);
    expect(new URL(output).origin).toBe(serviceUrl);
    const { url } = (await http.post(`/v1/runs/${id}/stream-token`)).body;
    expect(new URL(url).origin).toBe('https://muster.example.com');
  });

  it('agents from a ConfigMap complete a run, and each service then stops cleanly', async () => {
    const ticket = `@${EXAMPLE}/tickets/password-reset.json`;
    const closed = JSON.parse(await muster('run', 'support', '--input', ticket, '--wait', '--json'));
    expect(closed).toMatchObject({ state: 'completed' });

    for (const service of SERVICES.map((name) => processes.get(name)!)) {
      service.signal('SIGTERM');
      expect(await service.ended()).toBe(0);
    }
  });
});
