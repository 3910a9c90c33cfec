import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { sleep, systemClock } from '#clock';
import { formatDuration } from '#contracts';
import { startCoordinator } from '#coordinator';
import { MusterClient } from '#sdk';
import { createLogger, readSettings, type Service } from '#service';
import { startWatchdog } from '#watchdog';
import { loadEnvironment } from '../environment.js';
import { CliError, reportError } from '../errors.js';
import { dim, stderr, yellow } from '../output/terminal.js';
import type { GlobalOptions } from '../program.js';
import { type Backing, embeddedArchive, inMemory, onServers } from './backing.js';
import { DEFAULT_DATA_FOLDER, keptSecret, prepareDataFolder } from './data-folder.js';
import type { Lifetime } from './lifetime.js';
import { readableLogger } from './logger.js';
import { hostProject } from './reload.js';
import { applyProject, NOT_LOADED, type Project, readProject } from './project.js';
import { leaveRecord } from './records.js';

export interface DevOptions extends GlobalOptions {
  port?: number;
  data?: string;
  memory?: boolean;
}

export interface Fleet extends Pick<Backing, 'amqpUrls' | 'redisUrl'> {
  url: string;
  token: string;
  namespace: string;
  /** Undefined if it has a mistake. */
  project: Project | undefined;
  /** Undefined in memory. */
  dataFolder: string | undefined;
}

/** A quiet log, and a quick Ctrl-C: work that is handed back costs no attempt. */
const DEV_DEFAULTS = { MUSTER_LOG_LEVEL: 'warn', MUSTER_SHUTDOWN_GRACE: '3s' };
const READY_LIMIT_MS = 30_000;
const READY_POLL_MS = 25;

/** Resolves once everything is ready. What it has started, even if it then throws, ends with `life`. */
export async function startFleet(
  life: Lifetime,
  path: string | undefined,
  options: DevOptions,
): Promise<Fleet> {
  const env = await loadEnvironment(options, 'whole');
  for (const [name, value] of Object.entries(DEV_DEFAULTS)) env[name] ||= value;
  const given = readSettings('dev', env);
  await checkPort(given.host, given.port);
  // A person can mend a mistake and save. A script that reads --json can't, and no save mends a wrong path.
  const showMistake = (error: unknown): Project => {
    if (options.json || life.isSignalled || path === undefined || !existsSync(path)) throw error;
    reportError(error, false);
    return NOT_LOADED;
  };
  const read = await life.unlessSignalled(readProject(path, given.limits)).catch(showMistake);

  const dataFolder = options.memory ? undefined : resolve(options.data ?? DEFAULT_DATA_FOLDER);
  if (dataFolder === undefined) {
    stderr.line(yellow('Running in memory: nothing is kept when this process ends.'));
  } else {
    await prepareDataFolder(dataFolder);
    const names = [!given.amqpUrls && 'RabbitMQ', !given.redisUrl && 'Redis'].filter(Boolean).join(' and ');
    if (names && !options.json) stderr.line(dim(`Starting a private ${names}…`));
  }
  const backing = dataFolder === undefined ? inMemory(life) : await onServers(life, given, dataFolder);
  const { amqpUrls, redisUrl, rabbit, store, connect } = backing;
  const token = given.token ?? (await keptSecret(dataFolder, 'token'));
  const webhookSecret = given.webhookSecret ?? (await keptSecret(dataFolder, 'webhook-secret'));
  const webhookAllow = [...given.webhookAllow, 'loopback'];
  const blobStore = env.MUSTER_BLOB_STORE ? given.blobStore : dataFolder && join(dataFolder, 'blobs');
  const pushAllow = [...given.pushAllow, 'loopback'];
  const settings = { ...given, blobStore, amqpUrls, redisUrl, token, webhookSecret, webhookAllow, pushAllow };
  /** Only the coordinator has a port that anyone looks for, and it alone repeats the warnings. */
  const beside = { ...settings, port: 0, warnings: [] };

  const loggerOf = (name: string) => (options.json ? createLogger : readableLogger)(name, given.logLevel);
  const archive =
    dataFolder && !given.archiveUrl
      ? await embeddedArchive(life, dataFolder, loggerOf('archive'))
      : undefined;
  const partsOf = async (name: string) => ({ logger: loggerOf(name), bus: await connect?.() });
  const serve = async (start: () => Promise<Service>): Promise<string> => {
    const { url } = await life.start(start, ({ stop }) => stop());
    await untilReady(life, new MusterClient({ url, token }));
    return url;
  };

  const url = await serve(async () =>
    startCoordinator({ settings, store, archive, ...(await partsOf('coordinator')) }),
  );
  const { namespace } = given;
  const client = new MusterClient({ url, token, namespace });
  const project = await life.unlessSignalled(applyProject(client, read)).then(() => read, showMistake);
  await serve(async () =>
    startWatchdog({ settings: beside, store, archive, ...(await partsOf('watchdog')) }),
  );
  const onItsVhost = { ...settings, amqpUrls: given.namespaceAmqpUrls?.get(namespace) ?? amqpUrls };
  const logger = loggerOf('gateway');
  await hostProject(life, {
    path,
    project,
    client,
    settings: onItsVhost,
    connect,
    logger,
    isJson: options.json,
  });

  const record = {
    pid: process.pid,
    startedAtMs: systemClock.now(),
    url,
    token,
    namespace,
    amqpUrls,
    rabbit,
    folder: process.cwd(),
  };
  const isFindable = await life.start(
    () => leaveRecord(record, env, dataFolder),
    (takeBack) => takeBack?.(),
  );
  if (!isFindable) stderr.line(yellow(`Other commands can't find this fleet: give them --url and --token.`));
  return {
    url,
    token,
    namespace,
    amqpUrls,
    redisUrl,
    project: project === NOT_LOADED ? undefined : project,
    dataFolder,
  };
}

/** The coordinator would find this out too, but only after the servers have taken seconds to start. */
async function checkPort(host: string, port: number): Promise<void> {
  const probe = createServer();
  try {
    await once(probe.listen(port, host), 'listening');
    await once(probe.close(), 'close');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') return;
    const advice = 'Choose another with --port N; --port 0 picks a free one.';
    throw new CliError('port-taken', `Port ${port} is taken, perhaps by another muster dev. ${advice}`);
  }
}

async function untilReady(life: Lifetime, service: MusterClient): Promise<void> {
  const deadlineMs = systemClock.now() + READY_LIMIT_MS;
  for (;;) {
    const { ok, checks } = await life.unlessSignalled(service.readiness());
    if (ok) {
      service.close();
      return;
    }
    if (systemClock.now() > deadlineMs) {
      const causes = Object.entries(checks).flatMap(([name, one]) =>
        one.ok ? [] : `${name}: ${one.reason}`,
      );
      const message = `The fleet was not ready within ${formatDuration(READY_LIMIT_MS)}.`;
      throw new CliError('unavailable', [message, ...causes].join('\n'));
    }
    await sleep(systemClock, READY_POLL_MS);
  }
}
