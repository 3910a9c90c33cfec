import type { CriticalPhase, Phase, PhaseKind } from '#contracts';
import { childPath, placeOf, ROOT } from '#engine';
import { isLeaf, phasesOf } from './phases.js';
import { agentOf, type FindTrace, labelOf, outwardsFrom, type StepRecord, type Trace } from './trace.js';

/** The step of an outer run within which a child run is walked. */
interface Within {
  path: string;
  step: string;
}

const OUTERMOST: Within = { path: ROOT, step: ROOT };
const joined = (outer: string, inner: string): string => (inner === ROOT ? outer : childPath(outer, inner));

/** The names that the workflow's author gave to the step and those around it. */
function namesOf(step: StepRecord): string {
  const named = [...outwardsFrom(step)].filter(({ parent }) => parent?.node.step.kind === 'graph');
  return named.reduceRight((path, { node }) => childPath(path, node.step.name), ROOT);
}

/** What the run was waiting for at each moment until `endMs`, through its child runs. The times are epoch times. */
export async function criticalPathOf(trace: Trace, endMs: number, find: FindTrace): Promise<CriticalPhase[]> {
  const walk = new Walk(trace.run.submitted.at, find);
  await walk.throughRun(trace, endMs, OUTERMOST);
  return walk.phases;
}

/** Moves forwards in time and never back, so its phases leave no gap and never overlap. */
class Walk {
  readonly phases: CriticalPhase[] = [];

  constructor(
    private atMs: number,
    private readonly find: FindTrace,
  ) {}

  async throughRun(trace: Trace, endMs: number, within: Within): Promise<void> {
    const { root, run } = trace;
    const startMs = Math.min(root?.node.openedAt ?? endMs, endMs);
    this.add('wait', startMs, () => ({ run: run.id, action: placeOf(run).action, ...within }));
    if (root) await this.through(root, endMs, within);
  }

  private async through(step: StepRecord, limitMs: number, within: Within): Promise<void> {
    const endMs = Math.min(step.closing?.at ?? limitMs, limitMs);
    if (endMs <= this.atMs) return;
    if (isLeaf(step)) return this.throughLeaf(step, endMs, within);
    for (const child of decisiveChain(step, endMs)) {
      const isItem = step.node.step.kind === 'forEach';
      this.spend(
        isItem ? child : step,
        isItem ? 'gate' : 'frozen',
        Math.min(child.node.openedAt, endMs),
        within,
      );
      await this.through(child, endMs, within);
    }
    // Patterns move at once, unless a freeze holds them.
    this.spend(step, 'frozen', endMs, within);
  }

  private async throughLeaf(step: StepRecord, endMs: number, within: Within): Promise<void> {
    const answers = new Map(step.children.map((child) => [child.closing?.at ?? endMs, child]));
    for (const phase of phasesOf(step, endMs)) {
      const toMs = Math.min(phase.toMs, endMs);
      const answer = phase.kind === 'dependency' ? answers.get(phase.toMs) : undefined;
      if (answer) await this.through(answer, toMs, within);
      if (phase.kind === 'childRun') await this.throughChildRun(step, toMs, within);
      this.spend(step, phase.kind, toMs, within);
    }
  }

  private async throughChildRun(step: StepRecord, endMs: number, within: Within): Promise<void> {
    const child = step.node.child && (await this.find(step.node.child.run));
    if (!child) return;
    this.spend(step, 'childRun', Math.min(child.run.submitted.at, endMs), within);
    await this.throughRun(child, Math.min(child.run.closed?.at ?? endMs, endMs), placeWithin(within, step));
  }

  private spend(step: StepRecord, kind: PhaseKind, toMs: number, within: Within): void {
    const { run } = step.trace;
    this.add(kind, toMs, () => ({
      run: run.id,
      action: placeOf(run, step.node).action,
      agent: agentOf(step),
      ...placeWithin(within, step),
    }));
  }

  private add(kind: PhaseKind, toMs: number, place: () => Omit<CriticalPhase, keyof Phase>): void {
    if (toMs <= this.atMs) return;
    this.phases.push({ ...place(), kind, fromMs: this.atMs, toMs });
    this.atMs = toMs;
  }
}

const placeWithin = (outer: Within, step: StepRecord): Within => ({
  path: joined(outer.path, labelOf(step)),
  step: joined(outer.step, namesOf(step)),
});

/** The child that a pattern waited for last, after the siblings that led to it. */
function decisiveChain(pattern: StepRecord, endMs: number): StepRecord[] {
  const endOf = ({ closing }: StepRecord): number => Math.min(closing?.at ?? endMs, endMs);
  // One that was given up as the pattern closed did not hold it up, unless all were.
  const weightOf = ({ node: { outcome } }: StepRecord): number =>
    outcome?.state === 'skipped' ? 0 : !outcome || outcome.state === 'canceled' ? 1 : 2;
  let last: StepRecord | undefined;
  for (const child of pattern.children) {
    if (!last || (endOf(child) - endOf(last) || weightOf(child) - weightOf(last)) >= 0) last = child;
  }
  const chain: StepRecord[] = [];
  for (let next = last; next && next !== pattern; next = next.leader) chain.push(next);
  return chain.reverse();
}
