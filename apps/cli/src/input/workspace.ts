import { readFile } from 'node:fs/promises';
import { resolve, sep } from 'node:path';
import { filesIn, isFolder, isGatewayFile } from '#agent-gateway/folder';
import { isModule, isTestOrTypes, loadAgents } from '#agent-gateway/plain';
import type { Limits } from '#contracts';
import type { Agent, DefinitionFile } from '#sdk';
import { readSettings } from '#service/plain';
import { loadEnvironment } from '../environment.js';
import type { GlobalOptions } from '../program.js';
import { readDefinitionFiles } from './definition-files.js';
import { bareAgents, definitionsIn, impliedFiles } from './implied-definitions.js';

/** The definitions at some paths, and the agents that are written there in code. */
export interface Workspace {
  files: DefinitionFile[];
  agents: Agent[];
  /** The agents that no file defines. */
  bare: Agent[];
}

export async function readLimits(options: GlobalOptions): Promise<Limits> {
  return readSettings('dev', await loadEnvironment(options, 'whole')).limits;
}

const holdsAgents = (path: string): boolean => isModule(path) || isGatewayFile(path);

/** Importing a module runs it, and a project's folder holds all sorts. */
async function agentFilesAt(path: string): Promise<string[]> {
  if (!(await isFolder(path))) return holdsAgents(path) ? [path] : [];
  const found: string[] = [];
  for (const file of (await filesIn(path)).filter((one) => holdsAgents(one) && !isTestOrTypes(one)))
    if (isGatewayFile(file) || (await readFile(file, 'utf8')).includes('defineAgent')) found.push(file);
  return found;
}

/** `except` names files and folders that are passed over, though they lie within `paths`. */
export async function readWorkspace(
  paths: string[],
  limits: Limits,
  { agents: withAgents, except = [] }: { agents: boolean; except?: string[] },
): Promise<Workspace> {
  const isWanted = (file = '') =>
    !except.some((path) => (resolve(file) + sep).startsWith(resolve(path) + sep));
  const files = (await readDefinitionFiles(paths.filter((path) => !holdsAgents(path)))).filter(({ file }) =>
    isWanted(file),
  );
  const modules = withAgents ? (await Promise.all(paths.map(agentFilesAt))).flat().filter(isWanted) : [];
  // The very same agent may be exported twice, as by an index file.
  const found = new Set<Agent>();
  for (const file of new Set(modules.map((one) => resolve(one))))
    for (const agent of await loadAgents(file, limits)) found.add(agent);
  const agents = [...found];
  return { files, agents, bare: agents.length > 0 ? bareAgents(agents, definitionsIn(files, limits)) : [] };
}

export const allFilesOf = ({ files, agents, bare }: Workspace): DefinitionFile[] => [
  ...impliedFiles(agents, bare),
  ...files,
];
