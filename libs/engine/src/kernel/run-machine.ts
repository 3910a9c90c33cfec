import { hearBlobs, mentionBlobs } from '../blobs/run-blobs.js';
import { hearDeviations } from '../deviations/run-deviations.js';
import type { Machine } from '../machine.js';
import { hearRouting } from '../routes/run-routing.js';
import { createRun } from './create-run.js';
import { decideRun } from './decide.js';
import { effectsOf } from './effects.js';
import type { RunFact } from './events.js';
import { evolveRun } from './evolve.js';
import { present } from './present.js';
import { renderRun } from './render.js';
import type { RunLog } from './run.js';

export const runMachine: Machine<RunLog, RunFact> = {
  empty: (id) => ({ id, run: undefined }),
  decide(log, command, context) {
    const decision = decideRun(log, command, context);
    mentionBlobs(log.run, decision.events);
    return decision;
  },
  evolve(log, event) {
    if (event.type === 'run-submitted') log.run = createRun(log.id, event);
    else evolveRun(present(log.run, 'first event'), event);
    const run = present(log.run, 'first event');
    run.veil?.hear(event);
    hearDeviations(run, event);
    hearBlobs(run, event);
    hearRouting(run, event);
    return log;
  },
  effects: ({ run }, event) => effectsOf(present(run, 'first event'), event),
  render: ({ run }, key, namespace) => run && renderRun(run, key, namespace),
};
