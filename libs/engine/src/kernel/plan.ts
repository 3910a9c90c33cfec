import { didYouMean, type Json, Payload, quoted, Refusal } from '#contracts';
import { type Catalog, type Step, stepsWithin, type WorkflowDefinition } from '#definitions';
import type { Target } from '../commands.js';
import { present } from './present.js';

/** The definitions that a run pins: its workflow and every workflow that it can reach. */
export class Plan {
  private static readonly known = new WeakMap<Payload, Plan>();
  private readonly workflows = new Map<
    string,
    { definition: WorkflowDefinition; steps: Map<number, Step> }
  >();
  /** The most that timer waits can take. */
  readonly waitsMs: number = 0;

  private constructor(readonly payload: Payload) {
    for (const definition of payload.value as unknown as WorkflowDefinition[]) {
      const steps = new Map(stepsWithin(definition.root).map((step) => [step.id, step]));
      this.workflows.set(definition.name, { definition, steps });
      this.waitsMs += definition.waitsMs ?? 0;
    }
  }

  static in(payload: Payload): Plan {
    const plan = Plan.known.get(payload) ?? new Plan(payload);
    Plan.known.set(payload, plan);
    return plan;
  }

  static of(workflows: WorkflowDefinition[]): Plan {
    return Plan.in(Payload.of(workflows as unknown as Json));
  }

  get definitions(): WorkflowDefinition[] {
    return Array.from(this.workflows.values(), ({ definition }) => definition);
  }

  get hasChildren(): boolean {
    return this.workflows.size > 1;
  }

  workflow(name: string): WorkflowDefinition {
    return present(this.workflows.get(name), `workflow ${name}`).definition;
  }

  step(workflow: string, id: number): Step {
    return present(this.workflows.get(workflow)?.steps.get(id), `step ${id} of ${workflow}`);
  }

  /** Through child runs too. */
  reachesCritical(step: Step): boolean {
    const workflows = new Set<string>();
    const roots = [step];
    for (const part of roots) {
      for (const inner of stepsWithin(part)) {
        if (inner.kind === 'critical') return true;
        if (inner.kind !== 'child' || workflows.has(inner.workflow)) continue;
        workflows.add(inner.workflow);
        roots.push(this.workflow(inner.workflow).root);
      }
    }
    return false;
  }

  /** The agents that a step can call, through child runs too. */
  agentsOf(step: Step, seen = new Set<string>()): string[] {
    return stepsWithin(step).flatMap((part) => {
      if (part.kind === 'task') return [part.agent];
      if (part.kind !== 'child' || seen.has(part.workflow)) return [];
      return this.agentsOf(this.workflow(part.workflow).root, seen.add(part.workflow));
    });
  }
}

export const targetName = (target: Target): string => target.workflow ?? target.agent;

const plansByCatalog = new WeakMap<Catalog, Map<string, Plan>>();

export function planFor(catalog: Catalog, target: Target): Plan | Refusal {
  const plans = plansByCatalog.get(catalog) ?? new Map<string, Plan>();
  plansByCatalog.set(catalog, plans);
  const key = target.workflow ?? `agent ${target.agent}`;
  const plan =
    plans.get(key) ??
    (target.workflow === undefined
      ? planAgent(catalog, target.agent)
      : planWorkflow(catalog, target.workflow));
  if (plan instanceof Plan) plans.set(key, plan);
  return plan;
}

export const unknownAgent = (catalog: Catalog, name: string): Refusal =>
  new Refusal('unknown-agent', `There is no agent ${quoted(name)}.${didYouMean(name, catalog.Agent.keys())}`);

function planAgent(catalog: Catalog, name: string): Plan | Refusal {
  if (!catalog.Agent.has(name)) return unknownAgent(catalog, name);
  return Plan.of([{ kind: 'Workflow', name, root: { kind: 'task', id: 0, name, agent: name } }]);
}

function planWorkflow(catalog: Catalog, name: string): Plan | Refusal {
  const reached = new Set([name]);
  const workflows: WorkflowDefinition[] = [];
  for (const next of reached) {
    const workflow = catalog.Workflow.get(next);
    if (!workflow) {
      const hint = didYouMean(next, catalog.Workflow.keys());
      return new Refusal('unknown-workflow', `There is no workflow ${quoted(next)}.${hint}`);
    }
    workflows.push(workflow);
    for (const step of stepsWithin(workflow.root)) if (step.kind === 'child') reached.add(step.workflow);
  }
  return Plan.of(workflows);
}

/** A workflow's own steps, which can be named before they have opened. */
export const topSteps = (root: Step): Step[] =>
  root.kind === 'graph' ? root.members.map(({ step }) => step) : [];

export const topStep = (root: Step, path: string): Step | undefined =>
  path === '' ? root : topSteps(root).find(({ name }) => name === path);
