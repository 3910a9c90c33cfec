import { isObject, messageOf } from '#contracts';
import type { Agent } from '#sdk';
import { isAgent } from '#sdk/internal';
import { importModule } from './import-module.js';

export const isModule = (path: string): boolean => /\.(?:ts|mts|js|mjs|cjs)$/.test(path);
export const isTestOrTypes = (path: string): boolean => /\.(?:spec|test|d)\.\w+$/.test(path);

/** Imports a module, and gives the agents that it exports. There may be none. */
export async function moduleAgents(file: string): Promise<Agent[]> {
  const exported = await importModule(file).catch((error: unknown) => {
    throw new Error(`Could not load ${file}: ${messageOf(error)}`, { cause: error });
  });
  // All that a CommonJS module exports is under `default`.
  const commonJs: unknown[] = isObject(exported.default) ? Object.values(exported.default) : [];
  return [...Object.values(exported), ...commonJs].flat().filter(isAgent);
}
