import { type Command, Option } from 'commander';
import type { LeakQuery, LeakReport } from '#sdk';
import { type Context, withClient } from '../action.js';
import { usageError } from '../errors.js';
import { wholeNumber } from '../options/parsers.js';
import { count } from '../output/format.js';
import { bold, dim, green, stdout, yellow } from '../output/terminal.js';

const EVENTS_SHOWN = 12;

export const defineLeaks = (audit: Command): Command =>
  audit
    .command('leaks')
    .description(
      'Find repeated work, work after the answer, and inflated costs. Exits with 1 if there is any',
    )
    .argument('[run]', 'one run, in place of the latest closed ones')
    .option('--workflow <name>', 'only runs of this workflow')
    .addOption(new Option('--agent <name>', 'only runs of this one agent').conflicts('workflow'))
    .option('--limit <n>', 'examine this many runs (default: 100)', wholeNumber(1, 500))
    .option('--baseline <run>', 'hold costs against this run and the ones before it')
    .action(withClient(findLeaks));

async function findLeaks({ client, options, print }: Context<LeakQuery>, run?: string): Promise<void> {
  const { workflow, agent, limit, baseline } = options;
  if (run === undefined) {
    const report = await client.leaks.audit({ workflow, agent, limit, baseline });
    print(report, printReport);
    if (report.items.length > 0) process.exitCode = 1;
    return;
  }
  if ((workflow ?? agent ?? limit) !== undefined)
    throw usageError('--workflow, --agent and --limit choose runs, so they go with no RUN.');
  const page = await client.leaks.list(run, { baseline });
  print(page, ({ items }) => printLeaks(items.map((leak) => ({ run, ...leak }))));
  if (page.items.length > 0) process.exitCode = 1;
}

function printReport({ items, examined, compared }: LeakReport): void {
  printLeaks(items);
  stdout.line(
    dim(`Examined ${count(examined, 'closed run')}, ${compared} of them with a baseline for their cost.`),
  );
}

function printLeaks(leaks: LeakReport['items']): void {
  if (leaks.length === 0) stdout.line(green('No leaks.'));
  for (const { run, kind, node, agent, tool, message, events, mast } of leaks) {
    const place = [node && `step ${node}`, agent && `agent ${agent}`, tool && `tool ${tool}`].filter(Boolean);
    const cited = [...events.slice(0, EVENTS_SHOWN), ...(events.length > EVENTS_SHOWN ? ['…'] : [])];
    stdout.line(yellow(kind), ' in ', bold(run), place.length > 0 ? `: ${place.join(', ')}` : '');
    stdout.line(`  ${message}`);
    stdout.line(dim(`  Events: ${cited.join(', ')}.${mast ? ` MAST: ${mast}.` : ''}`));
  }
}
