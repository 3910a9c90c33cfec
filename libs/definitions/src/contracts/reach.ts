import type { Catalog } from '../catalog.js';
import type { ContractDefinition, WorkflowDefinition } from '../definition.js';
import type { Meter } from '../meter.js';
import { stepsWithin } from '../step.js';
import { contractFor } from './lookup.js';
import { agentsOf, isWork } from './work.js';

/** All that a run of one workflow may set to work. */
export interface Reach {
  /** Itself, and its children at any depth. */
  workflows: Set<WorkflowDefinition>;
  /** `via` says how the run gets there, such as `step triage`. */
  tasks: { agent: string; contract?: ContractDefinition; via: string }[];
}

const HELPERS = [
  ['roster', 'on the roster of'],
  ['advisor', 'the advisor of'],
  ['mayHandOffTo', 'handed off to by'],
] as const;

/** Throws `OutOfWork`. `agentsAt` can leave out agents that serve a step's contract and are given none of its tasks. */
export function reachOf(
  workflow: WorkflowDefinition,
  catalog: Catalog,
  meter: Meter,
  agentsAt = agentsOf,
): Reach {
  const { workflows, tasks }: Reach = { workflows: new Set([workflow]), tasks: [] };
  const agents = new Set<string>();
  const add = (agent: string, via: string, named?: string): void => {
    meter.spend(5);
    agents.add(agent);
    tasks.push({ agent, contract: contractFor(catalog, agent, named), via });
  };
  // Both sets grow while they are gone through.
  for (const one of workflows) {
    for (const step of stepsWithin(one.root)) {
      meter.spend(5);
      const child = step.kind === 'child' && catalog.Workflow.get(step.workflow);
      if (child) workflows.add(child);
      if (!isWork(step)) continue;
      const via = one === workflow ? `step ${step.name}` : `step ${step.name} of ${one.name}`;
      for (const agent of agentsAt(catalog, step)) add(agent, via, step.contract);
    }
  }
  for (const agent of agents) {
    for (const [key, relation] of HELPERS)
      for (const helper of [catalog.Agent.get(agent)?.[key] ?? []].flat())
        add(helper, `${relation} ${agent}`);
  }
  return { workflows, tasks };
}
