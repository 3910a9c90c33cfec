import { didYouMean, quoted } from '#contracts';
import { createLogger, type Environment, readSettings } from '#service/plain';
import { WorkerGroup } from '#worker';
import { isAgent } from '../define-agent.js';
import { impliedFiles, newToFleet } from '../implied.js';
import type { AgentWorker, WorkerOptions } from './start-worker.js';

const VARIABLES = {
  amqpUrl: 'MUSTER_AMQP_URL',
  namespace: 'MUSTER_NAMESPACE',
  instance: 'MUSTER_INSTANCE',
  build: 'MUSTER_BUILD',
  shutdownGrace: 'MUSTER_SHUTDOWN_GRACE',
} as const;
const OPTIONS = ['agents', 'applyWith', 'logger', ...Object.keys(VARIABLES)];

export async function serve(options: WorkerOptions): Promise<AgentWorker> {
  checkOptions(options);
  const { agents, applyWith: client } = options;
  // To be told that a gateway needs the URL would puzzle, so that is left to the group.
  const settings = readSettings('dev', environmentOf(options));
  const logger = options.logger ?? createLogger('worker', settings.logLevel);
  for (const warning of settings.warnings) logger.warn({}, warning);

  if (client) {
    const files = impliedFiles([...agents], await newToFleet(client, [...agents]));
    if (files.length > 0) await client.apply(files);
  }
  const group = await WorkerGroup.connect('worker', { settings, agents, logger });
  group.start();
  const { namespace, instance, shutdownGraceMs } = settings;
  logger.info({ namespace, instance, agents: agents.map(({ name }) => name) }, 'Serving agents');

  let stopped: Promise<void> | undefined;
  return {
    health: () => group.health(),
    ready: (withinMs = 30_000) => group.ready(withinMs),
    stop: () => (stopped ??= group.stop(shutdownGraceMs)),
  };
}

function checkOptions(options: WorkerOptions): void {
  const stranger = Object.keys(options).find((key) => !OPTIONS.includes(key));
  if (stranger !== undefined)
    throw new TypeError(`${quoted(stranger)} is not an option of a worker.${didYouMean(stranger, OPTIONS)}`);
  const agents: unknown = options.agents;
  if (!Array.isArray(agents) || agents.length === 0 || !agents.every(isAgent))
    throw new TypeError("A worker's agents must be a list of one or more that defineAgent has made.");
}

/** An option stands in for its variable, and so is checked in the same way. */
function environmentOf(options: WorkerOptions): Environment {
  const env = { ...process.env };
  for (const [option, variable] of Object.entries(VARIABLES))
    env[variable] = options[option as keyof typeof VARIABLES]?.toString() ?? env[variable];
  return env;
}
