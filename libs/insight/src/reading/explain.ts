import { didYouMean, type ExplainedStep, type Explanation, quoted, Refusal, type Relation } from '#contracts';
import { isSetAside, parentPath, pathOfStep, ROOT } from '#engine';
import { Excerpts } from './excerpts.js';
import { factsOf } from './explained-step.js';
import {
  actionOf,
  eventsIn,
  type FindTrace,
  labelOf,
  outwardsFrom,
  type StepRecord,
  type Trace,
} from './trace.js';

const MAX_EXPLAINED_STEPS = 1000;
const MAX_CAUSES_PER_STEP = 100;

type Cause = [step: StepRecord, relation: Relation];

const related = (steps: StepRecord[], relation: Relation): Cause[] => steps.map((step) => [step, relation]);

/** The step at this path and all that it follows from, nearest first. Throws a refusal if there is no such step. */
export async function explain(trace: Trace, path: string, find: FindTrace): Promise<Explanation> {
  const search = new CauseSearch(trace, find);
  const items = await search.from(await search.stepAt(trace, path));
  return { run: trace.run.id, step: path, items, cut: search.isCut, missingRuns: [...search.missingRuns] };
}

class CauseSearch {
  isCut = false;
  readonly missingRuns = new Set<string>();
  private readonly traces = new Map<string, Trace | undefined>();
  /** `isAsker` marks a step that only asked for what is explained, so that its other parts are no causes. */
  private readonly reached = new Map<StepRecord, { distance: number; isAsker: boolean }>();

  constructor(
    trace: Trace,
    private readonly find: FindTrace,
  ) {
    this.traces.set(trace.run.id, trace);
  }

  /** A path can lead into a child run. */
  async stepAt(trace: Trace, wanted: string): Promise<StepRecord> {
    const path = pathOfStep(trace.run, wanted);
    const step = trace.stepAt(path);
    if (step) return step;
    let outer = parentPath(path);
    while (outer !== ROOT && !trace.stepAt(outer)) outer = parentPath(outer);
    const child = await this.trace(trace.stepAt(outer)?.node.child?.run);
    if (child) return this.stepAt(child, path.slice(outer.length + 1));
    const hint = didYouMean(wanted, trace.steps.slice(1).map(labelOf));
    const missing = wanted === ROOT ? 'started' : `opened a step ${quoted(wanted)}`;
    throw new Refusal('not-found', `The run ${trace.run.id} has not ${missing}.${hint}`);
  }

  async from(start: StepRecord): Promise<ExplainedStep[]> {
    const items: ExplainedStep[] = [];
    const excerpts = new Excerpts();
    this.reached.set(start, { distance: 0, isAsker: false });
    for (const [step, { distance, isAsker }] of this.reached) {
      const found = [
        ...(isAsker ? [] : await this.makersOf(step)),
        ...forerunnersOf(step),
        ...(await this.askersOf(step)),
      ];
      const first = (await this.trace(step.trace.run.terms.ancestors?.[0])) ?? step.trace;
      items.push({ ...factsOf(step, first, excerpts), distance, causes: this.reach(found, distance + 1) });
    }
    return items;
  }

  /** Takes as many as there is room for, each by the first of its relations. */
  private reach(found: Cause[], distance: number): ExplainedStep['causes'] {
    const causes = new Map<StepRecord, Relation>();
    for (const [step, relation] of found) {
      if (causes.has(step)) continue;
      const isNew = !this.reached.has(step);
      if (causes.size === MAX_CAUSES_PER_STEP || (isNew && this.reached.size === MAX_EXPLAINED_STEPS)) {
        this.isCut = true;
        continue;
      }
      if (isNew) this.reached.set(step, { distance, isAsker: relation === 'asked-by' });
      causes.set(step, relation);
    }
    return Array.from(causes, ([step, relation]) => ({ action: actionOf(step), relation }));
  }

  /** The steps that did this one's work: in an earlier run, in a child run, or as its parts. */
  private async makersOf(step: StepRecord): Promise<Cause[]> {
    const { reuse, child, path } = step.node;
    const kept = (await this.trace(reuse?.from))?.stepAt(path);
    if (kept) return [[kept, 'kept-from']];
    const root = (await this.trace(child?.run))?.root;
    if (root) return [[root, 'child-run']];
    const [reused] = eventsIn(step, 'review-reused');
    if (!reused) return related(partsOf(step), 'part');
    return related(
      step.trace.steps.filter(({ node }) => node.openedSeq === reused.data.review),
      'kept-from',
    );
  }

  /** The task that delegated it, or the step that started its run, unless the search came from there. */
  private async askersOf(step: StepRecord): Promise<Cause[]> {
    const { ancestors, origin } = step.trace.run.terms;
    const asker =
      [...outwardsFrom(step)].slice(1).find(({ node }) => node.step.kind === 'task') ??
      (ancestors &&
        (await this.trace(origin?.log))?.steps.find(({ node }) => node.child?.run === step.trace.run.id));
    return asker && !this.reached.has(asker) ? [[asker, 'asked-by']] : [];
  }

  private async trace(run: string | undefined): Promise<Trace | undefined> {
    if (run === undefined) return undefined;
    if (!this.traces.has(run)) this.traces.set(run, await this.find(run));
    const trace = this.traces.get(run);
    if (!trace) this.missingRuns.add(run);
    return trace;
  }
}

/** The latest first, since in a pattern that takes turns the last has the result. */
function partsOf({ node: { step, outcome }, children, outputReads }: StepRecord): StepRecord[] {
  if (step.kind === 'graph' && step.output !== undefined && outcome?.output) return outputReads ?? [];
  const current = children.filter(({ node }) => !isSetAside(node.path.slice(node.path.lastIndexOf('/') + 1)));
  // A failure among thousands of items must not be what is cut.
  const hasFailed = ({ node }: StepRecord): number => Number(node.outcome?.state === 'failed');
  return current.reverse().sort((one, other) => hasFailed(other) - hasFailed(one));
}

/** What it and the steps around it read or waited for, as far out as the task that asked for it. */
function forerunnersOf(step: StepRecord): Cause[] {
  const causes: Cause[] = [];
  for (const outer of outwardsFrom(step)) {
    if (outer !== step && outer.node.step.kind === 'task') break;
    const { reads, needs, leader, parent } = outer;
    const isTurn = leader && leader !== parent && parent?.node.step.kind !== 'graph';
    causes.push(...related(reads, 'input'), ...related(isTurn ? [leader] : needs, 'after'));
  }
  return causes;
}
