import { type Activity, formatTime, type Tally } from '#contracts';
import type { Surroundings } from '../dependencies.js';
import type { Draft } from './draft.js';

const MINUTE_MS = 60_000;
const MINUTES_KEPT = 60;

const NOTHING: Tally = {
  completed: 0,
  failed: 0,
  canceled: 0,
  rejected: 0,
  inputTokens: 0,
  outputTokens: 0,
  costUsd: 0,
};
const MEASURES = Object.keys(NOTHING) as (keyof Tally)[];

interface Sheet {
  namespace: string;
  minute: number;
  tally: Tally;
  changes: number;
  sharedChanges: number;
}

const groupOf = (namespace: string): string => `activity:${namespace}`;
const minuteOf = (ms: number): number => Math.floor(ms / MINUTE_MS);

function add(sum: Tally, part: Partial<Tally>): Tally {
  for (const measure of MEASURES) sum[measure] += part[measure] ?? 0;
  return sum;
}

/**
 * Counts the runs that this coordinator closes, by the minute. It counts in memory, so that no commit does more,
 * and shares whole totals under its own id, so that sharing twice does no harm. A crash loses what was not yet shared.
 */
export class Tallies {
  private readonly sheets = new Map<string, Sheet>();

  constructor(private readonly surroundings: Pick<Surroundings, 'id' | 'store' | 'clock'>) {}

  count(namespace: string, drafts: Draft[], nowMs: number): void {
    for (const { hasChangedState, log } of drafts) {
      const { run } = log;
      if (!hasChangedState || !run?.closed || run.terms.ancestors) continue;
      const sheet = this.sheetFor(namespace, minuteOf(nowMs));
      add(sheet.tally, run.usage)[run.closed.data.state] += 1;
      sheet.changes += 1;
    }
  }

  /** Calls the store only for a minute in which something has closed since the last time. */
  async share(): Promise<void> {
    const { id, store, clock } = this.surroundings;
    const nowMs = clock.now();
    for (const [key, { minute }] of this.sheets)
      if (minute <= minuteOf(nowMs) - MINUTES_KEPT) this.sheets.delete(key);
    const changed = [...this.sheets.values()].filter((sheet) => sheet.changes > sheet.sharedChanges);
    await Promise.all(
      changed.map(async (sheet) => {
        const { namespace, minute, tally, changes } = sheet;
        const untilMs = (minute + MINUTES_KEPT) * MINUTE_MS;
        await store.announce(groupOf(namespace), `${minute} ${id}`, JSON.stringify(tally), nowMs, untilMs);
        sheet.sharedChanges = changes;
      }),
    );
  }

  /** Of all coordinators, those that have stopped too. */
  async read(namespace: string): Promise<Activity> {
    const { store, clock } = this.surroundings;
    const first = minuteOf(clock.now()) - MINUTES_KEPT + 1;
    const minutes = Array.from({ length: MINUTES_KEPT }, (_, index) => ({
      at: formatTime((first + index) * MINUTE_MS),
      ...NOTHING,
    }));
    for (const [member, text] of await store.present(groupOf(namespace), clock.now())) {
      const sum = minutes[Number.parseInt(member, 10) - first];
      if (sum) add(sum, JSON.parse(text) as Tally);
    }
    return { total: minutes.reduce<Tally>(add, { ...NOTHING }), minutes };
  }

  private sheetFor(namespace: string, minute: number): Sheet {
    const key = `${minute} ${namespace}`;
    const sheet = this.sheets.get(key) ?? {
      namespace,
      minute,
      tally: { ...NOTHING },
      changes: 0,
      sharedChanges: 0,
    };
    this.sheets.set(key, sheet);
    return sheet;
  }
}
