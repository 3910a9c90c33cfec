import { OPEN_STATES } from '#contracts';
import type { RunFilter, StaleRun } from '#sdk';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addPaging } from '../options/common.js';
import { addRunFilters, filterIn } from '../options/runs.js';
import { nameOf, roughly, stateSpan } from '../output/format.js';
import { printTable } from '../output/table.js';

export const define: Define = (command) =>
  addPaging(addRunFilters(command, OPEN_STATES)).action(withClient(stale));

const stale = (context: Context<RunFilter & ListOptions>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.staleRuns({ ...filterIn(context.options), ...query }),
    none: 'No open runs.',
    show: (runs) =>
      printTable(runs.flatMap(rowsOf), {
        run: ({ run }) => run?.id,
        of: ({ run }) => run && nameOf(run),
        state: ({ run }) => run && stateSpan(run.state),
        age: ({ run }) => run && roughly(run.ageMs),
        step: ({ wait }) => wait?.node || undefined,
        'why it waits': ({ wait }) => wait?.detail,
      }),
  });

interface Row {
  run?: StaleRun;
  wait?: StaleRun['waits'][number];
}

/** A row for each wait, with the run named on the first. */
function rowsOf(run: StaleRun): Row[] {
  const [first, ...rest] = run.waits;
  return [{ run, wait: first }, ...rest.map((wait) => ({ wait }))];
}
