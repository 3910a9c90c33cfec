import type { Registry } from 'prom-client';
import type { Clock } from '#clock';
import type { Observer } from '#control';
import { instrumentsOf } from '#service';
import { countAttempts } from './attempt-metrics.js';
import { countMail, countThreads, countTopics } from './board-metrics.js';
import { countDeviations, countDrift, countRewinds } from './deviation-metrics.js';
import { EventFeed } from './event-feed.js';
import { countFailures } from './failure-metrics.js';
import { countFreezes } from './freeze-metrics.js';
import { deliveryMetrics, intakeMetrics } from './message-metrics.js';
import { countCrewsAndCycles, countTurns, countVotesAndVerdicts } from './pattern-metrics.js';
import { countRecords, leakAuditMetrics } from './record-metrics.js';
import { countRoutes, countValidations } from './route-metrics.js';
import { countFirings, countReviews, countRuns } from './run-metrics.js';
import { countPrivateRuns, countSafeguards } from './safeguard-metrics.js';
import { blobMetrics, commitMetrics, keyMetrics } from './storage-metrics.js';

/** In the manual's order. */
const OF_EVENTS = [
  countRuns,
  countFirings,
  countAttempts,
  countFailures,
  countReviews,
  countSafeguards,
  countPrivateRuns,
  countFreezes,
  countDrift,
  countDeviations,
  countRewinds,
  countVotesAndVerdicts,
  countCrewsAndCycles,
  countTurns,
  countRoutes,
  countValidations,
  countMail,
  countTopics,
  countThreads,
  countRecords,
];

/**
 * Counts what this coordinator did. Labels hold fixed words and the names of definitions, and a namespace comes
 * only with work that its definitions allowed, so no request or reply can add a series.
 */
export function coordinatorMetrics(registry: Registry, clock: Clock): Observer {
  const make = instrumentsOf(registry);
  const feed = new EventFeed();
  for (const count of OF_EVENTS) count(make, feed);
  return {
    committed: feed.committed.bind(feed),
    ...leakAuditMetrics(make, clock),
    ...commitMetrics(make),
    ...blobMetrics(make),
    ...keyMetrics(make),
    ...intakeMetrics(make),
    ...deliveryMetrics(make),
  };
}
