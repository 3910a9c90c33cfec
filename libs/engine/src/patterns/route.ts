import { Refusal } from '#contracts';
import { type RouteStep, UNPLANNED } from '#definitions';
import type { Outcome } from '../kernel/run.js';
import type { Pattern } from './pattern.js';

/** Gives the task to an agent that serves the contract now. */
export const route: Pattern<RouteStep> = {
  start({ name, contract, options }, scope) {
    const [agent] = scope.agentsServing(contract);
    if (agent === undefined)
      throw new Refusal('unknown-agent', `No agent that may do this step serves ${contract}.`);
    const step = { ...options, kind: 'task', id: UNPLANNED, name, agent, contract } as const;
    return { open: [{ key: 'via', step, input: scope.node.input }] };
  },
  childClosed: (_def, { outcome }) => ({ close: outcome as Outcome }),
};
