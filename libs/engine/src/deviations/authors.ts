import { viewOf } from '../kernel/evaluation.js';
import type { Node } from '../kernel/node.js';
import { childPath, keyOf } from '../kernel/path.js';
import { lineageOf, nodesWithin, type Run } from '../kernel/run.js';
import { stageOf } from '../patterns/recover.js';
import { isHeldOut, lastWork } from '../patterns/verify.js';

/** The one that gave this very value, or else the last to have done anything. */
const likeliest = (nodes: Node[], value: Node['input'] | undefined): Node | undefined =>
  nodes.find(({ outcome }) => value !== undefined && outcome?.output === value) ??
  nodes.toSorted((one, other) => other.lastSeq - one.lastSeq)[0];

/** The task that a step's output came from, where that is in this run. */
export function authorOfOutput(run: Run, node: Node): Node | undefined {
  const { kind } = node.step;
  if (kind === 'task') return node;
  if (kind === 'script' || kind === 'review') return authorOfInput(run, node);
  const work = kind === 'verify' ? lastWork(viewOf(run, node)) : undefined;
  if (work) return authorOfOutput(run, work);
  const tasks = nodesWithin(run, node.path).filter(
    ({ path, step, opening }) => step.kind === 'task' && opening.request === undefined && !isHeldOut(path),
  );
  return likeliest(tasks, node.outcome?.output);
}

/** The task that a step's input came from. Each hop leads to an earlier step, so the search ends. */
export function authorOfInput(run: Run, node: Node): Node | undefined {
  let inner = node;
  for (const outer of lineageOf(run, node)) {
    if (outer !== node && outer.step.kind === 'task') return outer;
    const { stage, round } = stageOf(keyOf(inner.path));
    const isEscalated = outer.step.kind === 'recover' && stage === 'escalation';
    const sources = isEscalated
      ? [`try-${round}`, `fallback-${round}`].map((key) => childPath(outer.path, key))
      : (outer.opening.reads ?? []);
    const earlier = sources
      .flatMap((path) => run.nodes.get(path) ?? [])
      .filter(({ outcome, lastSeq }) => outcome && lastSeq < node.openedSeq);
    const source = likeliest(earlier, node.input);
    if (source) return authorOfOutput(run, source);
    inner = outer;
  }
  return undefined;
}
