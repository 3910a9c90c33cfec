import type { Event, FreezeFact, PolicyFact, RunEvent } from '#engine';
import { type Instruments, seconds } from './instruments.js';

/** From a second to a week. */
const FREEZE_SECONDS = [1, 10, 60, 300, 900, 3600, 14_400, 86_400, 259_200, 604_800];

const instrumentsOf = (make: Instruments) => ({
  imposed: make.counter('muster_freezes_total', ['namespace', 'scope'], 'Freezes that were imposed.'),
  lasted: make.histogram(
    'muster_freeze_duration_seconds',
    ['namespace', 'scope'],
    'How long a freeze stood.',
    FREEZE_SECONDS,
  ),
  reminders: make.counter('muster_freeze_reminders_total', ['namespace'], 'Reminders of standing freezes.'),
  escalations: make.counter(
    'muster_freeze_escalations_total',
    ['namespace'],
    'Reviews that were opened for a freeze past its TTL.',
  ),
  sealed: make.counter(
    'muster_evidence_sealed_total',
    ['namespace'],
    'Bundles of evidence that were sealed.',
  ),
  changes: make.counter(
    'muster_takeover_changes_total',
    ['namespace', 'action'],
    'Changes that people made to frozen runs.',
  ),
});

/** Counts freezes and what follows from them, in whichever log they are recorded. */
export class FreezeMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
  }

  count(namespace: string, event: Event): void {
    const { type, data, at } = event as Event<PolicyFact | FreezeFact> | RunEvent;
    switch (type) {
      case 'freeze-imposed':
        this.of.imposed.inc({ namespace, scope: data.scope });
        break;
      case 'freeze-lifted':
        this.of.lasted.observe({ namespace, scope: data.scope }, seconds(at - data.sinceMs));
        break;
      case 'freeze-reminded':
        this.of.reminders.inc({ namespace });
        break;
      case 'freeze-escalated':
        this.of.escalations.inc({ namespace });
        break;
      case 'evidence-sealed':
        this.of.sealed.inc({ namespace });
        break;
      case 'step-taken-over':
        this.of.changes.inc({ namespace, action: data.action });
        break;
      default:
    }
  }
}
