import type { RewindPreview, Usage } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { usageError } from '../errors.js';
import { readOptional, VALUE_FORMS } from '../input/read-value.js';
import { count, formatUsage } from '../output/format.js';
import { printTable } from '../output/table.js';
import { stdout, yellow } from '../output/terminal.js';
import { WAIT_HELP, waitForOutput } from '../output/wait-for-output.js';

interface Options {
  output?: string;
  reason?: string;
  consent?: boolean;
  dryRun?: boolean;
  wait?: boolean;
}

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .argument('<step>', "a step's name or path, or the number of one of its events")
    .option('--output <value>', `stands for the step's output: ${VALUE_FORMS}`)
    .option('--reason <text>', 'why; required unless it is a dry run')
    .option('--consent', 'let critical steps be done a second time')
    .option('--dry-run', 'only show what would be done again')
    .option('--wait', WAIT_HELP)
    .action(withClient(rewind));

async function rewind(
  { client, options, print }: Context<Options>,
  id: string,
  where: string,
): Promise<void> {
  const { reason, consent, dryRun } = options;
  if (!dryRun && reason === undefined)
    throw usageError('Say why with --reason, or look first with --dry-run.');
  const output = await readOptional(options.output, '--output');
  const request = {
    ...(/^\d+$/.test(where) ? { event: Number(where) } : { step: where }),
    output,
    reason,
    consent,
  };
  if (dryRun) print(await client.rewinds.preview(id, request), printPreview);
  else if (options.wait) await waitForOutput({ client, print }, await client.rewinds.start(id, request));
  else
    print(await client.rewinds.start(id, request), (run) =>
      stdout.line(`Rewound as ${run.id}, which is ${run.state}.`),
    );
}

const spent = (verb: string, usage: Usage): string => {
  const amount = formatUsage(usage);
  return amount ? `, which ${verb} ${amount}` : '';
};

function printPreview({ again, kept, criticalSteps, costBefore, saving, cancels }: RewindPreview): void {
  if (again.length > 0)
    printTable(again, {
      again: ({ path, agent }) => path || agent,
      agent: ({ agent }) => agent,
      before: ({ usage }) => formatUsage(usage),
    });
  stdout.line(`${count(again.length, 'step')} would be done again${spent('used', costBefore)}.`);
  stdout.line(`${count(kept.length, 'result')} would be kept${spent('saves', saving)}.`);
  stdout.line('Then the new run would go on with any steps that this one did not reach.');
  if (criticalSteps.length > 0)
    stdout.line(yellow(`Critical steps would repeat, and need --consent: ${criticalSteps.join(', ')}.`));
  if (cancels)
    stdout.line(
      yellow('The run is still open, and would be canceled. Whatever a freeze holds in it would be dropped.'),
    );
}
