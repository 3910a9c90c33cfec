import { cp } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Shell } from './shell.js';

export const EXAMPLES = ['support', 'trip', 'helpdesk', 'refund', 'kyc'];

/** What an example's `demo.ts` exports: the commands that a user would type once a fleet serves the folder `agents`. */
export type Demo = (shell: Shell, agents: string) => Promise<void>;

/** What it may export too: the commands that come before `muster dev`, given the folder that this will get. */
export type Prepare = (shell: Shell, agents: string) => Promise<void>;

export const inRepository = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Agents may keep hidden files beside them. A copy without those starts afresh, and leaves nothing behind. */
export async function copyAgents(name: string, folder: string): Promise<string> {
  const copy = join(folder, name);
  const filter = (path: string): boolean => !basename(path).startsWith('.');
  await cp(inRepository(`examples/${name}/agents`), copy, { recursive: true, filter });
  return copy;
}
