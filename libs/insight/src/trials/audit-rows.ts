import type { AuditedRow, Successes } from '#contracts';
import { correctTogether, testOfSuccess } from './family.js';

export interface RouteCounts {
  route: string;
  baseline: Successes;
  candidate: Successes;
}

/** Tests counts that come from elsewhere. All of them are one family. */
export function auditRows(rows: readonly RouteCounts[]): AuditedRow[] {
  const tested = rows.map(({ route, baseline, candidate }) => ({
    route,
    test: testOfSuccess(baseline, candidate),
  }));
  const resultOf = correctTogether(tested.map(({ test }) => test));
  return tested.map(({ route, test }) => ({ route, ...resultOf(test) }));
}
