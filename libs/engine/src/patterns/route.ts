import { Refusal } from '#contracts';
import { type RouteStep, UNPLANNED } from '#definitions';
import type { Outcome } from '../kernel/node.js';
import type { Choice } from '../routes/choose.js';
import { VIA } from '../routes/run-routing.js';
import type { Note, Pattern } from './pattern.js';

const notesOn = ({ chosen, shadow }: Choice): Note[] => [
  { type: 'route-chosen', data: chosen },
  ...(shadow ? [{ type: 'shadow-cast', data: shadow } as const] : []),
];

/** Gives the task to the agent that the contract's route draws, or without a route, to one that serves it now. */
export const route: Pattern<RouteStep> = {
  start({ name, contract, options }, scope) {
    const key = options.thread ?? options.affinity;
    const choice = scope.choose(contract, () =>
      key === undefined ? undefined : scope.evaluate(key, options.thread ? 'thread' : 'affinity').text,
    );
    const agent = choice?.chosen.agent ?? scope.agentsServing(contract)[0];
    if (agent === undefined)
      throw new Refusal('unknown-agent', `No agent that may do this step serves ${contract}.`);
    const step = Object.assign({}, options, { kind: 'task', id: UNPLANNED, name, agent, contract } as const);
    return { notes: choice && notesOn(choice), open: [{ key: VIA, step, input: scope.node.input }] };
  },
  childClosed: (_def, { outcome }) => ({ close: outcome as Outcome }),
};
