import type { DefinitionFile } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { readDefinitionFiles } from '../input/definition-files.js';
import { impliedFiles, newToFleet } from '../input/implied-definitions.js';
import { noDefinitions } from '../input/no-definitions.js';
import { reasonOption } from '../options/common.js';
import { printApplied } from '../output/applied.js';
import { exit } from '../output/terminal.js';

export const define: Define = (command) =>
  command
    .argument('<path...>', 'YAML or JSON files, folders of them, or - for stdin')
    .option('--agents', 'also import agent modules, and apply their agents and contracts')
    .addOption(reasonOption())
    .action(withClient(apply));

type ApplyContext = Context<{ agents?: true }>;

async function filesWithAgents(
  { client, options }: ApplyContext,
  paths: string[],
): Promise<DefinitionFile[]> {
  const { readLimits, readWorkspace } = await import('../input/workspace.js');
  const { files, agents, bare } = await readWorkspace(paths, await readLimits(options), { agents: true });
  return [...impliedFiles(agents, await newToFleet(client, bare)), ...files];
}

async function apply(context: ApplyContext, paths: string[]): Promise<void> {
  const { client, options, print } = context;
  const files = await (options.agents ? filesWithAgents(context, paths) : readDefinitionFiles(paths));
  const { items, warnings } = files.length > 0 ? await client.apply(files) : { items: [], warnings: [] };
  if (items.length === 0) throw noDefinitions(paths);
  print({ items, warnings }, printApplied);
  if (options.agents) await exit(0);
}
