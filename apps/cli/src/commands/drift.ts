import type { DriftView } from '#sdk';
import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { fromNow, glimpse, listed } from '../output/format.js';
import { printTable } from '../output/table.js';
import { red, yellow } from '../output/terminal.js';

export const define: Define = (command) => command.action(withClient(list));

const describe = ({ name, believed, current }: DriftView['drifts'][number]): string =>
  `${name || 'rules'} ${glimpse(believed, 30)}, not ${glimpse(current, 30)}`;

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.worlds.drift(query),
    none: "No agent's instances have drifted.",
    show: (agents) =>
      printTable(agents, {
        agent: ({ agent }) => agent,
        believes: ({ drifts }) => listed(drifts.map(describe)),
        reload: ({ reload }) =>
          reload &&
          (reload.failure === undefined
            ? yellow(`asked ${fromNow(reload.since)}`)
            : red(`failed: ${reload.failure}`)),
      }),
  });
