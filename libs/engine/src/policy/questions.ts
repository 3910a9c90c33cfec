import { type Json, Payload } from '#contracts';
import type { Origin, StartRun } from '../commands.js';
import { Plan } from '../kernel/plan.js';
import { POLICY_LOG } from '../logs.js';
import type { Outgoing } from '../machine.js';

const plans = new Map<string, Plan>();

/** A question of Muster's own is a run of one review, so that it is listed, decided and expired like any other. */
export function startOfQuestion(reason: string, origin: Origin, actual: Json): StartRun {
  const plan =
    plans.get(reason) ??
    Plan.of([{ kind: 'Workflow', name: reason, root: { kind: 'review', id: 0, name: reason } }]);
  plans.set(reason, plan);
  return {
    type: 'start',
    target: { workflow: reason },
    plan: plan.payload,
    input: Payload.of(actual),
    origin,
  };
}

/** One of the policy's. The run's report comes back with `about` as its node. */
export const question = (reason: string, run: string, about: string, actual: Json): Outgoing => ({
  type: 'command',
  log: run,
  command: startOfQuestion(reason, { log: POLICY_LOG, node: about }, actual),
});
