import type { FreezeView } from '#sdk';
import { fromNow, glimpse } from './format.js';
import { type Columns, printTable } from './table.js';

export const subjectOf = ({ scope, target }: Pick<FreezeView, 'scope' | 'target'>): string =>
  scope === 'namespace' ? 'the namespace' : `the ${scope} ${target ?? ''}`;

export function printFreezes<Item extends FreezeView>(
  freezes: Item[],
  end: Columns<Item> = { expires: ({ expiresAt }) => fromNow(expiresAt) },
): void {
  printTable(freezes, {
    freeze: ({ id }) => id,
    of: (freeze) => subjectOf(freeze).replace('the ', ''),
    since: ({ since }) => fromNow(since),
    ...end,
    by: ({ by }) => by,
    reason: ({ reason }) => glimpse(reason, 70),
  });
}
