import { Option } from 'commander';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addPaging } from '../options/common.js';
import { fromNow, listed } from '../output/format.js';
import { printTable } from '../output/table.js';
import { dim, red } from '../output/terminal.js';

export const define: Define = (command) =>
  addPaging(command)
    .addOption(new Option('--state <state>', 'only incidents in this state').choices(['open', 'closed']))
    .action(withClient(list));

const list = (context: Context<ListOptions & { state?: 'open' | 'closed' }>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.incidents({ state: context.options.state, ...query }),
    none: 'No incidents.',
    show: (incidents) =>
      printTable(incidents, {
        incident: ({ id }) => id,
        state: ({ state }) => (state === 'open' ? red : dim)(state),
        opened: ({ openedAt }) => fromNow(openedAt),
        'first cause': ({ firstCause }) => `${firstCause.agent}: ${firstCause.code}`,
        failures: ({ failures }) => failures,
        failing: ({ agents }) => listed(agents),
        affected: ({ affectedAgents }) => listed(affectedAgents),
        boundary: ({ boundary, boundaryBreach }) =>
          boundary && (boundaryBreach ? red(`${boundary}, crossed`) : boundary),
      }),
  });
