import type { AgentView, BreakerState, GateBlock } from '#contracts';
import { BY_AGENT } from '#service';
import type { GaugeMaker, NamespaceReader } from './fleet-gauges.js';

const BREAKER_STATES: BreakerState[] = ['closed', 'open', 'half-open'];
const BLOCKS: GateBlock[] = ['capacity', 'ceiling', 'key-ceiling', 'rate', 'retry-budget', 'breaker', 'held'];

export function agentGauges(make: GaugeMaker): NamespaceReader {
  const gauge = (name: string, help: string) => make.gauge(name, BY_AGENT, help);
  const inFlight = gauge('muster_agent_tasks_in_flight', 'Tasks that have left the gate and have not ended.');
  const waiting = gauge('muster_agent_tasks_waiting', 'Tasks at the gate, whatever holds them.');
  const backlog = gauge('muster_agent_tasks_backlog', 'Tasks that wait only for an instance to be free.');
  const running = gauge('muster_agent_tasks_running', 'Tasks that an instance has begun.');
  const demand = gauge(
    'muster_agent_tasks_demand',
    'The backlog plus the running tasks, for autoscalers that cannot add.',
  );
  const ceiling = gauge('muster_agent_ceiling', 'How many tasks may be in flight.');
  const slots = gauge('muster_agent_slots', 'How many tasks the instances say that they can run at once.');
  const consumers = gauge(
    'muster_agent_consumers',
    "Consumers of the agent's queue. A gateway whose slots are all busy may not be one. Absent while the broker can't be asked.",
  );
  const blocked = make.gauge(
    'muster_agent_gate_blocked',
    { ...BY_AGENT, reason: BLOCKS },
    '1 for what stops the gate while tasks wait at it, and 0 for the rest.',
  );
  const breaker = make.gauge(
    'muster_agent_breaker_state',
    { ...BY_AGENT, state: BREAKER_STATES },
    "1 for the breaker's state, and 0 for the others.",
  );

  function show(muster_namespace: string, view: AgentView): void {
    const labels = { muster_namespace, agent: view.name };
    inFlight.set(labels, view.inFlight);
    waiting.set(labels, view.waiting);
    ceiling.set(labels, view.ceiling);
    slots.set(
      labels,
      view.instances.reduce((sum, instance) => sum + (instance.slots ?? 0), 0),
    );
    if (view.queue) consumers.set(labels, view.queue.consumers);
    for (const reason of BLOCKS) blocked.set({ ...labels, reason }, Number(reason === view.blockedBy));
    for (const state of BREAKER_STATES) breaker.set({ ...labels, state }, Number(state === view.breaker));
  }

  return async (muster_namespace, { fleet, vitals }) => {
    // First and by itself, so that gateways can be scaled while the broker is slow to answer.
    for (const load of await vitals.loads()) {
      const labels = { muster_namespace, agent: load.agent };
      backlog.set(labels, load.backlog);
      running.set(labels, load.running);
      demand.set(labels, load.backlog + load.running);
    }
    for (const view of await fleet.agents()) show(muster_namespace, view);
  };
}
