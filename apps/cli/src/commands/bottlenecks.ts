import type { Bottlenecks, WorkflowSample } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { sampleOption } from '../options/runs.js';
import { count, listed, roughly } from '../output/format.js';
import { printTable } from '../output/table.js';
import { stdout } from '../output/terminal.js';
import { formatSplit } from '../output/time-split.js';

export const define: Define = (command) =>
  command
    .argument('<workflow>', "the workflow's name")
    .addOption(sampleOption())
    .action(withClient(bottlenecks));

async function bottlenecks(
  { client, options, print }: Context<WorkflowSample>,
  workflow: string,
): Promise<void> {
  print(await client.readings.bottlenecks(workflow, { limit: options.limit }), printBottlenecks);
}

function printBottlenecks({ workflow, runs, medianMs, p95Ms, items }: Bottlenecks): void {
  if (runs === 0) {
    stdout.line(`No run of ${workflow} has closed yet.`);
    return;
  }
  stdout.line(`${count(runs, 'run')} of ${workflow}: median ${roughly(medianMs)}, p95 ${roughly(p95Ms)}`);
  printTable(items, {
    step: ({ step }) => step || '(the run)',
    share: ({ share }) => `${(share * 100).toFixed(1)}%`,
    runs: (item) => item.runs,
    median: (item) => roughly(item.medianMs),
    p95: (item) => roughly(item.p95Ms),
    agents: ({ agents }) => listed(agents),
    'in all': ({ split }) => formatSplit(split),
  });
}
