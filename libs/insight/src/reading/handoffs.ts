import type { Handoff, HandoffMap } from '#contracts';
import { agentOf, eventsIn, outwardsFrom, type StepRecord, type Trace } from './trace.js';

/** Counts who passes work to whom, over any number of traces. */
export class HandoffTally {
  private runs = 0;
  private readonly counts = new Map<string, Handoff>();

  add(trace: Trace): void {
    this.runs += 1;
    const authors = new Authors();
    for (const step of trace.steps) {
      authors.learn(step);
      const agent = agentOf(step);
      if (agent === undefined || !step.node.task) continue;
      const asker = step.parent && agentOf(step.parent);
      const giver = giverOfControl(step);
      if (asker !== undefined) this.count(asker, agent, 'delegation');
      else if (giver !== undefined) this.count(giver, agent, 'handoff');
      else for (const author of authors.ofInput(step)) this.count(author, agent, 'result');
    }
  }

  get result(): HandoffMap {
    return {
      runs: this.runs,
      items: [...this.counts.values()].sort((one, other) => other.count - one.count),
    };
  }

  private count(from: string, to: string, kind: Handoff['kind']): void {
    const key = `${from} ${to} ${kind}`;
    this.counts.set(key, { from, to, kind, count: (this.counts.get(key)?.count ?? 0) + 1 });
  }
}

/** The member of a crew that handed off to this task. */
export function giverOfControl({ leader, node }: StepRecord): string | undefined {
  const isHandedOff = leader && node.opening.actsFor === leader.events[0].node;
  return isHandedOff ? eventsIn(leader, 'task-handed-off').at(-1)?.data.from : undefined;
}

/** Patterns in which one turn works on what the turn before gave. */
const BUILDS_ON_LAST_TURN = new Set(['verify', 'crew', 'cycle', 'round']);

/** Finds the agents whose work a value holds. It works each step out once, however many read it. */
class Authors {
  private readonly ofOutputs = new Map<StepRecord, Set<string>>();
  private readonly ofReads = new Map<StepRecord, Set<string>>();

  /** Steps that are learned in the order of their opening keep the stack shallow, however long their chain. */
  learn(step: StepRecord): void {
    this.ofOwnReads(step);
  }

  ofInput(step: StepRecord): Set<string> {
    return new Set([...outwardsFrom(step)].flatMap((outer) => [...this.ofOwnReads(outer)]));
  }

  private ofOwnReads(step: StepRecord): Set<string> {
    const { reads, leader, parent } = step;
    const isTurn = leader && leader !== parent && BUILDS_ON_LAST_TURN.has(parent?.node.step.kind ?? '');
    const authors = this.ofReads.get(step) ?? this.among(isTurn ? [leader] : reads);
    this.ofReads.set(step, authors);
    return authors;
  }

  private among(steps: StepRecord[]): Set<string> {
    return new Set(steps.flatMap((step) => [...this.ofOutput(step)]));
  }

  private ofOutput(step: StepRecord): Set<string> {
    const authors = this.ofOutputs.get(step) ?? this.findAuthors(step);
    this.ofOutputs.set(step, authors);
    return authors;
  }

  private findAuthors(step: StepRecord): Set<string> {
    const { node, children } = step;
    const agent = agentOf(step);
    if (!node.outcome?.output) return new Set();
    if (agent !== undefined) return new Set([agent]);
    if (node.child && node.step.kind === 'child') return new Set([`workflow:${node.step.workflow}`]);
    // A script or a review passes on what it was given.
    if (children.length === 0) return this.ofOwnReads(step);
    const parts = node.step.kind === 'verify' ? children.slice(0, 1) : children;
    return this.among(node.step.kind === 'crew' ? children.slice(-1) : parts);
  }
}
