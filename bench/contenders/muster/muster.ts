import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort } from '../../../libs/local/src/servers/index.js';
import { MusterClient } from '../../../libs/sdk/src/index.js';
import { ServiceProcess } from '../../../test/support/process-fleet.js';
import type { Contender, Session } from '../../contender.js';
import { within } from '../../load.js';
import type { Site } from '../../site.js';

export interface MusterOptions {
  /** In the report. */
  name?: string;
  /** Those that differ from the defaults. */
  settings?: Record<string, string>;
  /** Each service writes a CPU profile into a folder of its own in here. */
  profileDir?: string;
}

export interface MusterSession extends Session {
  client: MusterClient;
  /** The coordinator's, and an admin's. */
  url: string;
  token: string;
}

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export const muster = ({ name = 'muster', ...options }: MusterOptions = {}): Contender<MusterSession> => ({
  name,
  about: 'A coordinator, a watchdog and a gateway, each a process. One SDK call per run, over HTTP.',
  start: (site) => startFleet(site, options),
});

async function startFleet(site: Site, { settings, profileDir }: MusterOptions): Promise<MusterSession> {
  const token = randomBytes(24).toString('hex');
  const folder = await site.freshFolder('muster');
  const shared = { MUSTER_AMQP_URL: await site.freshAmqpUrl(), ...settings };
  const control = { ...shared, MUSTER_REDIS_URL: site.freshRedisUrl(), MUSTER_TOKEN: token };
  const services: ServiceProcess[] = [];

  const start = async (app: string, env: Record<string, string>, ...args: string[]) => {
    const flags = profileDir ? ['--cpu-prof', `--cpu-prof-dir=${resolve(profileDir, app)}`] : [];
    const service = new ServiceProcess(
      app,
      [...flags, here(`../../../dist/apps/${app}/src/main.js`), ...args],
      { PATH: process.env.PATH, MUSTER_PORT: String(await freePort()), ...env },
      join(folder, `${app}.log`),
    );
    services.push(service);
    await service.restart();
    return service.ready();
  };

  const stopServices = async (): Promise<void> => {
    try {
      // A profile is written only at an orderly exit. The gateway goes first, while its results are still answered.
      for (const service of profileDir ? services.toReversed() : []) {
        service.signal('SIGTERM');
        await within('Stopping a service', service.exited);
      }
    } finally {
      await Promise.all(services.map((service) => service.kill()));
    }
  };

  try {
    const coordinator = await start('coordinator', control);
    const client = new MusterClient({ url: coordinator.url, token });
    await client.apply(await readFile(here('definitions.yaml'), 'utf8'));
    const [watchdog, gateway] = await Promise.all([
      start('watchdog', control),
      start('agent-gateway', shared, here('agents.js')),
    ]);
    return {
      client,
      url: coordinator.url,
      token,
      pids: { coordinator: coordinator.pid, gateway: gateway.pid, watchdog: watchdog.pid },
      chain: (input) => outputOf(client, { workflow: 'chain' }, input),
      lone: (input) => outputOf(client, { agent: 'step' }, input),
      fanOut: (kind, items) => outputOf(client, { workflow: `fan-out-${kind}` }, items),
      stop() {
        client.close();
        return stopServices();
      },
    };
  } catch (error) {
    await stopServices();
    throw error;
  }
}

type Request = Parameters<MusterClient['start']>[0];

async function outputOf(client: MusterClient, target: Request, input: unknown): Promise<unknown> {
  const run = await client.start({ ...target, input: input as Request['input'] }, { wait: '2m' });
  if (run.state === 'completed') return run.output;
  throw new Error(`The run ${run.id} is ${run.state}. ${run.error?.message ?? ''}`);
}
