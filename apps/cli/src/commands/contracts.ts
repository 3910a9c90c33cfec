import type { ContractView } from '#sdk';
import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { glimpse } from '../output/format.js';
import { printTable } from '../output/table.js';
import { yellow } from '../output/terminal.js';

export const define: Define = (command) => command.action(withClient(list));

const listed = (names: string[]): string | undefined =>
  names.length > 0 ? glimpse(names.join(', '), 100) : undefined;

const sunsets = ({ deprecated }: ContractView) =>
  deprecated && yellow(deprecated.map(({ field = 'all', sunset }) => `${field} until ${sunset}`).join(', '));

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.contracts(query),
    none: 'No contracts have been applied.',
    show: (contracts) =>
      printTable(contracts, {
        contract: ({ contract }) => contract,
        version: ({ version }) => version,
        deprecated: sunsets,
        'served by': ({ servedBy }) => listed(servedBy),
        'used by': ({ usedBy }) => listed(usedBy.map(({ workflow, step }) => `${workflow}.${step}`)),
        description: ({ description }) => description && glimpse(description, 70),
      }),
  });
