import { MAX_RECORDED_REASON_LENGTH } from '#contracts';
import { MusterClient } from '#sdk';
import { devAt, nearestOf, runningDevs } from './dev/records.js';
import { loadEnvironment } from './environment.js';
import { CliError } from './errors.js';
import type { GlobalOptions } from './program.js';

export interface Whereabouts {
  url: string;
  token: string;
  namespace: string | undefined;
  /** Known only of a local `muster dev`. */
  amqpUrls?: string[] | undefined;
}

/** It retries nothing: a person would rather hear of an outage at once. */
export const connect = async (options: GlobalOptions & { reason?: string }): Promise<MusterClient> =>
  new MusterClient({ ...(await locate(options)), reason: asHeader(options.reason), maxRetries: 0 });

/** The coordinator that the options or the environment name, or else the local `muster dev`. */
export async function locate(options: GlobalOptions): Promise<Whereabouts> {
  const env = await loadEnvironment(options, 'muster-only');
  const [url, token, namespace] = [env.MUSTER_URL, env.MUSTER_TOKEN, env.MUSTER_NAMESPACE].map(
    (value) => value?.trim() || undefined,
  );
  if (url && token) return { url, token, namespace };

  const devs = await runningDevs(env, process.cwd());
  // A local token goes to no other address than its own.
  const dev = url ? devAt(url, devs) : nearestOf(devs, process.cwd());
  if (dev) {
    return {
      url: dev.url,
      token: token ?? dev.token,
      namespace: namespace ?? dev.namespace,
      amqpUrls: dev.amqpUrls,
    };
  }
  if (url) throw new CliError('no-token', 'A URL needs a token. Set MUSTER_TOKEN, or give --token.');
  if (devs.length === 0) {
    const advice = 'Start one with "muster dev", or set MUSTER_URL and MUSTER_TOKEN.';
    throw new CliError('no-fleet', `Found no running fleet. ${advice}`);
  }
  const choices = devs.map((one) => `--url ${one.url}  (started in ${one.folder})`);
  throw new CliError('several-fleets', ['Several fleets are running. Choose one:', ...choices].join('\n'));
}

const asHeader = (reason = ''): string | undefined =>
  reason
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .slice(0, MAX_RECORDED_REASON_LENGTH)
    .trim() || undefined;
