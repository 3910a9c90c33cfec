import { loadAgents } from '#agent-gateway';
import { isFolder } from '#agent-gateway/folder';
import type { Limits } from '#contracts';
import { type Agent, type DefinitionFile, type MusterClient, MusterError, type RemovableKind } from '#sdk';
import { readDefinitionFiles } from '../input/definition-files.js';
import { bareAgents, definitionsIn, impliedFiles, newToFleet } from '../input/implied-definitions.js';
import { removableKind } from '../input/removable-kinds.js';
import { printWarnings } from '../output/warnings.js';

/** What the folder given to `muster dev` holds. */
export interface Project {
  agents: Agent[];
  files: DefinitionFile[];
  /** The agents that no file defines. */
  bare: Agent[];
  workflows: string[];
  removable: { kind: RemovableKind; name: string }[];
}

/** Stands in for a project that had a mistake at the start, until a save has mended it. */
export const NOT_LOADED: Project = { agents: [], files: [], bare: [], workflows: [], removable: [] };

/**
 * Finds what mistakes it can now, before any server has been started for nothing.
 * @param loaded The agents, if none has changed since they were loaded.
 */
export async function readProject(
  path: string | undefined,
  limits: Limits,
  loaded?: Agent[],
): Promise<Project> {
  const agents = loaded ?? (path === undefined ? [] : await loadAgents(path, limits));
  const files = path !== undefined && (await isFolder(path)) ? await readDefinitionFiles([path]) : [];
  const definitions = definitionsIn(files, limits);
  const bare = bareAgents(agents, definitions);
  definitionsIn(impliedFiles(agents, bare), limits);
  const workflows = definitions.filter(({ kind }) => kind === 'Workflow').map(({ name }) => name);
  const removable = definitions.flatMap(({ kind: word, name }) => {
    const kind = removableKind(word);
    return kind ? { kind, name } : [];
  });
  return { agents, files, bare, workflows, removable };
}

export async function applyProject(client: MusterClient, { agents, files, bare }: Project): Promise<void> {
  const all = [...impliedFiles(agents, await newToFleet(client, bare)), ...files];
  if (all.length > 0) printWarnings((await client.apply(all)).warnings);
}

/** A schedule that was deleted from its file must not go on firing. */
export async function removeDropped(client: MusterClient, before: Project, now: Project): Promise<void> {
  const kept = new Set(now.removable.map(({ kind, name }) => `${kind} ${name}`));
  for (const { kind, name } of before.removable) {
    if (kept.has(`${kind} ${name}`)) continue;
    await client.remove(kind, name).catch((error: unknown) => {
      if (!(error instanceof MusterError && error.status === 404)) throw error;
    });
  }
}
