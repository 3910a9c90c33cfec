import { loadAgents } from '#agent-gateway';
import { isFolder } from '#agent-gateway/folder';
import { type Limits, Refusal } from '#contracts';
import { parseDefinitions } from '#definitions';
import { type Agent, type DefinitionFile, everyItem, type MusterClient } from '#sdk';
import { readDefinitionFiles } from '../input/definition-files.js';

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
  if (files.length === 0) return { agents, files, bare: agents, workflows: [] };

  const parsed = parseDefinitions(files, limits);
  if (parsed instanceof Refusal) throw parsed;
  const namesOf = (kind: string) =>
    parsed.definitions.filter((one) => one.kind === kind).map(({ name }) => name);
  const defined = new Set(namesOf('Agent'));
  const bare = agents.filter(({ name }) => !defined.has(name));
  return { agents, files, bare, workflows: namesOf('Workflow') };
}

export async function applyProject(client: MusterClient, { files, bare }: Project): Promise<void> {
  // An agent that the fleet knows may have been given a ceiling with `muster apply`, which must outlast a restart.
  const known = new Set<string>();
  for await (const { kind, name } of everyItem((after) => client.definitions({ after }))) {
    if (kind === 'Agent') known.add(name);
  }
  const documents = bare
    .filter(({ name }) => !known.has(name))
    .map(({ name, description }) => ({ kind: 'Agent', name, description }));
  const implied = documents.length > 0 ? [{ file: 'agent modules', text: JSON.stringify(documents) }] : [];
  if (implied.length + files.length > 0) await client.apply([...implied, ...files]);
}
