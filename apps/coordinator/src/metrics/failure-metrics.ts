import { BY_AGENT, BY_NAMESPACE, type Instruments } from '#service';
import type { EventFeed } from './event-feed.js';
import { codeLabel } from './labels.js';

const FALLBACKS = ['agent', 'value', 'person'] as const;

export function countFailures(make: Instruments, { runs, otherLogs }: EventFeed): void {
  const failures = make.counter(
    'muster_task_failures_total',
    { ...BY_AGENT, code: 'as-seen' },
    'Tasks that failed with no attempt to follow. A code that an agent chose is counted as `agent-error`.',
  );
  const fallbacks = make.counter(
    'muster_fallbacks_total',
    { ...BY_AGENT, kind: FALLBACKS },
    'Fallbacks that fired, by the agent that failed.',
  );
  const breaches = make.counter(
    'muster_boundary_breaches_total',
    { ...BY_NAMESPACE, boundary: 'named' },
    'Failures that reached an agent outside their boundary.',
  );
  const breakers = make.counter(
    'muster_breaker_transitions_total',
    { ...BY_AGENT, to: ['open', 'closed'] },
    'Breakers that opened or closed.',
  );
  const incidents = make.counter('muster_incidents_total', BY_NAMESPACE, 'Incidents that were opened.');

  runs.on('failure-recorded', ({ data }, muster_namespace) => {
    const { agent, errorType, fallbackTriggered, boundary, boundaryBreach } = data;
    failures.inc({ muster_namespace, agent, code: codeLabel(errorType) });
    const kind = FALLBACKS.find((one) => fallbackTriggered?.startsWith(one));
    if (kind) fallbacks.inc({ muster_namespace, agent, kind });
    if (boundary && boundaryBreach) breaches.inc({ muster_namespace, boundary });
  });
  otherLogs.on(['breaker-opened', 'breaker-closed'], ({ type, data }, muster_namespace) =>
    breakers.inc({ muster_namespace, agent: data.agent, to: type === 'breaker-opened' ? 'open' : 'closed' }),
  );
  otherLogs.on('incident-opened', (_event, muster_namespace) => incidents.inc({ muster_namespace }));
}
