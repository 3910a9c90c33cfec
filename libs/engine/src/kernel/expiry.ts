import { failure, formatTime } from '#contracts';
import { type GraphStep, type Step, stepsWithin, UNPLANNED } from '#definitions';
import { linksOf } from '../patterns/graph.js';
import type { Closed } from '../patterns/pattern.js';
import { present } from './plan.js';
import {
  isWithin,
  keyOf,
  lineageOf,
  type Node,
  nodeAt,
  type Outcome,
  parentOf,
  parentPath,
  type Run,
} from './run.js';
import type { Tree } from './tree.js';
import type { Turn } from './turn.js';

/** A result that is stale again each time it is redone needs a person. */
const MAX_REDOS = 2;

export const EXPIRED = 'result-expired';

const has = (step: Step, test: (part: Step) => boolean): boolean => stepsWithin(step).some(test);

export const doesWork = (step: Step): boolean =>
  has(step, ({ kind }) => kind === 'task' || kind === 'route' || kind === 'child');

/**
 * Keeps a task or a child run from starting on a result that has expired, and answers whether it did.
 * The result is redone, with the scripts and reviews that it came through. Where that could repeat a
 * side effect, a person is asked instead.
 */
export function holdIfExpired(tree: Tree, node: Node): boolean {
  const { turn } = tree;
  const { run, context } = turn;
  if (node.inputValidUntil > context.now || (node.step.kind !== 'task' && node.step.kind !== 'child'))
    return false;
  const origins = originsOf(run, node, context.now);
  const user = userOf(run, node, origins);
  const stale = origins.flatMap((path) => {
    const origin = run.nodes.get(path);
    return origin?.outcome &&
      origin.validUntil <= context.now &&
      origin.step.name === keyOf(path) &&
      !isWithin(path, user.path)
      ? [origin]
      : [];
  });
  const message = `A result that this step uses expired at ${formatTime(node.inputValidUntil)}.`;
  const error = failure(EXPIRED, message);
  if (!canRedo(run, user, stale)) {
    const step = { kind: 'review', id: UNPLANNED, name: node.step.name } as const;
    tree.pause(node, { key: EXPIRED, step, input: node.input, asking: error });
  } else tree.redo([...stale, user], error);
  return true;
}

/** Undefined if the person lets the step go on. A correction stands in for the step's own output. */
export function afterExpiry(
  turn: Turn,
  node: Node,
  { outcome, decision, opening }: Closed,
): Outcome | undefined {
  if (decision?.verdict === 'approve') {
    turn.record('expiry-waived', node.path, {});
    return undefined;
  }
  if (outcome.output) return { state: 'completed', output: outcome.output };
  return {
    state: 'failed',
    error: failure('contract-breach', `${opening.asking?.message ?? ''} ${outcome.error?.message ?? ''}`),
  };
}

/** The paths of the steps that the expired value came from or through. Some may be being redone already. */
function originsOf(run: Run, node: Node, now: number): string[] {
  const readsOf = (reader: Node): [string, number][] =>
    (reader.opening.reads ?? []).map((path) => [path, reader.openedSeq]);
  const origins = new Set<string>();
  const unseen = [...lineageOf(run, node)].flatMap(readsOf);
  for (const [path, readSeq] of unseen) {
    const read = run.nodes.get(path);
    const isAsRead = read?.outcome !== undefined && read.openedSeq < readSeq;
    if (origins.has(path) || (isAsRead && read.validUntil > now)) continue;
    origins.add(path);
    if (isAsRead && !doesWork(read.step)) unseen.push(...nodesWithin(run, path).flatMap(readsOf));
  }
  return [...origins];
}

/** The step around the node that stands in one graph with the outermost origin. */
function userOf(run: Run, node: Node, origins: string[]): Node {
  const graphs = new Set(origins.map(parentPath));
  return present(
    [...lineageOf(run, node)].findLast((outer) => parentOf(run, outer) && graphs.has(parentPath(outer.path))),
    'user of a result',
  );
}

const nodesWithin = (run: Run, outer: string): Node[] =>
  [...run.nodes.keys()].filter((path) => isWithin(path, outer)).map((path) => nodeAt(run, path));

function canRedo(run: Run, user: Node, stale: Node[]): boolean {
  const members = linksOf(nodeAt(run, parentPath(user.path)).step as GraphStep);
  const isRepeatable = ({ step }: Node): boolean =>
    members.get(step.name)?.member.onExpiry !== 'escalate' &&
    !has(step, (part) => part.kind === 'critical' || part.compensate !== undefined);
  const hasBegun = nodesWithin(run, user.path).some(
    ({ task, child }) => child !== undefined || task?.hasBegun === true,
  );
  return !hasBegun && (run.redone.get(user.path)?.times ?? 0) < MAX_REDOS && stale.every(isRepeatable);
}
