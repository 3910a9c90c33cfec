import type { ContractView } from '#contracts';
import type { Catalog } from '../catalog.js';
import type { ContractDefinition } from '../definition.js';
import { formatPath } from '../path.js';
import { contractsIn, resolveContract } from './lookup.js';
import { usageOf } from './usage.js';
import { contractsOf } from './work.js';

/** Who relies on one version of a contract. */
export interface Users {
  agents: string[];
  steps: { workflow: string; step: string }[];
  /** `step` is empty for a workflow's own `output`. */
  reads: { workflow: string; step: string; keys: string[] }[];
}

export function usersByVersion(catalog: Catalog): Map<ContractDefinition, Users> {
  const users = new Map(
    contractsIn(catalog).map((one): [ContractDefinition, Users] => [
      one,
      { agents: [], steps: [], reads: [] },
    ]),
  );
  const usersOf = (contract?: ContractDefinition) => contract && users.get(contract);
  for (const { name, serves = [] } of catalog.Agent.values())
    for (const reference of serves) usersOf(resolveContract(catalog, reference))?.agents.push(name);
  for (const [workflow, definition] of catalog.Workflow) {
    const { tasks, reads } = usageOf(definition, catalog);
    for (const { trail, work } of tasks)
      for (const contract of contractsOf(catalog, work))
        usersOf(contract)?.steps.push({ workflow, step: formatPath(trail) });
    for (const { trail, origins } of reads) {
      for (const { contract, keys } of origins.filter((origin) => origin !== undefined))
        usersOf(contract)?.reads.push({ workflow, step: formatPath(trail), keys });
    }
  }
  return users;
}

/** Every version, by name and then from the lowest. */
export const contractViews = (catalog: Catalog): ContractView[] =>
  Array.from(usersByVersion(catalog), ([{ kind, ...contract }, { agents, steps }]) => ({
    ...contract,
    servedBy: agents.sort(),
    usedBy: [...new Map(steps.map((use) => [`${use.workflow} ${use.step}`, use])).values()],
  }));
