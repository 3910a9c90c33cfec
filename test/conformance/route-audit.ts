import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AuditedRow } from '#contracts';
import { auditRows } from '#insight';
import { readCounts } from '../../apps/cli/src/input/read-counts.js';

const TOLERANCE = 1e-9;

/** Compares the audit of `routes.csv` with `routes.expected.json`, which another implementation wrote. */
export function runRouteAudit(folder: string): { routes: number; wrong: string[]; largestError: number } {
  const read = (file: string): string => readFileSync(join(folder, file), 'utf8');
  const ours = new Map(
    auditRows(readCounts(read('routes.csv'), 'routes.csv')).map((row) => [row.route, row]),
  );
  const { items } = JSON.parse(read('routes.expected.json')) as { items: AuditedRow[] };
  const errors = items.map(({ route, p, adjustedP, significant }) => {
    const row = ours.get(route);
    if (row?.significant !== significant) return Infinity;
    return Math.max(Math.abs(row.p - p), Math.abs(row.adjustedP - adjustedP));
  });
  return {
    routes: items.length,
    wrong: items.filter((_item, at) => !((errors[at] ?? Infinity) <= TOLERANCE)).map(({ route }) => route),
    largestError: Math.max(...errors),
  };
}
