import { createLogger, type Environment, readSettings, runUntilSignal, type Service } from '#service';
import { loadAgents } from './load-agents.js';
import { startGateway } from './start-gateway.js';
import { logStrayRejections } from './stray-rejections.js';

/** Serves the agents in a folder, or in one file, until a signal ends the process. A failed start exits 1. */
export const runGateway = (path: string, env: Environment): Promise<void> => runUntilSignal(start(path, env));

async function start(path: string, env: Environment): Promise<Service> {
  const settings = readSettings('gateway', env);
  const logger = createLogger('gateway', settings.logLevel);
  const agents = await loadAgents(path, settings.limits, env).finally(logStrayRejections(logger));
  if (agents.length === 0) {
    throw new Error(
      `Found no agent in ${path}. A module must export what defineAgent gives, or a gateway.yaml declare one.`,
    );
  }
  return startGateway({ settings, agents, logger });
}
