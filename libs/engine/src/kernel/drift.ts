import {
  type Belief,
  beliefsIn,
  failure,
  isOlderVersion,
  quoted,
  type WorldModel,
  worldModelOf,
} from '#contracts';
import { UNPLANNED } from '#definitions';
import type { TaskNode } from '../leaves/task.js';
import { isInGrace } from '../policy/builds.js';
import { webhooksFor } from '../policy/policy.js';
import type { Drift } from './events.js';
import type { Node, Outcome } from './node.js';
import { isWithin, parentPath, ROOT } from './path.js';
import type { Recorder } from './recorder.js';
import { dependentsOf, mayRedo, memberAround } from './redo.js';
import { beliefKey, nodeAt, openNodes, type Run } from './run.js';
import type { Tree } from './tree.js';

export const DRIFT = 'drift';

/** How a result's world model differs from what is published, and from what other agents in the run believed. */
export function driftsIn(recorder: Recorder, node: TaskNode, model: WorldModel): Drift[] {
  const { run, context } = recorder;
  const { policy, now } = context;
  const own = { agent: node.step.agent, path: node.path };
  return beliefsIn(model).flatMap((belief): Drift[] => {
    const { of, name, version } = belief;
    const published = of === 'source' ? policy.worlds.sources.get(name) : undefined;
    const drift = (stale: typeof own, believed: string, current: string, peer?: string): Drift[] => [
      {
        of,
        name,
        ...stale,
        believed,
        current,
        peer,
        action: actionFor(recorder, stale.agent),
        sinceMs: published?.publishedAtMs ?? node.openedAt,
      },
    ];
    if (published && published.version !== version) return drift(own, version, published.version);
    const other = name === '' ? undefined : run.beliefs.get(beliefKey(belief));
    if (!other || other.version === version || other.agent === own.agent || other.wasBehind) return [];
    if (!published && [own, other].some(({ agent }) => isInGrace(policy, agent, now))) return [];
    return !published && isOlderVersion(version, other.version)
      ? drift(own, version, other.version, other.agent)
      : drift({ agent: other.agent, path: other.path }, other.version, version, own.agent);
  });
}

const actionFor = ({ run, context }: Recorder, agent: string): Drift['action'] =>
  run.plan.workflow(run.name).onDrift ?? context.policy.catalog.Agent.get(agent)?.onDrift ?? 'alert';

export function recordDrifts(recorder: Recorder, node: TaskNode, drifts: Drift[]): void {
  const webhooks = webhooksFor(recorder.context.policy, 'drift-detected', recorder.run.terms.workflow);
  for (const drift of drifts) recorder.record('drift-detected', node.path, { ...drift, webhooks });
  const reloading = drifts.filter(({ action }) => action === 'reload');
  for (const agent of new Set(reloading.map((drift) => drift.agent))) {
    const wanted = reloading
      .filter((drift) => drift.agent === agent)
      .map(({ of, name, current }): Belief => ({ of, name, version: current }));
    recorder.record('reload-wanted', node.path, { agent, wanted: worldModelOf(wanted) });
  }
}

export const describeDrift = ({ agent, of, name, believed, current }: Drift): string =>
  `${agent} worked from version ${quoted(believed)} of the ${of === 'rules' ? 'rule set' : of} ${quoted(name)}, and not ${quoted(current)}.`;

/** The policy has paused the agent, so its tasks can go to the gate and wait there. */
export function hearReloadBegun(tree: Tree, agent: string): void {
  const { recorder } = tree;
  if (recorder.run.closed || !recorder.run.awaitedReloads.includes(agent)) return;
  const waiting = openNodes(recorder.run).filter(
    ({ step, held }) => step.kind === 'task' && step.agent === agent && !held?.state,
  );
  tree.release(waiting, () => recorder.record('reload-begun', ROOT, { agent }));
}

/**
 * A sound result has shown that earlier ones were stale. Those are redone, with all that has followed from them, before
 * this one is passed on. Where that could repeat a side effect, a person sees this result instead.
 * Answers the outcome, if the task can still close with it.
 */
export function redoStale(
  tree: Tree,
  node: TaskNode,
  outcome: Outcome & { state: 'completed' },
  drifts: Drift[],
): Outcome | undefined {
  const { run } = tree.recorder;
  const because = failure('drift', drifts.map(describeDrift).join(' '));
  const members = staleMembers(run, drifts);
  if (!members || run.freeze || !members.every((member) => mayRedo(run, member))) {
    const step = { kind: 'review', id: UNPLANNED, name: node.step.name } as const;
    tree.openChildren(node, [{ key: DRIFT, step, input: outcome.output, asking: because }]);
    return undefined;
  }
  const isRedone = members.some(({ path }) => isWithin(node.path, path));
  tree.redo(members, because);
  return isRedone ? undefined : outcome;
}

/** Undefined where no one open graph holds them all. */
function staleMembers(run: Run, drifts: Drift[]): Node[] | undefined {
  const around = drifts.map(({ path }) => run.nodes.get(path) && memberAround(run, nodeAt(run, path)));
  const graphs = new Set(around.map((member) => member && parentPath(member.path)));
  if (graphs.size > 1 || graphs.has(undefined)) return undefined;
  return dependentsOf(
    run,
    around.flatMap((member) => member ?? []),
  );
}
