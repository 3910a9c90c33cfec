import type { Cancel } from '#clock';
import type { Action, DenialCause } from '#contracts';
import type { Denials } from '#engine';
import type { Spaces } from '../commit/spaces.js';
import type { Surroundings } from '../dependencies.js';
import { logFailure } from '../routines.js';
import { ActionLog } from './action-log.js';

export const GATHER_MS = 1000;
/** Of one record's denials that differ, in one gathering. The rest are written as a count for each cause. */
export const MAX_DISTINCT = 20;

/** Gathers denials and writes them together, so that a caller with no rights can't keep the store busy. */
export class DenialNotes {
  /** By namespace, or undefined for the fleet's record, and then by what makes them alike. */
  private gathered = new Map<string | undefined, Map<string, Denials>>();
  private cancelTimer: Cancel | undefined;

  constructor(
    private readonly spaces: Spaces,
    private readonly surroundings: Surroundings,
  ) {}

  /** `home` is the namespace whose record may show it. Any other denial goes to the fleet's. */
  add(denial: Action & { cause: DenialCause }, home: string | undefined): void {
    const record = home !== undefined && this.spaces.exists(home) ? home : undefined;
    const alike = this.gathered.get(record) ?? new Map<string, Denials>();
    const whole = record === undefined ? denial : { ...denial, namespace: undefined };
    const hasRoom = alike.size < MAX_DISTINCT || alike.has(JSON.stringify(whole));
    const noted = hasRoom ? whole : { action: 'other', cause: denial.cause };
    const key = JSON.stringify(noted);
    alike.set(key, { ...noted, count: (alike.get(key)?.count ?? 0) + 1 });
    this.gathered.set(record, alike);
    this.cancelTimer ??= this.surroundings.clock.after(GATHER_MS, () => void this.flush());
  }

  /** Never rejects: denials that the store doesn't take are lost to the record, though not to the metrics. */
  async flush(): Promise<void> {
    const { gathered, spaces } = this;
    this.gathered = new Map();
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    const writings = [...gathered].flatMap(([namespace, alike]) => {
      const log = new ActionLog(namespace === undefined ? spaces.fleet : spaces.get(namespace));
      return [...alike.values()].map(async (denials) => log.noteDenials(denials));
    });
    await Promise.all(writings).catch((error: unknown) =>
      logFailure(this.surroundings.logger, error, 'Denials could not be recorded.'),
    );
  }
}
