import { realpath, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { filesIn, isFolder, isGatewayFile } from '#agent-gateway/folder';
import { isObject } from '#contracts';
import type { DefinitionFile } from '#sdk';
import { CliError } from '../errors.js';
import { MAX_FILE_BYTES, nameOfSource, readBytes, readText, STDIN } from './read-text.js';

const LOCK_FILE = 'pnpm-lock.yaml';

/**
 * Files as they are named, `-` for stdin, and the definition files in folders. Each is read once. Gateway files are
 * left out even when named, as by `*.yaml`.
 */
export async function readDefinitionFiles(paths: string[]): Promise<DefinitionFile[]> {
  const found: string[] = [];
  for (const path of paths)
    found.push(...(path !== STDIN && (await isFolder(path)) ? await findIn(path) : [path]));
  if (found[0] !== undefined && found.every(isGatewayFile)) {
    const advice = 'Apply a `kind: Agent` for each of its agents, and give the file to `muster gateway`.';
    throw new CliError(
      'no-definitions',
      `${found[0]} is a gateway's own file, and is never applied. ${advice}`,
    );
  }
  const files = new Map<string, DefinitionFile>();
  for (const path of found.filter((one) => !isGatewayFile(one))) {
    const identity = await realpath(path).catch(() => path);
    if (!files.has(identity)) files.set(identity, { file: nameOfSource(path), text: await readText(path) });
  }
  return [...files.values()];
}

async function findIn(folder: string): Promise<string[]> {
  const found: string[] = [];
  for (const path of await filesIn(folder)) {
    if (isGatewayFile(path) || basename(path) === LOCK_FILE) continue;
    if (/\.ya?ml$/i.test(path) || (/\.json$/i.test(path) && (await holdsDocuments(path)))) found.push(path);
  }
  return found;
}

/** Tells definitions from an agent's data. Broken JSON that names a `kind` counts, so that its mistake is told. */
async function holdsDocuments(path: string): Promise<boolean> {
  if (((await stat(path).catch(() => undefined))?.size ?? Infinity) > MAX_FILE_BYTES) return false;
  const bytes = await readBytes(path);
  // Without its zero bytes, UTF-16 can be searched too.
  if (!bytes.toString('latin1').replaceAll('\0', '').includes('"kind"')) return false;
  try {
    const documents = [JSON.parse(await readText(path)) as unknown].flat();
    return documents.some((document) => isObject(document) && Object.hasOwn(document, 'kind'));
  } catch {
    return true;
  }
}
