import type { Mistake } from '#contracts';
import { formatMistake } from '#definitions';
import { stderr, yellow } from './terminal.js';

export function printWarnings(warnings: readonly Mistake[]): void {
  for (const warning of warnings) stderr.line(yellow('warning: '), formatMistake(warning));
}
