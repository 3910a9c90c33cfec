import { Option } from 'commander';
import type { Handoff, HandoffMap, WorkflowSample } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { sampleOption } from '../options/runs.js';
import { printDiagram } from '../output/diagram.js';
import { count } from '../output/format.js';
import { type Columns, printTable } from '../output/table.js';
import { stdout } from '../output/terminal.js';

interface Options extends WorkflowSample {
  workflow?: string;
  format?: 'mermaid';
}

const COLUMNS: Columns<Handoff> = {
  from: ({ from }) => from,
  to: ({ to }) => to,
  kind: ({ kind }) => kind,
  count: (handoff) => handoff.count,
};

export const define: Define = (command) =>
  command
    .option('--workflow <name>', 'only runs of this workflow')
    .addOption(sampleOption())
    .addOption(new Option('--format <format>', 'print the map as a flowchart').choices(['mermaid']))
    .action(withClient(handoffs));

async function handoffs(context: Context<Options>): Promise<void> {
  const { client, options, print } = context;
  const sample = { workflow: options.workflow, limit: options.limit };
  if (options.format === 'mermaid') printDiagram(context, await client.readings.handoffDiagram(sample));
  else print(await client.readings.handoffs(sample), printHandoffs);
}

function printHandoffs({ runs, items }: HandoffMap): void {
  if (items.length === 0) stdout.line(`No agent passed work to another in ${count(runs, 'closed run')}.`);
  else printTable(items, COLUMNS);
}
