import { readFile } from 'node:fs/promises';
import type { GlobalOptions } from './program.js';

const ENV_FILE = '.env';

/**
 * Options win over the real environment, and that over a `.env` file in the working folder. An empty variable
 * counts as unset. `whole` takes the file into `process.env`, where agents find their keys; with `muster-only`,
 * a file that names no setting is not even parsed, since it is some other program's.
 */
export async function loadEnvironment(
  { url, token, namespace, port }: GlobalOptions & { port?: number },
  scope: 'whole' | 'muster-only',
): Promise<NodeJS.ProcessEnv> {
  const bytes = await readEnvFile();
  // Without its zero bytes, UTF-16 can be searched too.
  if (bytes && (scope === 'whole' || bytes.toString('latin1').replaceAll('\0', '').includes('MUSTER_'))) {
    const { parseEnvFile } = await import('#service/plain');
    for (const [name, value] of Object.entries(parseEnvFile(bytes, ENV_FILE))) process.env[name] ||= value;
  }
  const options = { MUSTER_URL: url, MUSTER_TOKEN: token, MUSTER_NAMESPACE: namespace, MUSTER_PORT: port };
  const env = { ...process.env };
  for (const [name, value] of Object.entries(options)) if (value !== undefined) env[name] = String(value);
  return env;
}

async function readEnvFile(): Promise<Buffer | undefined> {
  try {
    return await readFile(ENV_FILE);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    // Python's virtual environments are often folders of this name.
    if (code === 'ENOENT' || code === 'EISDIR') return undefined;
    throw new Error(`Can't read ${ENV_FILE}: ${message}`, { cause: error });
  }
}
