import type { Catalog } from '../catalog.js';
import type { ContractDefinition } from '../definition.js';
import type { RouteStep, Step, TaskStep } from '../step.js';
import { agentsServing, contractFor } from './lookup.js';

/** A step that gives a task to an agent: the one that it names, or one that serves its contract. */
export type Work = TaskStep | RouteStep;

export const isWork = (step: Step): step is Work => step.kind === 'task' || step.kind === 'route';

export const agentsOf = (catalog: Catalog, work: Work): string[] =>
  work.kind === 'route' ? agentsServing(catalog, work.contract) : [work.agent];

/** The versions that its task may be held to. Undefined stands for none. */
export const contractsOf = (catalog: Catalog, work: Work): (ContractDefinition | undefined)[] => [
  ...new Set(agentsOf(catalog, work).map((agent) => contractFor(catalog, agent, work.contract))),
];
