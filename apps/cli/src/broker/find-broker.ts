import { readSettings, type Settings } from '#service/plain';
import { locate } from '../connect.js';
import { loadEnvironment } from '../environment.js';
import { CliError } from '../errors.js';
import type { GlobalOptions } from '../program.js';

/** The settings for reaching the broker that the environment names, or else the local `muster dev`'s. */
export async function findBroker(options: GlobalOptions, ifNone: string): Promise<Settings<'gateway'>> {
  const env = await loadEnvironment(options, 'muster-only');
  const url = env.MUSTER_AMQP_URL?.trim() || (await locate(options)).amqpUrls?.join(',');
  if (!url) throw new CliError('no-broker', ifNone);
  return readSettings('gateway', { ...env, MUSTER_AMQP_URL: url });
}
