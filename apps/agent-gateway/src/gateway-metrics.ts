import type { Registry } from 'prom-client';
import { BY_AGENT, CALL_SECONDS, instrumentsOf, seconds } from '#service';
import type { AgentHandler, WorkerObserver } from '#worker';

const OUTCOMES = [
  'completed',
  'failed',
  'timed-out',
  'stopped',
  'returned',
  'suspended',
  'handed-off',
] as const;

/** Counts what this gateway's agents do. */
export function gatewayMetrics(
  registry: Registry,
  muster_namespace: string,
  agents: readonly AgentHandler[],
): WorkerObserver {
  const make = instrumentsOf(registry);
  const attempts = make.counter(
    'muster_gateway_attempts_total',
    { ...BY_AGENT, outcome: OUTCOMES },
    'Attempts that reached a handler, by how they ended.',
  );
  const skips = make.counter(
    'muster_gateway_skipped_deliveries_total',
    { ...BY_AGENT, reason: ['not-cleared', 'nacked', 'duplicate', 'unreadable'] },
    'Deliveries that never reached a handler.',
  );
  const durations = make.histogram(
    'muster_gateway_handler_duration_seconds',
    BY_AGENT,
    'From the start of a handler to the end of its attempt.',
    CALL_SECONDS,
  );
  const running = make.gauge('muster_gateway_running_tasks', BY_AGENT, 'Tasks that a handler is working on.');
  const slots = make.gauge('muster_gateway_slots', BY_AGENT, "The agent's `concurrency` in this gateway.");

  make.startAtZero({ muster_namespace: [muster_namespace], agent: agents.map(({ name }) => name) });
  for (const { name: agent, concurrency } of agents) {
    slots.set({ muster_namespace, agent }, concurrency);
    running.set({ muster_namespace, agent }, 0);
  }

  return {
    started: (agent) => running.inc({ muster_namespace, agent }),
    ended(agent, _task, outcome, durationMs) {
      running.dec({ muster_namespace, agent });
      attempts.inc({ muster_namespace, agent, outcome });
      durations.observe({ muster_namespace, agent }, seconds(durationMs));
    },
    skipped: (agent, reason) => skips.inc({ muster_namespace, agent, reason }),
  };
}
