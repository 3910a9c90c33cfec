import { type Json, Payload } from '#contracts';
import { Plan } from '../kernel/plan.js';
import { POLICY_LOG } from '../logs.js';
import type { Outgoing } from '../machine.js';

const plans = new Map<string, Plan>();

/**
 * A question of the policy's is a run of one review, so that it is listed, decided and expired like any other.
 * The run's report comes back with `about` as its node.
 */
export function question(reason: string, run: string, about: string, actual: Json): Outgoing {
  const plan =
    plans.get(reason) ??
    Plan.of([{ kind: 'Workflow', name: reason, root: { kind: 'review', id: 0, name: reason } }]);
  plans.set(reason, plan);
  const origin = { log: POLICY_LOG, node: about };
  return {
    type: 'command',
    log: run,
    command: {
      type: 'start',
      target: { workflow: reason },
      plan: plan.payload,
      input: Payload.of(actual),
      origin,
    },
  };
}
