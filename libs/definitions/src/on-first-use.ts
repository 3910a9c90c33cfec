// oxlint-disable-next-line no-restricted-imports -- It reads code, as an import does.
import { createRequire } from 'node:module';
import type * as Cron from 'cron-parser';
import type * as Re2 from 're2js';

// Most fleets have no schedule or no pattern, and these two would be a tenth of each start. The rules that need
// them are synchronous, so they can't await an import.
const load = createRequire(import.meta.url);
let cron: typeof Cron | undefined;
let re2: typeof Re2 | undefined;

export const cronParser = (): typeof Cron => (cron ??= load('cron-parser') as typeof Cron);
export const re2js = (): typeof Re2 => (re2 ??= load('re2js') as typeof Re2);
