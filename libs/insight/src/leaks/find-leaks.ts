import type { Baseline, EventView, Leak } from '#contracts';
import { workAfterAnswers } from './after-answer.js';
import { costsIn, inflations } from './cost.js';
import { repeats } from './repeats.js';
import { ledgerOf } from './ledger.js';

const MAX_EVENTS_CITED = 50;

/**
 * The work that a run paid for and did not need, in the order in which it began. Values are only ever compared, and
 * a masked one equals no other. Without a baseline, costs are not judged.
 */
export function findLeaks(events: readonly EventView[], baseline: Baseline = {}): Leak[] {
  const ledger = ledgerOf(events);
  return [...repeats(ledger), ...workAfterAnswers(ledger), ...inflations(costsIn(ledger), baseline)]
    .map((leak) => ({ ...leak, events: leak.events.toSorted((a, b) => a - b).slice(0, MAX_EVENTS_CITED) }))
    .sort((a, b) => (a.events[0] ?? 0) - (b.events[0] ?? 0));
}
