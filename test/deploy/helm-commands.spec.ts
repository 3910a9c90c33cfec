import { cp, mkdir, readdir, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findRedis } from '../../libs/local/src/servers/index.js';
import { freePort, LOOPBACK } from '../../libs/local/src/servers/ports.js';
import { tether, type Tethered } from '../../libs/local/src/servers/tether.js';
import { ROOT } from '../docs/samples.fixture.js';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { freshFolder, freshVhost } from '../support/services.js';
import { environmentOf, expand, findHelm, LEAST, type Manifest, podOf, run } from './helm.fixture.js';

const MUSTER = join(ROOT, 'dist/apps/cli/src/main.js');
const EXAMPLE = join(ROOT, 'examples/support');
const VALUES = {
  redis: { trial: { enabled: true } },
  gateways: { support: { configMap: 'agents', brokerUrl: { key: 'gateway-url' } } },
  definitions: { support: { configMap: 'agents', agents: true } },
};

/** As a kubelet lays a ConfigMap out: each name is a link through `..data`, itself a link to a hidden folder. */
async function mountAsConfigMap(source: string, folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  await cp(source, join(folder, '..2030_01_31_09_00_00.1'), { recursive: true });
  await symlink('..2030_01_31_09_00_00.1', join(folder, '..data'));
  for (const name of await readdir(source)) await symlink(join('..data', name), join(folder, name));
}

await describeWith("the chart's containers, as local processes", findHelm, (helm) => {
  const started: Tethered[] = [];
  afterAll(async () => {
    for (const one of started) one.signal('SIGKILL');
    await Promise.all(started.map((one) => one.ended()));
  });

  it('apply definitions from a ConfigMap, pass their probes, complete a run and stop', async () => {
    const [objects, cwd, vhost, redis] = await Promise.all([
      helm.render([LEAST, VALUES]),
      freshFolder(),
      freshVhost(),
      findRedis(),
    ]);
    await mountAsConfigMap(join(EXAMPLE, 'agents'), join(cwd, 'etc/muster/agents'));
    const secrets = { token: 'token', 'amqp-url': vhost.url, 'gateway-url': vhost.url, 'redis-password': 'r3d1s' };
    const ports: Record<string, number> = {};
    for (const port of [6379, 7070, 7071, 7072]) ports[port] = await freePort();

    /** Only addresses, ports and mounts change. */
    const local = (text: string): string =>
      text
        .replace(/muster-redis|muster\.fleet\.svc|0\.0\.0\.0/, LOOPBACK)
        .replace(/(?<=^|:)(6379|707[012])\b/, (port) => String(ports[port]))
        .replace(/^\/(etc|var\/lib)\/muster/, `${cwd}$&`);
    const containerOf = (name: string): Manifest => podOf(objects, `muster-${name}`).spec.containers[0];
    function commandOf(container: Manifest) {
      const given = environmentOf(container, secrets);
      const env = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, local(value)]));
      return { cwd, env, args: (container.args as string[]).map((arg) => local(expand(arg, env))) };
    }
    async function start(name: string, file: string, argsFrom: (args: string[]) => string[]) {
      const command = commandOf(containerOf(name));
      started.push(await tether({ ...command, file, args: argsFrom(command.args) }, join(cwd, `${name}.log`)));
    }

    const redisPort = String(ports[6379]);
    await start('redis', redis.server, (args) => [...args.slice(1), '--bind', LOOPBACK, '--port', redisPort]);
    const services = ['coordinator', 'watchdog', 'gateway'];
    for (const name of services) await start(name, process.execPath, (args) => [MUSTER, ...args]);

    const [waiter] = podOf(objects, 'muster-apply').spec.initContainers;
    await run(process.execPath, waiter.command.slice(1).map(local), { timeout: 90_000 });
    const job = commandOf(containerOf('apply'));
    const muster = async (...args: string[]) => (await run(process.execPath, [MUSTER, ...args], job)).stdout;
    expect(await muster(...job.args)).toMatch(/support +created/);

    for (const { ports: [{ containerPort }], startupProbe, livenessProbe, readinessProbe } of services.map(containerOf)) {
      for (const { httpGet } of [startupProbe, livenessProbe, readinessProbe]) {
        const url = `http://${LOOPBACK}:${ports[containerPort]}${httpGet.path}`;
        await eventually(async () => expect((await fetch(url)).status).toBe(200), { timeoutMs: 60_000 });
      }
    }
    const [cli, ...ping] = containerOf('redis').readinessProbe.exec.command;
    const askRedis = (...args: string[]) =>
      run(join(dirname(redis.server), cli), ['-h', LOOPBACK, '-p', redisPort, ...args], commandOf(containerOf('redis')));
    expect((await askRedis(...ping)).stdout).toBe('PONG\n');
    for (const [name, value] of Object.entries({ appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction' }))
      expect((await askRedis('config', 'get', name)).stdout).toBe(`${name}\n${value}\n`);

    const ticket = `@${EXAMPLE}/tickets/password-reset.json`;
    const closed = JSON.parse(await muster('run', 'support', '--input', ticket, '--wait', '--json'));
    expect(closed.status).toBe('completed');

    for (const service of started.slice(1).reverse()) {
      service.signal('SIGTERM');
      expect(await service.ended()).toBe(0);
    }
  });
});
