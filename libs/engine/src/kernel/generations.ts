import type { DataOf, EventOf, Opening } from './events.js';
import type { Node } from './node.js';
import { isWithin } from './path.js';
import { nodeAt, parentOf, type Run } from './run.js';

/** Where a step's earlier generation stands once the step is redone. */
const earlierPath = (path: string, times: number): string => `${path}~${times}`;

/** The step's latest generation that has closed, since a step that is being redone has no result yet. */
export function latestClosed(run: Run, path: string): Node | undefined {
  const node = run.nodes.get(path);
  const times = node?.outcome ? undefined : run.redone.get(path)?.times;
  return times === undefined ? node : run.nodes.get(earlierPath(path, times));
}

/** Moves a closed step aside, with all within it, so that its path is free. Its cost grows with the run, and it is rare. */
export function supersede(run: Run, { node: path, seq }: EventOf<'step-superseded'>): void {
  const node = nodeAt(run, path);
  const parent = parentOf(run, node);
  if (parent) {
    parent.opened -= 1;
    parent.closed -= 1;
    if (node.outcome?.state === 'completed') parent.completed -= 1;
  }
  const times = (run.redone.get(path)?.times ?? 0) + 1;
  run.redone.set(path, { times, seq });
  const moved = (old: string): string => earlierPath(path, times) + old.slice(path.length);
  for (const old of [...run.nodes.keys()].filter((each) => isWithin(each, path))) {
    const inner = nodeAt(run, old);
    run.nodes.delete(old);
    run.nodes.set(moved(old), { ...inner, path: moved(old) });
    if (old !== path) run.redone.delete(old);
    if (run.addressed.get(inner.openedSeq) !== undefined) run.addressed.set(inner.openedSeq, moved(old));
  }
  for (const key of [...run.beliefs.keys()])
    if (isWithin(run.beliefs.get(key)?.path ?? '', path)) run.beliefs.delete(key);
  for (const each of [...run.attempts.keys()]) {
    const attempt = run.attempts.get(each);
    if (attempt && isWithin(attempt.path, path))
      run.attempts.set(each, { ...attempt, path: moved(attempt.path) });
  }
}

/** The earliest expiry among the results that a new step's input was made from. A compensation undoes old work, so it may use any. */
export function inputValidity(run: Run, opening: Opening, parent: Node | undefined): number {
  if (!run.hasExpiringResults || opening.within !== undefined || parent?.opening.within !== undefined)
    return Infinity;
  const inherited = parent?.step.kind === 'task' ? Infinity : (parent?.inputValidUntil ?? Infinity);
  return earliestAmong(run, opening.reads, inherited);
}

const earliestAmong = (run: Run, paths: string[] | undefined, latest: number): number =>
  (paths ?? []).reduce((least, path) => Math.min(least, run.nodes.get(path)?.validUntil ?? Infinity), latest);

/** Sets until when a completed step's output may be used, and passes that up to the pattern around it. */
export function settleValidity(run: Run, node: Node, parent: Node | undefined): void {
  const { output, reads } = (node.outcome ?? {}) as Partial<DataOf<'step-closed'>>;
  if (!run.hasExpiringResults || !output) return;
  const isPassedThrough = node.step.kind === 'script' || node.decision?.verdict === 'approve';
  // A graph's own output is made from what its expressions read, and not from all its steps.
  if (node.step.kind === 'graph' && node.step.output !== undefined)
    node.validUntil = earliestAmong(run, reads, Infinity);
  node.validUntil = isPassedThrough ? node.inputValidUntil : (run.validity.get(output) ?? node.validUntil);
  run.validity.set(output, node.validUntil);
  if (parent && parent.step.kind !== 'task') parent.validUntil = Math.min(parent.validUntil, node.validUntil);
}
