import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';

// The CLI imports this by itself, as #agent-gateway/folder, so keep it free of the rest of the gateway.

const SKIPPED_FOLDERS = ['node_modules', 'test', 'tests', '__tests__'];
const GATEWAY_FILE = /(?:^|\.)gateway\.(?:ya?ml|json)$/i;

/** Past this many files and folders, it was surely pointed at the wrong place. */
const MAX_ENTRIES = 100_000;

/** Whether it declares hosted agents. Such a file is the gateway's own, and is never sent to the API. */
export const isGatewayFile = (path: string): boolean => GATEWAY_FILE.test(basename(path));

export const isFolder = async (path: string): Promise<boolean> =>
  (await stat(path).catch(() => undefined))?.isDirectory() ?? false;

/**
 * The files in a project's folder and below it, in order of name. Follows links, and keeps a dangling one, so that
 * reading it fails aloud.
 */
export async function filesIn(root: string): Promise<string[]> {
  const files: string[] = [];
  const visited = new Set<string>();
  let entries = 0;
  const search = async (folder: string): Promise<void> => {
    const realFolder = await realpath(folder);
    if (visited.has(realFolder)) return;
    visited.add(realFolder);
    for (const name of (await readdir(folder)).sort()) {
      if (name.startsWith('.') || SKIPPED_FOLDERS.includes(name)) continue;
      if (++entries > MAX_ENTRIES) throw new Error(`${root} holds over ${MAX_ENTRIES} files and folders.`);
      const path = join(folder, name);
      if (await isFolder(path)) await search(path);
      else files.push(path);
    }
  };
  await search(root);
  return files;
}
