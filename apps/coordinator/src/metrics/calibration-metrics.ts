import type { Event, Run, RunEvent, WorldFact } from '#engine';
import { type Instruments, seconds } from './instruments.js';
import { workflowOf } from './run-metrics.js';

const instrumentsOf = (make: Instruments) => ({
  drifts: make.counter(
    'muster_drifts_total',
    ['namespace', 'agent', 'where'],
    'Drift that was found, in a run or across the fleet.',
  ),
  reloadSeconds: make.histogram(
    'muster_reload_duration_seconds',
    ['namespace', 'outcome'],
    'From asking an agent to reload to the end of its pause.',
  ),
  watchTrips: make.counter(
    'muster_watches_tripped_total',
    ['namespace', 'workflow', 'watch'],
    'Watches that tripped.',
  ),
  reminders: make.counter(
    'muster_review_reminders_total',
    ['namespace'],
    'Reminders of reviews that still wait.',
  ),
  rewinds: make.counter('muster_rewinds_total', ['namespace', 'workflow'], 'Runs started by a rewind.'),
  savedTokens: make.counter(
    'muster_rewind_saved_tokens_total',
    ['namespace', 'workflow'],
    'Tokens that kept results had used.',
  ),
});

/** Counts how drift is noticed and corrected. */
export class CalibrationMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
  }

  count(namespace: string, run: Run, { type, data }: RunEvent): void {
    if (type === 'drift-detected') this.of.drifts.inc({ namespace, agent: data.agent, where: 'run' });
    if (type === 'watch-tripped')
      this.of.watchTrips.inc({ namespace, workflow: workflowOf(run), watch: data.watch });
    if (type === 'review-reminder') this.of.reminders.inc({ namespace });
    if (type === 'run-submitted' && data.rewindOf)
      this.of.rewinds.inc({ namespace, workflow: workflowOf(run) });
    if (type === 'step-reused' && data.saving) {
      const { inputTokens = 0, outputTokens = 0 } = data.saving;
      this.of.savedTokens.inc({ namespace, workflow: workflowOf(run) }, inputTokens + outputTokens);
    }
  }

  countInPolicy(namespace: string, { type, data, at }: Event<WorldFact>): void {
    if (type === 'instances-drifted') this.of.drifts.inc({ namespace, agent: data.agent, where: 'fleet' });
    if (type === 'reload-ended')
      this.of.reloadSeconds.observe({ namespace, outcome: data.how }, seconds(at - data.sinceMs));
  }
}
