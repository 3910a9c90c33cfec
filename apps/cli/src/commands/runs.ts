import type { RunFilter } from '#sdk';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addPaging } from '../options/common.js';
import { addRunFilters, filterIn } from '../options/runs.js';
import { printRuns } from '../output/run-table.js';

export const define: Define = (command) => addPaging(addRunFilters(command)).action(withClient(runs));

const runs = (context: Context<RunFilter & ListOptions>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.runs({ ...filterIn(context.options), ...query }),
    none: 'No runs.',
    show: printRuns,
  });
