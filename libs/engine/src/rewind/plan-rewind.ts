import { didYouMean, Payload, quoted, Refusal, type RewindPreview, type Usage } from '#contracts';
import { isUnderApproval, refusalOfSubmitter } from '../kernel/authority.js';
import { NO_USAGE, sumOfUsage } from '../kernel/budget.js';
import type { Seed } from '../kernel/events.js';
import { EXPIRED } from '../kernel/expiry.js';
import type { Node } from '../kernel/node.js';
import { childPath, isSetAside, isWithin, parentPath, ROOT } from '../kernel/path.js';
import {
  attemptsOf,
  latestAttempt,
  lineageOf,
  nodeAt,
  pathOfStep,
  type Run,
  segmentFor,
} from '../kernel/run.js';
import { questionHashOf } from '../kernel/seeds.js';
import { newestFirst } from '../kernel/table.js';
import { refusalOfOutput } from '../kernel/takeover-rules.js';
import { leafOf } from '../leaves/index.js';
import type { Context } from '../machine.js';
import { currentNodes, type Reach, reachOf } from './reach.js';

/** One run's part of a rewind. Paths are its own. */
export interface RewindPlan extends Pick<RewindPreview, 'again' | 'criticalSteps'> {
  seeds: Seed[];
  /** Child runs that hold some of the steps, each of which has a part too. */
  within: { run: string; path: string; steps: string[] }[];
}

/** Which of a run's results a change to these steps leaves standing. `output` goes with a single step. */
export function planRewind(
  run: Run,
  steps: string[],
  output: Payload | undefined,
  context: Pick<Context, 'policy' | 'actor'>,
): RewindPlan | Refusal {
  if (run.takeover && !run.closed)
    return new Refusal(
      'comparison-required',
      `The run ${run.id} has an open takeover. Compare and close it first.`,
    );
  const targets: Node[] = [];
  const within = new Map<Node, string[]>();
  for (const step of steps) {
    const found = findStep(run, step);
    if (found instanceof Refusal) return found;
    if (found.rest === undefined) targets.push(found.node);
    else within.set(found.node, [...(within.get(found.node) ?? []), found.rest]);
  }
  const supplied = output && targets[0];
  const refusal = supplied && refusalToSupply(run, supplied, output, context);
  if (refusal) return refusal;

  const reach = reachOf(run, [...targets, ...undoneIn(run)], [...within.keys()]);
  const isChanged = (node: Node): boolean =>
    [...lineageOf(run, node)].some(({ path }) => reach.changed.has(path));
  const { seeds, notKept } = sortOut(run, reach, isChanged);
  const isRepeated = (node: Node): boolean => !supplied || !isWithin(node.path, supplied.path);
  const repeated = notKept.filter(isRepeated);
  const usage = usageByPath(run);
  return {
    seeds: [
      ...seeds.map((seed) => ({
        ...seed,
        saving: seed.state && (seed.saving ?? usage.within.get(seed.path)),
      })),
      ...(supplied ? [{ path: supplied.path, state: 'completed', output, isSupplied: true } as const] : []),
    ],
    again: repeated
      .filter((node) => !within.has(node) || isChanged(node))
      .map(({ path, step }) => ({
        path,
        agent: step.kind === 'task' ? step.agent : undefined,
        usage: usage.own.get(path) ?? NO_USAGE,
      })),
    criticalSteps: [
      ...new Set(
        repeated.flatMap((node) => (within.has(node) && !isChanged(node) ? [] : criticalAround(run, node))),
      ),
    ],
    within: [...within].flatMap(([node, rests]) =>
      node.child && !isChanged(node) ? [{ run: node.child.run, path: node.path, steps: rests }] : [],
    ),
  };
}

function refusalToSupply(
  run: Run,
  node: Node,
  output: Payload,
  context: Pick<Context, 'policy' | 'actor'>,
): Refusal | undefined {
  if (node.opening.asking?.code === 'critical')
    return new Refusal('invalid-request', 'An approval is decided, and not supplied.');
  if (node.opening.asking?.code === EXPIRED)
    return new Refusal('invalid-request', 'This only asks about an expired result. Name the step itself.');
  const isCritical = isUnderApproval(run, node) || run.plan.reachesCritical(node.step);
  return (
    (isCritical ? refusalOfSubmitter(run, context.actor) : undefined) ??
    refusalOfOutput(context, node, output)
  );
}

/** What a compensation has undone must be done again. */
const undoneIn = (run: Run): Node[] =>
  currentNodes(run).flatMap(({ opening: { within }, outcome }) =>
    within !== undefined && outcome?.output ? [nodeAt(run, within)] : [],
  );

/** `rest` is the part of the path that lies in a child run. */
export function findStep(run: Run, step: string): { node: Node; rest?: string } | Refusal {
  const wanted = pathOfStep(run, step);
  for (let path = wanted; !isSetAside(path); path = parentPath(path)) {
    const node = run.nodes.get(path);
    if (node && path === wanted) return { node };
    if (node?.child) return { node, rest: wanted.slice(path.length + 1) };
    if (node ?? path === ROOT) break;
  }
  const hint = didYouMean(
    step,
    currentNodes(run).flatMap(({ path }) => (path === ROOT ? [] : path)),
  );
  return new Refusal('not-found', `The run ${run.id} has not opened a step ${quoted(step)}.${hint}`);
}

