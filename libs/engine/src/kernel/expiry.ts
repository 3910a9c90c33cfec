import { failure, formatTime } from '#contracts';
import { doesWork, UNPLANNED } from '#definitions';
import type { Closed } from '../patterns/pattern.js';
import type { Node, Outcome } from './node.js';
import { isWithin, keyOf, parentPath } from './path.js';
import { present } from './present.js';
import type { Recorder } from './recorder.js';
import { hasBegunWork, mayRedo } from './redo.js';
import { lineageOf, nodesWithin, parentOf, type Run } from './run.js';
import type { Tree } from './tree.js';

export const EXPIRED = 'result-expired';

/**
 * Keeps a task or a child run from starting on a result that has expired, and answers whether it did.
 * The result is redone, with the scripts and reviews that it came through. Where that could repeat a
 * side effect, a person is asked instead.
 */
export function holdIfExpired(tree: Tree, node: Node): boolean {
  const { recorder } = tree;
  const { run, context } = recorder;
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
  if (
    parentOf(run, user)?.step.kind !== 'graph' ||
    hasBegunWork(run, user) ||
    ![user, ...stale].every((member) => mayRedo(run, member))
  ) {
    const step = { kind: 'review', id: UNPLANNED, name: node.step.name } as const;
    tree.pause(node, { key: EXPIRED, step, input: node.input, asking: error });
  } else tree.redo([...stale, user], error);
  return true;
}

/** Undefined if the person lets the step go on. A correction stands in for the step's own output. */
export function afterExpiry(
  recorder: Recorder,
  node: Node,
  { outcome, decision, opening }: Closed,
): Outcome | undefined {
  if (decision?.verdict === 'approve') {
    recorder.record('expiry-waived', node.path, {});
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
