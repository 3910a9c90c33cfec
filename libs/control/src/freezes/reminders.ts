import type { Logger } from '#contracts';
import { FREEZE_PREFIX, type FreezeFile, freezeView } from '#engine';
import type { Draft } from '../commit/draft.js';

const WARNINGS: Partial<Record<string, string>> = {
  'freeze-reminded': 'A freeze still stands.',
  'freeze-escalated': 'A freeze has outlasted its TTL. It stands, and a person is asked.',
};

/** The reason is left out, as it may quote what a run holds. */
export function logReminders(logger: Logger, namespace: string, { log, events }: Draft): void {
  const freeze = log.id.startsWith(FREEZE_PREFIX) ? (log.state as FreezeFile).freeze : undefined;
  if (!freeze) return;
  const { id, scope, target, by, since } = freezeView(freeze);
  for (const warning of events.flatMap(({ type }) => WARNINGS[type] ?? []))
    logger.warn({ namespace, freeze: id, scope, target, by, since }, warning);
}