/** Only leaves are kept. The patterns above them are played again, and so come to the same place. */
function sortOut(
  run: Run,
  { around }: Reach,
  isChanged: (node: Node) => boolean,
): { seeds: Seed[]; notKept: Node[] } {
  const seeds: Seed[] = [];
  const notKept: Node[] = [];
  const settled = new Set<string>();
  for (const node of currentNodes(run)) {
    const lineage = [...lineageOf(run, node)];
    if (!leafOf(node.step) || node.outcome?.state === 'skipped') continue;
    if (lineage.some(({ path, step }) => settled.has(path) || step.kind === 'compensation')) continue;
    const isStanding = !isChanged(node);
    // An approval in spite of a skewed clock starts its step only once.
    const isSpent = node.decision?.isSkewed && !lineage[1]?.outcome?.output;
    if (isStanding && !isSpent && !around.has(node.path) && hasResultToKeep(lineage)) {
      settled.add(node.path);
      seeds.push(seedOf(run, node));
      continue;
    }
    notKept.push(node);
    const saved = isStanding
      ? savedBefore(run, node, (child) => around.has(child.path) || isChanged(child))
      : undefined;
    if (saved) seeds.push({ path: node.path, saved, questionHash: questionOf(node) });
  }
  return { seeds, notKept };
}

/** A failure is kept only where a step around it has made up for it, as a fallback does. */
function hasResultToKeep([node, ...outer]: Node[]): boolean {
  const state = node?.outcome?.state;
  if (state === 'completed') return true;
  const isMadeUpFor = outer.some(({ path, outcome }) => path !== ROOT && outcome?.state === 'completed');
  return (state === 'failed' || state === 'rejected') && isMadeUpFor;
}

/** A request is known by its key alone, since its handler may word it differently each time. */
const questionOf = (node: Node): string | undefined =>
  node.opening.request === undefined ? questionHashOf(node) : undefined;

function seedOf(run: Run, node: Node): Seed {
  const { state, output, error } = node.outcome ?? {};
  const { declaration, worldModel } = latestAttempt(run, node)?.end ?? {};
  return {
    from: run.id,
    declaration,
    worldModel,
    handedOffTo: node.handedOffTo,
    decision: node.decision,
    skewMs: node.skewMs,
    validUntilMs: node.validUntil === Infinity ? undefined : node.validUntil,
    ...node.reuse,
    path: node.path,
    questionHash: questionOf(node),
    ...({ state, output, error } as Pick<Seed, 'state' | 'output' | 'error'>),
  } as Seed;
}

/** The checkpoints that a task had made before it could know of the change. */
function savedBefore(run: Run, node: Node, isTouched: (node: Node) => boolean): Payload | undefined {
  if (!node.task?.carried.saved) return undefined;
  const changedSeqs = [...newestFirst(node.task.carried.answers)].flatMap(({ key }) => {
    const child = run.nodes.get(childPath(node.path, segmentFor(run, key)));
    return child && isTouched(child) ? [child.lastSeq] : [];
  });
  const knowing = attemptsOf(run).find(
    ({ path, seq }) => path === node.path && seq > Math.min(...changedSeqs),
  );
  const { saved } = (knowing ?? node.task).carried;
  return (
    saved &&
    Payload.of(
      Object.fromEntries([...newestFirst(saved)].reverse().map(({ key, value }) => [key, value.value])),
    )
  );
}

/** What each step used by itself, and with all within it. */
function usageByPath(run: Run): Record<'own' | 'within', Map<string, Required<Usage>>> {
  const [own, within] = [new Map<string, Required<Usage>>(), new Map<string, Required<Usage>>()];
  const add = (node: Node, usage: Usage | undefined): void => {
    if (!usage) return;
    own.set(node.path, sumOfUsage([own.get(node.path), usage]));
    for (const { path } of lineageOf(run, node)) within.set(path, sumOfUsage([within.get(path), usage]));
  };
  for (const { path, usage } of attemptsOf(run)) add(nodeAt(run, path), usage);
  for (const node of currentNodes(run)) add(node, node.child?.usage ?? node.reuse?.saving);
  return { own, within };
}

/** A child run's own trace is not at hand, so any critical step that it can reach is taken to have begun. */
function criticalAround(run: Run, node: Node): string[] {
  if (!hasBegunItself(node)) return [];
  const critical = [...lineageOf(run, node)].find(({ step }) => step.kind === 'critical');
  return critical ? [critical.path] : run.plan.reachesCritical(node.step) ? [node.path] : [];
}

const hasBegunItself = ({ task, child, reuse, step }: Node): boolean =>
  child !== undefined ||
  task?.hasBegun === true ||
  (reuse !== undefined && !reuse.isSupplied && step.kind !== 'review');
