import { messageOf } from '#contracts';
import type { ScheduleDefinition } from './definition.js';
import { cronParser } from './on-first-use.js';

type Timing = Pick<ScheduleDefinition, 'name' | 'cron' | 'timezone'>;

/** Without a seed, cron-parser would pick a new random value for `H` on every call. */
const parse = ({ name, cron, timezone }: Timing, afterMs: number) =>
  cronParser().CronExpressionParser.parse(cron, {
    currentDate: new Date(afterMs),
    tz: timezone,
    hashSeed: name,
  });

/** The first firing strictly after this time, whether or not the schedule is paused. Undefined if there is none. */
export function nextFiring(schedule: Timing, afterMs: number): number | undefined {
  const firings = parse(schedule, afterMs);
  const isHourly = firings.fields.hour.values.length === 24;
  for (const firing of firings) {
    // Asked from within an hour that the clocks repeat, cron-parser would give its firings a second time.
    if (isHourly || firing.getRepeatedTimeShift() === 0) return firing.getTime();
  }
  return undefined;
}

/** What is wrong with a cron expression, if anything. */
export function cronFlaw(cron: string): string | undefined {
  const fields = cron.trim().split(/\s+/).length;
  if (!cron.startsWith('@') && fields !== 5 && fields !== 6) {
    return `it takes 5 fields, or 6 with seconds first, and has ${fields}`;
  }
  try {
    parse({ name: 'any', cron, timezone: 'UTC' }, 0);
    return undefined;
  } catch (error) {
    return messageOf(error).slice(0, 200);
  }
}

export const TIME_ZONES: ReadonlySet<string> = new Set(['UTC', ...Intl.supportedValuesOf('timeZone')]);

/** Asking Intl is slow, but only it knows a zone's other names. */
export function isTimeZone(name: string): boolean {
  if (TIME_ZONES.has(name)) return true;
  try {
    new Intl.DateTimeFormat('en', { timeZone: name });
    return true;
  } catch {
    return false;
  }
}
