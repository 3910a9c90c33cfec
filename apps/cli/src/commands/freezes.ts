import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { printFreezes } from '../output/freezes.js';

export const define: Define = (command) => command.action(withClient(list));

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.freezes.list(query),
    none: 'Nothing is frozen.',
    show: (freezes) => printFreezes(freezes),
  });
