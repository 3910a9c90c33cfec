import type { Run, RunEvent } from '#engine';
import type { Instruments } from './instruments.js';
import { attemptEndedBy, workflowOf } from './run-metrics.js';

const instrumentsOf = (make: Instruments) => ({
  breaches: make.counter(
    'muster_contract_breaches_total',
    ['namespace', 'agent'],
    'Attempts whose answer broke a contract or a brief.',
  ),
  redos: make.counter(
    'muster_steps_redone_total',
    ['namespace', 'workflow'],
    'Steps that were set aside to be done again, because a result had expired.',
  ),
  denials: make.counter(
    'muster_access_denials_total',
    ['namespace', 'action'],
    'Acts within runs that were denied.',
  ),
});

/** Counts what contracts and authority have stopped. */
export class SafeguardMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
  }

  count(namespace: string, run: Run, event: RunEvent): void {
    switch (event.type) {
      case 'task-failed': {
        const attempt = event.data.error.code === 'contract-breach' && attemptEndedBy(run, event);
        if (attempt) this.of.breaches.inc({ namespace, agent: attempt.terms.agent });
        break;
      }
      case 'step-superseded':
        this.of.redos.inc({ namespace, workflow: workflowOf(run) });
        break;
      case 'access-denied':
        this.of.denials.inc({ namespace, action: event.data.action });
        break;
      default:
    }
  }
}
