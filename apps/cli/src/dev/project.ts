import { loadAgents } from '#agent-gateway';
import { isFolder } from '#agent-gateway/folder';
import type { Limits } from '#contracts';
import type { Agent, DefinitionFile, MusterClient } from '#sdk';
import { readDefinitionFiles } from '../input/definition-files.js';
import { bareAgents, definitionsIn, impliedFiles, newToFleet } from '../input/implied-definitions.js';
import { printWarnings } from '../output/warnings.js';

/** What the folder given to `muster dev` holds. */
export interface Project {
  agents: Agent[];
  files: DefinitionFile[];
  /** The agents that no file defines. */
  bare: Agent[];
  workflows: string[];
}

/** Finds what mistakes it can now, before any server has been started for nothing. */
export async function readProject(path: string | undefined, limits: Limits): Promise<Project> {
  const agents = path === undefined ? [] : await loadAgents(path, limits);
  const files = path !== undefined && (await isFolder(path)) ? await readDefinitionFiles([path]) : [];
  const definitions = definitionsIn(files, limits);
  const bare = bareAgents(agents, definitions);
  definitionsIn(impliedFiles(agents, bare), limits);
  const workflows = definitions.filter(({ kind }) => kind === 'Workflow').map(({ name }) => name);
  return { agents, files, bare, workflows };
}

export async function applyProject(client: MusterClient, { agents, files, bare }: Project): Promise<void> {
  const all = [...impliedFiles(agents, await newToFleet(client, bare)), ...files];
  if (all.length > 0) printWarnings((await client.apply(all)).warnings);
}
