import { hearDeviations } from '../deviations/run-deviations.js';
import type { Machine } from '../machine.js';
import { decideRun } from './decide.js';
import { effectsOf } from './effects.js';
import type { RunFact } from './events.js';
import { createRun, evolveRun } from './evolve.js';
import { present } from './plan.js';
import { renderRun } from './render.js';
import type { RunLog } from './run.js';

export const runMachine: Machine<RunLog, RunFact> = {
  empty: (id) => ({ id, run: undefined }),
  decide: decideRun,
  evolve(log, event) {
    if (event.type === 'run-submitted') log.run = createRun(log.id, event);
    else evolveRun(present(log.run, 'first event'), event);
    log.run?.veil?.hear(event);
    if (log.run) hearDeviations(log.run, event);
    return log;
  },
  effects: ({ run }, event) => effectsOf(present(run, 'first event'), event),
  render: ({ run }, key, namespace) => run && renderRun(run, key, namespace),
};
