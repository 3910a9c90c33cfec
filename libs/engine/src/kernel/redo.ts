import { type GraphStep, stepsWithin } from '#definitions';
import { linksOf } from '../patterns/graph.js';
import type { Node } from './node.js';
import { childPath, parentPath } from './path.js';
import { lineageOf, nodeAt, nodesWithin, parentOf, type Run } from './run.js';

/** A step that is stale again each time it is redone needs a person. */
const MAX_REDOS = 2;

export const hasBegunWork = (run: Run, { path }: Node): boolean =>
  nodesWithin(run, path).some(
    ({ task, child, reuse }) => child !== undefined || reuse !== undefined || task?.hasBegun === true,
  );

const linksAround = (run: Run, member: Node) =>
  linksOf(nodeAt(run, parentPath(member.path)).step as GraphStep);

/** Whether a member of a graph can be done again without repeating what its workflow marks as a side effect. */
export function mayRedo(run: Run, member: Node): boolean {
  const hasEffects =
    linksAround(run, member).get(member.step.name)?.member.onExpiry === 'escalate' ||
    stepsWithin(member.step).some((part) => part.kind === 'critical' || part.compensate !== undefined);
  return (run.redone.get(member.path)?.times ?? 0) < MAX_REDOS && !(hasEffects && hasBegunWork(run, member));
}

/** The innermost step around a node that stands in a graph which is still open. */
export const memberAround = (run: Run, node: Node): Node | undefined =>
  [...lineageOf(run, node)].find((outer) => {
    const parent = parentOf(run, outer);
    return parent?.step.kind === 'graph' && !parent.outcome && parent.state === undefined;
  });

/** These members of one graph, and those that have opened after them because they need them. */
export function dependentsOf(run: Run, members: Node[]): Node[] {
  const found = new Map(members.map((member) => [member.path, member]));
  for (const member of found.values()) {
    for (const { step } of linksAround(run, member).get(member.step.name)?.dependents ?? []) {
      const dependent = run.nodes.get(childPath(parentPath(member.path), step.name));
      if (dependent) found.set(dependent.path, dependent);
    }
  }
  return [...found.values()];
}
