import { beliefsIn, type Payload, type WorldModel } from '#contracts';
import type { RunEvent } from './events.js';
import type { Node } from './node.js';
import { beliefKey, openNodes, type Run } from './run.js';

/** For each task, to show to a reviewer. */
const MAX_DRIFTS_KEPT = 20;

/** Applies what an event says about agents' world models and builds. */
export function evolveBeliefs(run: Run, node: Node, event: RunEvent): void {
  switch (event.type) {
    case 'task-completed':
    case 'task-handed-off':
    case 'step-reused':
      if (event.data.worldModel) believe(run, node, event.data.worldModel);
      break;
    case 'drift-detected': {
      run.notices.set(event.seq, event);
      const stale = run.nodes.get(event.data.path);
      if (stale) stale.drifts = [...(stale.drifts ?? []), event.data].slice(-MAX_DRIFTS_KEPT);
      // It has been reported, and the next agent that knows better needn't report it again.
      const belief = run.beliefs.get(beliefKey(event.data));
      if (belief?.path === event.data.path)
        run.beliefs.set(beliefKey(event.data), { ...belief, wasBehind: true });
      break;
    }
    case 'watch-tripped':
      run.notices.set(event.seq, event);
      break;
    case 'reload-wanted':
      run.notices.set(event.seq, event);
      run.awaitedReloads = [...run.awaitedReloads, event.data.agent];
      break;
    case 'reload-begun':
      run.awaitedReloads = run.awaitedReloads.filter((agent) => agent !== event.data.agent);
      for (const open of openNodes(run))
        if (isTaskOf(open, event.data.agent) && !open.held?.state) open.held = undefined;
      break;
    case 'task-acked':
      if (
        event.data.build !== undefined &&
        node.step.kind === 'task' &&
        run.plan.workflow(run.name).pinBuilds
      )
        run.pinnedBuilds = new Map(run.pinnedBuilds).set(node.step.agent, event.data.build);
      break;
    default:
  }
}

const isTaskOf = ({ step }: Node, agent: string): boolean => step.kind === 'task' && step.agent === agent;

function believe(run: Run, { step, path }: Node, model: Payload): void {
  if (step.kind !== 'task') return;
  for (const belief of beliefsIn((model.value ?? {}) as WorldModel))
    run.beliefs.set(beliefKey(belief), {
      agent: step.agent,
      path,
      version: belief.version,
      wasBehind: false,
    });
}
