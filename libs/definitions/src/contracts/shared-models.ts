import type { Catalog } from '../catalog.js';
import type { WorkflowDefinition } from '../definition.js';
import { stepsWithin } from '../step.js';
import { type Finding, listed, nameOfStep, pathOfStep } from './finding.js';

/** Copies of one model make the same mistakes, so their agreement proves less than it seems to. */
export function* sharedModels(workflow: WorkflowDefinition, catalog: Catalog): Iterable<Finding> {
  for (const step of stepsWithin(workflow.root)) {
    if (step.kind !== 'verify') continue;
    const byModel = new Map<string, string[]>();
    for (const { agent } of step.verifiers) {
      const model = catalog.Agent.get(agent)?.model;
      if (model !== undefined) byModel.set(model, [...(byModel.get(model) ?? []), agent]);
    }
    for (const [model, verifiers] of byModel) {
      if (verifiers.length < 2) continue;
      const message =
        `${nameOfStep(workflow.name, [step.name])} has verifiers that share the model ${model}: ${listed(verifiers)}. ` +
        'Copies of a model find the same bugs and miss the same ones. Give each its own, or use a command.';
      yield { weight: 'warning', message, path: pathOfStep([step.name]), text: verifiers[1] };
    }
  }
}
