import type { WorkflowSample } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { sampleOption } from '../options/runs.js';
import { printDiagram } from '../output/diagram.js';

export const define: Define = (command) =>
  command.argument('<workflow>', "the workflow's name").addOption(sampleOption()).action(withClient(graph));

async function graph(context: Context<WorkflowSample>, workflow: string): Promise<void> {
  printDiagram(
    context,
    await context.client.readings.workflowDiagram(workflow, { limit: context.options.limit }),
  );
}
