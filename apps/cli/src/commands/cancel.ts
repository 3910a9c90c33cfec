import { OPEN_STATES } from '#contracts';
import { everyItem, type RunFilter, type RunSummary } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { usageError } from '../errors.js';
import { addRunFilters, filterIn } from '../options/runs.js';
import { count } from '../output/format.js';
import { printRuns } from '../output/run-table.js';
import { stdout } from '../output/terminal.js';

interface Options extends RunFilter {
  reason: string;
  all?: boolean;
  dryRun?: boolean;
}

export const define: Define = (command) =>
  addRunFilters(command.argument('[run...]', 'the ids of runs'), OPEN_STATES)
    .option('--all', 'every open run')
    .option('--dry-run', 'only list what would be canceled')
    .option('--reason <text>', 'kept in the trace', 'Canceled from the command line.')
    .action(withClient(cancel));

async function cancel(context: Context<Options>, ids: string[]): Promise<void> {
  const { all = false, dryRun = false } = context.options;
  const isBulk = all || Object.values(filterIn(context.options)).some((part) => part !== undefined);
  if (isBulk === ids.length > 0) {
    throw usageError('Give either the ids of runs, or filters such as --workflow NAME, or --all.');
  }
  const items = isBulk ? await cancelMatching(context) : await cancelEach(context, [...new Set(ids)]);
  context.print({ items, next: null }, () => {
    if (items.length > 0) printRuns(items);
    const affected = items.filter(dryRun ? ({ closedAt }) => !closedAt : ({ state }) => state === 'canceled');
    const others = items.length - affected.length;
    const verdict = `${count(affected.length, 'run')} ${dryRun ? 'would be canceled' : 'canceled'}`;
    stdout.line(verdict, others > 0 ? `; ${others} had closed already.` : '.');
  });
}

async function cancelMatching({ client, options }: Context<Options>): Promise<RunSummary[]> {
  const request = { ...filterIn(options), reason: options.reason, dryRun: options.dryRun };
  const runs: RunSummary[] = [];
  for await (const run of everyItem((after) => client.cancelMatching({ ...request, after }))) runs.push(run);
  return runs;
}

/** All are looked up first, so that a mistyped id leaves nothing half done. */
async function cancelEach({ client, options }: Context<Options>, ids: string[]): Promise<RunSummary[]> {
  const runs: RunSummary[] = [];
  for (const id of ids) runs.push(await client.run(id));
  if (!options.dryRun)
    for (const [at, id] of ids.entries()) runs[at] = await client.cancel(id, options.reason);
  return runs;
}
