import { formatTime, type Json, MASK, type StepPlace, type StepState } from '#contracts';
import {
  childPath,
  type DataOf,
  type EventOf,
  eventView,
  HELD_OUT,
  isHeldOut,
  keyOf,
  lensOf,
  type Node,
  parentPath,
  placeOf,
  ROOT,
  type Run,
  type RunEvent,
  runMachine,
} from '#engine';

/** One generation of a step, with all that the trace says of it. */
export interface StepRecord {
  readonly trace: Trace;
  /** As it is after the last event. */
  node: Node;
  readonly parent: StepRecord | undefined;
  /** In the order in which they opened. */
  readonly children: StepRecord[];
  /** The step that led to it: a sibling, or its parent. */
  readonly leader: StepRecord | undefined;
  /** The siblings that it had to wait for, and the steps whose results its expressions read. */
  readonly needs: StepRecord[];
  readonly reads: StepRecord[];
  /** What the expressions of its output read. */
  outputReads: StepRecord[] | undefined;
  /** From the one that opened it. */
  readonly events: [RunEvent, ...RunEvent[]];
  closing: RunEvent | undefined;
}

/** Finds a run's trace. Undefined if the run is no longer kept. */
export type FindTrace = (run: string) => Promise<Trace | undefined>;

const OPENING = new Set<RunEvent['type']>(['run-started', 'step-opened', 'step-skipped']);
const CLOSING = new Set<RunEvent['type']>(['run-closed', 'step-closed', 'step-skipped']);

/**
 * A run's events, sorted by step, at a cost linear in their number. Every reading begins here, and takes what
 * users and agents wrote from `shown` and `labelOf` alone: they mask what is sensitive or held out.
 */
export class Trace {
  readonly run: Run;
  /** In the order in which they opened, so the root comes first. */
  readonly steps: StepRecord[] = [];
  private readonly byOpening = new Map<number, StepRecord>();
  private readonly needsByGraph = new Map<Node['step'], Map<string, string[] | undefined>>();

  /** @param events All of the run's so far. */
  constructor(
    id: string,
    readonly events: readonly RunEvent[],
  ) {
    const [submitted, ...rest] = events;
    const log = runMachine.empty(id);
    const run = submitted && runMachine.evolve(log, submitted).run;
    if (!run) throw new Error(`The trace of ${id} has no events.`);
    this.run = run;
    for (const event of rest) {
      const step = this.stepAt(event.node);
      runMachine.evolve(log, event);
      if (OPENING.has(event.type)) this.open(event);
      else if (step) this.add(step, event);
    }
    // A step that was set aside has another path by now.
    for (const path of run.nodes.keys()) {
      const [step, node] = [this.stepAt(path), run.nodes.get(path)];
      if (step && node) step.node = node;
    }
  }

  /** Undefined until the run has started. */
  get root(): StepRecord | undefined {
    return this.steps[0];
  }

  stepAt(path: string): StepRecord | undefined {
    const node = this.run.nodes.get(path);
    return node && this.byOpening.get(node.openedSeq);
  }

  /** One field of an event, as any viewer of the run may see it. */
  shown(event: RunEvent, field: string): Json | undefined {
    const value: unknown = (event.data as Record<string, unknown>)[field];
    const data = event.type === 'result-kept' ? event.data : { [field]: value };
    return value === undefined ? undefined : eventView({ ...event, data }, this.run.veil).data[field];
  }

  private open(event: RunEvent): void {
    const node = this.run.nodes.get(event.node);
    if (!node) return;
    const parent = event.node === ROOT ? undefined : this.stepAt(parentPath(event.node));
    const step: StepRecord = {
      trace: this,
      node,
      parent,
      children: [],
      leader: this.byOpening.get(node.ledBy ?? 0) ?? parent,
      needs: this.stepsAt(parent && this.needsWithin(parent, keyOf(event.node))),
      reads: this.stepsAt((event.data as DataOf<'step-opened'>).reads),
      outputReads: undefined,
      events: [event],
      closing: CLOSING.has(event.type) ? event : undefined,
    };
    this.steps.push(step);
    this.byOpening.set(node.openedSeq, step);
    parent?.children.push(step);
  }

  private add(step: StepRecord, event: RunEvent): void {
    step.events.push(event);
    if (!CLOSING.has(event.type)) return;
    const { reads } = event.data as DataOf<'step-closed'>;
    step.closing = event;
    step.outputReads = reads && this.stepsAt(reads);
  }

  private stepsAt(paths: string[] = []): StepRecord[] {
    return paths.flatMap((path) => this.stepAt(path) ?? []);
  }

  private needsWithin({ node: { step, path } }: StepRecord, key: string): string[] | undefined {
    if (step.kind !== 'graph') return undefined;
    const needs =
      this.needsByGraph.get(step) ?? new Map(step.members.map((member) => [member.step.name, member.needs]));
    this.needsByGraph.set(step, needs);
    return needs.get(key)?.map((need) => childPath(path, need));
  }
}

export const eventsIn = <Type extends RunEvent['type']>(step: StepRecord, type: Type): EventOf<Type>[] =>
  step.events.filter((event): event is EventOf<Type> => event.type === type);

export const agentOf = ({ node: { step } }: StepRecord): string | undefined =>
  step.kind === 'task' ? step.agent : undefined;

export const stateOf = ({ node }: StepRecord): StepState =>
  node.outcome?.state ?? (node.needsPerson ? 'input-required' : 'working');

/** The step, and then those around it. */
export function* outwardsFrom(step: StepRecord): Generator<StepRecord> {
  for (let next: StepRecord | undefined = step; next; next = next.parent) yield next;
}

/** Its path. An agent chooses the keys of its subtasks, so they are masked as its other words are. */
export function labelOf({ trace, node: { path } }: StepRecord): string {
  const mask = (key: string, at: number): string => {
    if (isHeldOut(path.slice(0, at))) return `@${HELD_OUT}`;
    if (trace.run.terms.salt) return key;
    // With its key gone, a private run can no longer tell which words were sensitive.
    if (trace.run.terms.privacy && !trace.run.veil) return `@${MASK}`;
    const shown = lensOf(trace.run).field({ type: 'task-suspended', node: path }, 'key', key.slice(1));
    return `@${shown as string}`;
  };
  return path.replace(/@[^/~]+/g, mask);
}

/** Its label, or for the root what was run. */
export const titleOf = (step: StepRecord): string => labelOf(step) || step.trace.run.name;

export function stepPlaceOf(step: StepRecord): StepPlace {
  const { trace, node, closing } = step;
  return {
    run: trace.run.id,
    path: labelOf(step),
    kind: node.step.kind,
    agent: agentOf(step),
    state: stateOf(step),
    openedAt: formatTime(node.openedAt),
    closedAt: closing && formatTime(closing.at),
    ...placeOf(trace.run, node),
  };
}

export const actionOf = ({ trace, node }: StepRecord): string => placeOf(trace.run, node).action;

/** The trace, and then those of the runs below it that are still kept. It holds one line of descent at a time. */
export async function* familyOf(trace: Trace, find: FindTrace): AsyncGenerator<Trace> {
  yield trace;
  for (const { node } of trace.steps) {
    const child = node.child && (await find(node.child.run));
    if (child) yield* familyOf(child, find);
  }
}
