import { beliefsIn } from '#contracts';
import type { DriftView } from '#sdk';
import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { fromNow, glimpse, listed } from '../output/format.js';
import { printTable } from '../output/table.js';
import { red, yellow } from '../output/terminal.js';

export const define: Define = (command) => command.action(withClient(list));

const describe = ({ name, believed, current }: DriftView['drifts'][number]): string =>
  `${name || 'rules'} ${glimpse(believed, 30)}, not ${glimpse(current, 30)}`;

/** Drift that was found within a run has no entry among the instances'. */
const awaited = ({ wanted }: NonNullable<DriftView['reload']>): string | undefined =>
  listed(beliefsIn(wanted).map(({ name, version }) => `not yet ${name || 'rules'} ${glimpse(version, 30)}`));

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.worlds.drift(query),
    none: "No agent's instances have drifted.",
    show: (agents) =>
      printTable(agents, {
        agent: ({ agent }) => agent,
        believes: ({ drifts, reload }) => listed(drifts.map(describe)) ?? (reload && awaited(reload)),
        reload: ({ reload }) =>
          reload &&
          (reload.failure === undefined
            ? yellow(`asked ${fromNow(reload.since)}`)
            : red(`failed: ${reload.failure}`)),
      }),
  });
