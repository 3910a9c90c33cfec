import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { glimpse } from '../output/format.js';
import { printTable } from '../output/table.js';

export const define: Define = (command) => command.action(withClient(list));

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.definitions(query),
    none: 'No definitions have been applied.',
    show: (definitions) =>
      printTable(definitions, {
        kind: ({ kind }) => kind,
        name: ({ name }) => name,
        description: ({ description }) => description && glimpse(description, 70),
      }),
  });
