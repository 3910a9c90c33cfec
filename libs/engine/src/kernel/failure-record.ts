import type { GraphStep, Step } from '#definitions';
import type { TaskNode } from '../leaves/task.js';
import { stageOf } from '../patterns/recover.js';
import { boundaryOf } from '../policy/barriers.js';
import type { Node } from './node.js';
import { childPath, keyOf, ROOT } from './path.js';
import type { Recorder } from './recorder.js';
import { parentOf, type Run } from './run.js';

export interface FailedTask {
  task: TaskNode;
  errorType: string;
}

/** Records how far a task's failure spread, by following it up the tree once all that it led to has happened. */
export function recordFailure(
  recorder: Recorder,
  { task, errorType }: FailedTask,
  isRunEnding: boolean,
): void {
  const { run, context } = recorder;
  const { agent } = task.step;
  const since = task.lastSeq;
  const affected = new Set<string>();
  let fallbackTriggered: string | null = null;

  for (
    let node: Node = task, parent = parentOf(run, node);
    parent;
    node = parent, parent = parentOf(run, node)
  ) {
    if (parent.step.kind === 'recover') fallbackTriggered ??= fallbackAfter(run, node, parent);
    const hasGivenUp =
      parent.outcome?.error !== undefined ||
      (parent.step.kind === 'graph' && parent.state !== undefined) ||
      (parent.path === ROOT && isRunEnding);
    if (parent.step.kind === 'graph') {
      for (const step of lostSteps(run, parent as Node<GraphStep>, since, hasGivenUp)) {
        for (const name of run.plan.agentsOf(step)) affected.add(name);
      }
    }
    if (!hasGivenUp) break;
  }

  const boundary = boundaryOf(context.policy, agent);
  const affectedAgents = [...affected].filter((name) => name !== agent).sort();
  const boundaryBreach =
    boundary !== undefined && affectedAgents.some((name) => !boundary.agents.includes(name));
  recorder.cause = since;
  recorder.record('failure-recorded', task.path, {
    agent,
    errorType,
    affectedAgents,
    fallbackTriggered,
    boundary: boundary?.name ?? null,
    boundaryBreach,
    isReported: boundaryBreach || context.policy.breakers.has(agent),
  });
}

function lostSteps(run: Run, graph: Node<GraphStep>, since: number, hasGivenUp: boolean): Step[] {
  return graph.step.members
    .map(({ step }) => step)
    .filter(({ name }) => {
      const node = run.nodes.get(childPath(graph.path, name));
      if (!node) return hasGivenUp;
      return (
        node.lastSeq > since && (node.outcome?.state === 'skipped' || node.outcome?.state === 'canceled')
      );
    });
}

function fallbackAfter(run: Run, failed: Node, recover: Node): string | null {
  const { stage, round } = stageOf(keyOf(failed.path));
  const stageNode = (name: string): Node | undefined =>
    run.nodes.get(childPath(recover.path, `${name}-${round}`));
  const step = ((stage === 'try' ? stageNode('fallback') : undefined) ?? stageNode('escalation'))?.step;
  if (!step) return null;
  const doer = step.kind === 'verify' ? step.body : step;
  if (doer.kind === 'task') return `agent:${doer.agent}`;
  return step.kind === 'review' ? 'person' : 'value';
}
