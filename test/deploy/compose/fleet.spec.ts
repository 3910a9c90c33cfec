import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { chmod, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'amqplib';
import { EXCHANGES, instanceQueue, partitionQueue } from '../../../libs/bus/src/topology.js';
import { eventually } from '../../support/eventually.js';
import { describeWith } from '../../support/further-programs.js';
import { findPostgres } from '../../support/postgres.js';
import { Host } from './host.fixture.js';
import { buildImage, type Image, inImage, isRoot } from './image.fixture.js';
import { type Config, findCompose, freshProject, ROOT } from './project.fixture.js';

const BUILD_LIMIT_MS = 420_000;
const SERVICES = ['gateway', 'watchdog', 'coordinator'];

const findPrograms = async () => (await Promise.all([findCompose(), findPostgres()]))[0];

await describeWith("the compose file's fleet, from the Dockerfile's steps", findPrograms, (compose) => {
  let scratch: string;
  let config: Config;
  let image: Image;
  let host: Host;

  beforeAll(async () => {
    // Apart from the run's own folder, which only its owner can enter.
    scratch = await mkdtemp(join(tmpdir(), 'muster-image-'));
    await chmod(scratch, 0o755);
    const project = await freshProject(compose);
    await project.writeEnv();
    config = await project.config();
    image = await buildImage(ROOT, scratch);
    host = new Host(config, image);
    await Promise.all(SERVICES.map((name) => host.up(name)));
  }, BUILD_LIMIT_MS);

  afterAll(async () => {
    await (host as Host | undefined)?.down();
    await rm(scratch, { recursive: true, force: true });
  });

  const exec = (name: string, ...command: string[]) => host.containers.get(name)!.exec(command);
  const muster = async (...args: string[]) =>
    JSON.parse((await exec('coordinator', 'muster', ...args, '--json')).stdout);

  test('the image keeps its contract', () => {
    expect(image).toMatchObject({
      entrypoint: ['muster'],
      user: '1000:1000',
      exposed: [7070, 7071, 7072],
      env: { MUSTER_HOST: '0.0.0.0' },
    });
    const blobs = config.services.coordinator!.volumes!.find(({ source }) => source === 'blobs');
    expect(blobs?.target).toBe(image.env.MUSTER_BLOB_STORE);
  });

  test('the image has each folder that the package has', () => {
    const { files } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    // The rest is for installing, and for Python.
    const folders = (files as string[]).filter((path) => !/^(?:scripts|sdks)\//.test(path));
    expect(folders.filter((path) => existsSync(inImage(image, `/opt/muster/${path}`)))).toEqual(folders);
  });

  test('the image has no source and no development dependency', () => {
    const home = inImage(image, '/opt/muster');
    const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
    const forDevelopment = Object.keys(packages).filter((path) => packages[path].dev);
    expect(forDevelopment).toContain('node_modules/vitest');
    expect(forDevelopment.filter((path) => existsSync(join(home, path, 'package.json')))).toEqual([]);
    expect(readdirSync(home).filter((name) => ['apps', 'libs', 'test'].includes(name))).toEqual([]);
  });

  test.runIf(isRoot)("an agent is not root, and can't change the code", async () => {
    expect((await exec('gateway', 'id', '-u')).stdout).toBe('1000\n');
    await expect(exec('gateway', 'touch', '/opt/muster/package.json')).rejects.toThrow('Permission denied');
  });

  test('a run completes, and reaches the archive', async () => {
    const ticket = '@examples/support/tickets/outage.json';
    const run = await muster('run', 'support', '--input', ticket, '--wait');
    expect(run).toMatchObject({ state: 'completed', output: { category: 'outage' } });
    await eventually(async () => {
      const { stdout } = await exec('coordinator', 'muster', 'trace', run.id, '--verify');
      expect(stdout).toContain('In the archive: intact');
    });
  });

  test('the doctor finds nothing to mend', async () => {
    const { items } = await muster('doctor');
    expect(items.map(({ check }: any) => check)).toEqual(
      expect.arrayContaining(['fsync', 'eviction', 'archive', 'consumers']),
    );
    expect(items.filter(({ status }: any) => status !== 'ok')).toEqual([]);
  });

  test("the coordinator can write to its volume's folder", async () => {
    expect(await muster('blobs', 'put', 'package.json')).toHaveProperty('$blob');
    expect(readdirSync(inImage(image, image.env.MUSTER_BLOB_STORE!))).not.toEqual([]);
  });

  test('the coordinator serves the console and the schemas', async () => {
    const { MUSTER_URL, MUSTER_TOKEN } = config.services.coordinator!.environment!;
    const headers = { authorization: `Bearer ${MUSTER_TOKEN}` };
    const get = (path: string) => fetch(host.onLoopback('coordinator', MUSTER_URL + path), { headers });
    expect(await (await get('/')).text()).toMatch(/<script[^>]* src="\.\/assets\//);
    expect(await (await get('/v1/schemas/openapi.json')).json()).toHaveProperty('openapi');
  });

  test("the gateway's broker user can keep a queue for affinity, but can't send tasks or read replies", async () => {
    const url = host.onLoopback('gateway', config.services.gateway!.environment!.MUSTER_AMQP_URL!);
    const connection = await connect(url);
    onTestFinished(() => connection.close());
    const channel = async () => {
      const opened = await connection.createConfirmChannel();
      const refusal = new Promise<Error>((resolve) => opened.on('error', resolve));
      return Object.assign(opened, { refusal });
    };

    await (await channel()).assertQueue(instanceQueue('default', 'intake', 'one'), { exclusive: true });
    await expect((await channel()).get(partitionQueue(0))).rejects.toThrow('ACCESS_REFUSED');
    for (const exchange of [EXCHANGES.tasks, EXCHANGES.commands]) {
      const sender = await channel();
      sender.publish(exchange, 'nowhere', Buffer.alloc(0));
      await expect(sender.waitForConfirms()).rejects.toThrow();
      expect((await sender.refusal).message).toContain('ACCESS_REFUSED');
    }
  });

  test('the broker has no guest', async () => {
    const { stdout } = await exec('rabbitmq', 'rabbitmqctl', 'list_users', '--formatter=json');
    expect(JSON.parse(stdout).toSorted((a: any, b: any) => a.user.localeCompare(b.user))).toEqual([
      { user: 'gateway', tags: [] },
      { user: 'muster', tags: [] },
    ]);
  });

  test('without Redis, the health checks of those that need it fail', async () => {
    await host.containers.get('redis')!.stop();
    for (const name of ['redis', 'coordinator', 'watchdog'])
      await eventually(() => expect(host.checkHealth(name)).rejects.toMatchObject({ code: 1 }));
    await host.checkHealth('gateway');
  });

  test.each(SERVICES)('SIGTERM reaches the %s, which stops cleanly', async (name) => {
    const { process } = host.containers.get(name)!;
    process!.signal('SIGTERM');
    expect(await process!.ended()).toBe(0);
  });
});
