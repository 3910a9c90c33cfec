import type { PolicyFact, Run, RunEvent } from '#engine';
import type { Instruments } from './instruments.js';

const instrumentsOf = (make: Instruments) => ({
  routed: make.counter(
    'muster_routed_tasks_total',
    ['namespace', 'route', 'agent'],
    'Tasks that a route gave out.',
  ),
  shadows: make.counter('muster_shadows_total', ['namespace', 'agent'], 'Shadows that were cast.'),
  trials: make.counter('muster_trials_total', ['namespace', 'event'], 'What became of trials.'),
  validations: make.counter(
    'muster_validations_total',
    ['namespace', 'workflow', 'outcome'],
    'Validations that passed, or the stage at which they failed.',
  ),
});

export class RouteMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
  }

  count(namespace: string, _run: Run, { type, data }: RunEvent): void {
    if (type === 'route-chosen') this.of.routed.inc({ namespace, route: data.name, agent: data.agent });
    if (type === 'shadow-cast') this.of.shadows.inc({ namespace, agent: data.agent });
  }

  countInPolicy(namespace: string, { type, data }: PolicyFact): void {
    if (type === 'trial-started' || type === 'trial-completed' || type === 'trial-abandoned')
      this.of.trials.inc({ namespace, event: type.slice('trial-'.length) });
    if (type === 'trial-promoted')
      this.of.trials.inc({ namespace, event: data.overridden ? 'overridden' : 'promoted' });
    if (type !== 'workflow-validated') return;
    const { workflow, failedStage = 'passed' } = data.validation;
    this.of.validations.inc({ namespace, workflow, outcome: failedStage });
  }
}
