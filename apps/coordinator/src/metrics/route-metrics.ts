import { VALIDATION_STAGES } from '#contracts';
import { BY_AGENT, BY_NAMESPACE, BY_WORKFLOW, type Instruments } from '#service';
import type { EventFeed } from './event-feed.js';

export function countRoutes(make: Instruments, { runs, otherLogs }: EventFeed): void {
  const routed = make.counter(
    'muster_routed_tasks_total',
    { ...BY_NAMESPACE, route: 'as-seen', agent: 'as-seen' },
    'Tasks that a route gave out.',
  );
  const shadows = make.counter('muster_shadows_total', BY_AGENT, 'Shadows that were cast.');
  const trials = make.counter(
    'muster_trials_total',
    { ...BY_NAMESPACE, event: ['started', 'completed', 'abandoned', 'promoted', 'overridden'] },
    'What became of trials.',
  );
  runs.on('route-chosen', ({ data: { name, agent } }, muster_namespace) =>
    routed.inc({ muster_namespace, route: name, agent }),
  );
  runs.on('shadow-cast', ({ data: { agent } }, muster_namespace) => shadows.inc({ muster_namespace, agent }));
  for (const event of ['started', 'completed', 'abandoned'] as const)
    otherLogs.on(`trial-${event}`, (_event, muster_namespace) => trials.inc({ muster_namespace, event }));
  otherLogs.on('trial-promoted', ({ data }, muster_namespace) =>
    trials.inc({ muster_namespace, event: data.overridden ? 'overridden' : 'promoted' }),
  );
}

export function countValidations(make: Instruments, { otherLogs }: EventFeed): void {
  const validations = make.counter(
    'muster_validations_total',
    { ...BY_WORKFLOW, outcome: ['passed', ...VALIDATION_STAGES] },
    'Validations that passed, or the stage at which they failed.',
  );
  otherLogs.on('workflow-validated', ({ data: { validation } }, muster_namespace) => {
    const { workflow, failedStage: outcome = 'passed' } = validation;
    validations.inc({ muster_namespace, workflow, outcome });
  });
}
