import type { Command } from 'commander';
import type { ServiceName } from '#service';
import { loadEnvironment } from './environment.js';
import { stdout } from './output/terminal.js';

/** The environment for one service, with its settings checked so that a mistake is told like any other. */
export async function environmentFor(service: ServiceName, command: Command): Promise<NodeJS.ProcessEnv> {
  stdout.onClosed = () => undefined;
  const env = await loadEnvironment(command.optsWithGlobals(), 'whole');
  (await import('#service/plain')).readSettings(service, env);
  return env;
}
