import type { Applied, Mistake } from '#contracts';
import { printTable } from './table.js';
import { dim, green, yellow } from './terminal.js';
import { printWarnings } from './warnings.js';

const STYLES = { created: green, updated: yellow, unchanged: dim };

export function printApplied({ items, warnings }: { items: Applied[]; warnings: Mistake[] }): void {
  printTable(items, {
    kind: ({ kind }) => kind,
    name: ({ name }) => name,
    change: ({ change }) => STYLES[change](change),
  });
  printWarnings(warnings);
}
