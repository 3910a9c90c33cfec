import type { OutlineStep, RunOutline, StepMark, StepState } from '#contracts';

/** These add a fallback, an approval, a choice of agent or a check to the step that they hold. */
const WRAPPERS = new Set(['recover', 'critical', 'route', 'verify']);

export const nameOf = ({ path, parent }: OutlineStep): string =>
  parent !== undefined && path.startsWith(`${parent}/`) ? path.slice(parent.length + 1) : path;

/** A run's outline, with each step's parts at hand. */
export class StepTree {
  private readonly byPath: Map<string, OutlineStep>;
  private readonly byParent = new Map<string | undefined, OutlineStep[]>();

  constructor(readonly outline: RunOutline) {
    this.byPath = new Map(outline.steps.map((step) => [step.path, step]));
    for (const step of outline.steps) {
      const siblings = this.byParent.get(step.parent) ?? [];
      siblings.push(step);
      this.byParent.set(step.parent, siblings);
    }
  }

  at(path: string | undefined): OutlineStep | undefined {
    return path === undefined ? undefined : this.byPath.get(path);
  }

  /** With no step, the workflow's own. */
  partsOf(step?: OutlineStep): OutlineStep[] {
    return this.byParent.get(step?.path) ?? [];
  }

  /** The step and all within it. */
  within(step: OutlineStep): OutlineStep[] {
    return [step, ...this.partsOf(step).flatMap((part) => this.within(part))];
  }

  /** The outermost first. */
  around({ parent }: OutlineStep): OutlineStep[] {
    const outer = this.at(parent);
    return outer ? [...this.around(outer), outer] : [];
  }

  /** For a wrapper: the latest step that did its work. */
  wrappedBy(step: OutlineStep): OutlineStep | undefined {
    if (!WRAPPERS.has(step.kind)) return undefined;
    return this.partsOf(step).findLast((part) => !/^(check|escalation|approval)\b/.test(nameOf(part)));
  }

  coreOf(step: OutlineStep): OutlineStep {
    const inner = this.wrappedBy(step);
    return inner ? this.coreOf(inner) : step;
  }

  /** A step that holds others needs a person if one of them does. */
  stateOf(step: OutlineStep): StepState {
    const isAsking = step.state === 'working' && this.within(step).some(({ review }) => review);
    return isAsking ? 'input-required' : step.state;
  }

  marksWithin(step: OutlineStep): StepMark[] {
    return [...new Set(this.within(step).flatMap(({ marks }) => marks ?? []))];
  }

  /** How many of its parts are in each state. */
  tallyOf(step: OutlineStep): [StepState, number][] {
    const parts = this.partsOf(step);
    const tally = new Map<StepState, number>();
    for (const { state } of parts) tally.set(state, (tally.get(state) ?? 0) + 1);
    const unopened = (step.items ?? 0) - parts.length;
    const rest = step.durationMs === undefined ? 'pending' : 'skipped';
    if (unopened > 0) tally.set(rest, (tally.get(rest) ?? 0) + unopened);
    return [...tally];
  }
}
