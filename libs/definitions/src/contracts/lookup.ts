import type { Catalog } from '../catalog.js';
import type { ContractDefinition } from '../definition.js';
import { compareVersions, majorOf } from './versions.js';

interface Index {
  /** Each way to name a version, and the highest version that it matches. */
  byReference: Map<string, ContractDefinition>;
  /** By major, then by agent in the order of their names: the version that the agent serves. */
  served: Map<string, Map<string, ContractDefinition>>;
}

/** A catalog never changes, so each is indexed once. */
const indexes = new WeakMap<Catalog, Index>();

/** Every version of every contract: by name, then from the lowest. */
export const contractsIn = (catalog: Catalog): ContractDefinition[] =>
  [...catalog.Contract.values()].sort((a, b) =>
    a.contract === b.contract ? compareVersions(a.version, b.version) : a.contract < b.contract ? -1 : 1,
  );

function buildIndex(catalog: Catalog): Index {
  const { byReference, served }: Index = { byReference: new Map(), served: new Map() };
  for (const contract of contractsIn(catalog)) {
    const { name } = contract;
    for (const reference of [majorOf(name), name.slice(0, name.lastIndexOf('.')), name])
      byReference.set(reference, contract);
  }
  for (const agent of [...catalog.Agent.keys()].sort()) {
    for (const reference of catalog.Agent.get(agent)?.serves ?? []) {
      const [major, contract] = [majorOf(reference), byReference.get(reference)];
      if (!contract) continue;
      served.set(major, (served.get(major) ?? new Map<string, ContractDefinition>()).set(agent, contract));
    }
  }
  return { byReference, served };
}

function indexOf(catalog: Catalog): Index {
  let index = indexes.get(catalog);
  if (!index) indexes.set(catalog, (index = buildIndex(catalog)));
  return index;
}

/** The highest version that matches `ticket.triage@1`, `ticket.triage@1.2` or `ticket.triage@1.2.0`. */
export const resolveContract = (catalog: Catalog, reference: string): ContractDefinition | undefined =>
  indexOf(catalog).byReference.get(reference);

/** The version of the reference's major that the agent serves, unless it is older than the reference allows. */
export function versionServed(
  catalog: Catalog,
  agent: string,
  reference: string,
): ContractDefinition | undefined {
  const served = indexOf(catalog).served.get(majorOf(reference))?.get(agent);
  return served && compareVersions(served.version, reference) >= 0 ? served : undefined;
}

/**
 * The contract that holds for a task: the named one, else the only one that its agent serves. An agent that is
 * pinned to an older version that also matches the name is held to that version.
 */
export function contractFor(catalog: Catalog, agent: string, named?: string): ContractDefinition | undefined {
  if (named === undefined) {
    const [only, another] = catalog.Agent.get(agent)?.serves ?? [];
    return only === undefined || another !== undefined ? undefined : resolveContract(catalog, only);
  }
  const highest = resolveContract(catalog, named);
  const served = versionServed(catalog, agent, named);
  return highest && served && compareVersions(served.version, highest.version) < 0 ? served : highest;
}

/** The names of the agents that can take a task under this contract, sorted. */
export function agentsServing(catalog: Catalog, reference: string): string[] {
  const agents = indexOf(catalog).served.get(majorOf(reference))?.keys() ?? [];
  return [...agents].filter((agent) => versionServed(catalog, agent, reference));
}
