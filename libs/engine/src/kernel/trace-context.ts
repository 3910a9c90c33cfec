import type { TraceContext, ActionPlace } from '#contracts';
import type { Node } from './node.js';
import { ROOT } from './path.js';
import { parentOf, type Run } from './run.js';

/** The `seq` that stands for the run itself, and for its root node. */
const RUN_ACTION = 1;

export const traceIdOf = (run: Run): string => run.terms.traceId ?? run.id.padEnd(32, '0');

/** The id of the span that the event `seq` begins. It comes from the end of the run's id, since related runs begin alike. */
export function spanIdOf({ id }: Run, seq: number): string {
  const low = (Number.parseInt(id.slice(-8), 16) + seq) >>> 0;
  return id.slice(-16, -8) + low.toString(16).padStart(8, '0');
}

/** W3C trace context. The span is the attempt. */
export const traceparentOf = (run: Run, seq: number): string =>
  `00-${traceIdOf(run)}-${spanIdOf(run, seq)}-${run.terms.unsampled ? '00' : '01'}`;

const actionOf = (run: Run, node: Node | undefined): string =>
  spanIdOf(run, !node || node.path === ROOT ? RUN_ACTION : node.openedSeq);

/**
 * What leads to a new child of this node: the sibling that has just closed, or else the node itself. Items and
 * subtasks owe nothing to their siblings.
 */
const leaderWithin = (parent: Node): NonNullable<Node['lastClosed']> =>
  parent.step.kind === 'forEach' || parent.step.kind === 'task' ? parent : (parent.lastClosed ?? parent);

/** With no node, the run's own. */
export function placeOf(run: Run, node?: Node): ActionPlace {
  const { parentAction = null, depth = 0 } = run.terms;
  const ledBy = node?.ledBy;
  return {
    traceId: traceIdOf(run),
    action: actionOf(run, node),
    parentAction: ledBy === undefined ? parentAction : spanIdOf(run, ledBy),
    depth: depth + (node?.depth ?? 0),
  };
}

/** The steps that a graph gives up in order to undo its work did not lead to that: the one that failed did. */
export function noteClosing(run: Run, node: Node): void {
  const parent = parentOf(run, node);
  const isGivenUp = parent?.step.kind === 'graph' && parent.state !== undefined;
  if (parent && !isGivenUp) parent.lastClosed = node;
}

/** For a new node. */
export function descentFrom(parent: Node | undefined): Pick<Node, 'ledBy' | 'depth'> {
  if (!parent) return { ledBy: undefined, depth: 0 };
  const { path, openedSeq, depth } = leaderWithin(parent);
  return { ledBy: path === ROOT ? RUN_ACTION : openedSeq, depth: depth + 1 };
}

/** For a run that this node starts. With no node, for one that takes this run's place. */
export function contextBelow(run: Run, node?: Node): TraceContext {
  const { traceId, action, depth } = placeOf(run, node);
  return { traceId, parentAction: action, depth: depth + 1, unsampled: run.terms.unsampled };
}
