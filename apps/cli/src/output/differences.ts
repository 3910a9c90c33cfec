import type { Difference, Json } from '#contracts';
import { glimpse } from './format.js';
import { printTable } from './table.js';
import { green, red, safeJson } from './terminal.js';

const shown = (value: Json | undefined): string =>
  value === undefined ? '(none)' : glimpse(safeJson(value), 60);

/** The two names head the columns of what was expected and what was actual. */
export function printDifferences(found: Difference[], [expected, actual]: [string, string]): void {
  if (found.length === 0) return;
  printTable(found, {
    field: ({ path }) => path || '(whole)',
    [expected]: (one) => green(shown(one.expected)),
    [actual]: (one) => red(shown(one.actual)),
  });
}
