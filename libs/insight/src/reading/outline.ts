import type { OutlineStep, RunOutline, StepMark, StepState } from '#contracts';
import { type GraphMember, type Step, stepsWithin } from '#definitions';
import { childPath, isHeldOut, isSetAside, reviewId, ROOT, type RunEvent } from '#engine';
import { actionOf, agentOf, eventsIn, labelOf, stateOf, type StepRecord, type Trace } from './trace.js';

const AGENTS_SHOWN = 10;

const MARK_OF: Partial<Record<RunEvent['type'], StepMark>> = {
  'watch-tripped': 'watch',
  'step-taken-over': 'changed',
};

export type Waits = ReadonlyMap<string, OutlineStep['wait']>;

/** The path by which a person names a step. */
export const shownPathOf = (step: StepRecord): string =>
  labelOf(step) || (step.trace.run.terms.agent ?? ROOT);

/** All of a run's steps, with no payloads. `waits` is by path. */
export function outlineOf(trace: Trace, waits: Waits): RunOutline {
  const { run, root } = trace;
  const stale = new Set(driftsIn(trace).values());
  const steps: OutlineStep[] = [];
  const unopened: StepState = run.closed ? 'skipped' : 'pending';
  const add = (place: Place, definition: Step, step: StepRecord | undefined): void => {
    const { path } = place;
    const facts = step ? factsOf(step, waits, stale) : { state: unopened };
    if (path !== ROOT) steps.push({ ...place, ...shapeOf(definition), ...facts });
    const parent = path || undefined;
    const members = definition.kind === 'graph' && (step || path === ROOT) ? definition.members : [];
    const rest = new Map(step?.children.map((child) => [child.node.path, child]));
    for (const member of members) {
      const inner = placeOfMember(member, path);
      const child = rest.get(inner.path);
      rest.delete(inner.path);
      add(inner, child?.node.step ?? member.step, child);
    }
    for (const child of rest.values()) add({ path: shownPathOf(child), parent }, child.node.step, child);
  };
  add({ path: run.terms.agent ?? ROOT }, root?.node.step ?? run.plan.workflow(run.name).root, root);
  const cause = root && run.state === 'failed' ? shownPathOf(causeWithin(root)) : undefined;
  return { run: run.id, state: run.state, seq: run.seq, steps, cause: cause || undefined };
}

type Place = Pick<OutlineStep, 'path' | 'parent' | 'needs' | 'conditional'>;

const placeOfMember = ({ step, needs, when }: GraphMember, graph: string): Place => ({
  path: childPath(graph, step.name),
  parent: graph || undefined,
  needs: needs?.map((need) => childPath(graph, need)),
  conditional: when === undefined ? undefined : true,
});

type Shape = Pick<OutlineStep, 'kind' | 'agent' | 'agents' | 'workflow'>;

/** All the items of a `forEach` share one definition. */
const shapes = new WeakMap<Step, Shape>();

function shapeOf(step: Step): Shape {
  if (step.kind === 'task') return { kind: step.kind, agent: step.agent };
  if (step.kind === 'child') return { kind: step.kind, workflow: step.workflow };
  const known = shapes.get(step);
  if (known) return known;
  const agents = new Set(stepsWithin(step).flatMap((part) => (part.kind === 'task' ? part.agent : [])));
  const shape = { kind: step.kind, agents: agents.size > 0 ? [...agents].slice(0, AGENTS_SHOWN) : undefined };
  shapes.set(step, shape);
  return shape;
}

function factsOf(step: StepRecord, waits: Waits, stale: Set<StepRecord>) {
  const { trace, node, closing } = step;
  const isUnclaimed = agentOf(step) !== undefined && !node.outcome && !node.task?.hasBegun;
  const items = node.step.kind === 'forEach' ? node.input.value : undefined;
  const code = node.outcome?.error?.code;
  return {
    state: isUnclaimed && !node.needsPerson ? 'submitted' : stateOf(step),
    action: actionOf(step),
    childRun: node.child?.run,
    items: Array.isArray(items) ? items.length : undefined,
    durationMs: closing && closing.at - node.openedAt,
    errorCode: code && isHeldOut(node.path) ? 'held-out' : code,
    marks: marksOf(step, stale),
    wait: waits.get(node.path),
    review: node.review && !node.outcome ? reviewId(trace.run.id, node.openedSeq, node.revision) : undefined,
  } satisfies Partial<OutlineStep>;
}

function marksOf(step: StepRecord, stale: Set<StepRecord>): StepMark[] | undefined {
  const marks = new Set(step.events.flatMap(({ type }) => MARK_OF[type] ?? []));
  if (step.node.reuse) marks.add(step.node.reuse.isSupplied ? 'supplied' : 'kept');
  if (stale.has(step)) marks.add('drift');
  if (step.events.some(({ type, data }) => type === 'task-scheduled' && data.attempt > 1))
    marks.add('retried');
  if (isSetAside(step.node.path)) marks.add('redone');
  return marks.size > 0 ? [...marks] : undefined;
}

/** Each drift, with the step whose result was stale. That can be an earlier one than that at which it came to light. */
export function driftsIn({ steps }: Trace): Map<RunEvent, StepRecord> {
  // A step that is done again has the path that its earlier generation had.
  const generations = new Map<string, StepRecord[]>();
  const drifts = new Map<RunEvent, StepRecord>();
  for (const step of steps) {
    const path = step.events[0].node;
    generations.set(path, [...(generations.get(path) ?? []), step]);
  }
  for (const step of steps) {
    for (const drift of eventsIn(step, 'drift-detected')) {
      const stale = generations.get(drift.data.path)?.findLast(({ node }) => node.openedSeq < drift.seq);
      drifts.set(drift, stale ?? step);
    }
  }
  return drifts;
}

/** An error keeps its code on its way out, unless a pattern fails for a reason of its own. */
function causeWithin(step: StepRecord): StepRecord {
  const code = step.node.outcome?.error?.code;
  const [last] = step.children
    .filter(({ node: { outcome } }) => outcome?.error && outcome.error.code === code)
    .filter(({ node }) => node.outcome?.state !== 'canceled')
    .sort((one, other) => (other.closing?.seq ?? 0) - (one.closing?.seq ?? 0));
  return last ? causeWithin(last) : step;
}
