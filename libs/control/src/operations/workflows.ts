import { didYouMean, quoted, Refusal } from '#contracts';
import type { Catalog, WorkflowDefinition } from '#definitions';

/** Throws a refusal that suggests the nearest name. */
export function workflowIn({ Workflow }: Catalog, name: string): WorkflowDefinition {
  const workflow = Workflow.get(name);
  if (workflow) return workflow;
  const hint = didYouMean(name, Workflow.keys());
  throw new Refusal('unknown-workflow', `There is no workflow ${quoted(name)}.${hint}`);
}
