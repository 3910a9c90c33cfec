import type { Catalog } from '../catalog.js';
import type { AgentDefinition, ContractDefinition, WorkflowDefinition } from '../definition.js';
import { Meter } from '../meter.js';
import { stepsWithin } from '../step.js';
import { resolveContract } from './lookup.js';
import { reachOf } from './reach.js';
import { agentsOf, isWork } from './work.js';

export interface Reached {
  workflows: WorkflowDefinition[];
  contracts: ContractDefinition[];
  agents: AgentDefinition[];
  /** The contracts of steps that name no agent. */
  routed: string[];
}

/** The definitions that a run of an applied workflow may depend on, each once. */
export function reachIn(
  catalog: Catalog,
  workflow: WorkflowDefinition,
  isGivenWork: (agent: string, contract: string) => boolean = () => true,
): Reached {
  const { workflows, tasks } = reachOf(workflow, catalog, new Meter(), (_catalog, step) =>
    agentsOf(catalog, step).filter((agent) => step.kind === 'task' || isGivenWork(agent, step.contract)),
  );
  const work = [...workflows].flatMap(({ root }) => stepsWithin(root)).filter(isWork);
  const named = work.flatMap(({ contract }) => (contract && resolveContract(catalog, contract)) || []);
  return {
    workflows: [...workflows],
    contracts: [...new Set([...named, ...tasks.flatMap(({ contract }) => contract ?? [])])],
    agents: [...new Set(tasks.flatMap(({ agent }) => catalog.Agent.get(agent) ?? []))],
    routed: [...new Set(work.flatMap((step) => (step.kind === 'route' ? step.contract : [])))],
  };
}
