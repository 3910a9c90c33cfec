import type { Limits } from '#contracts';
import type { Catalog } from '../catalog.js';
import { longestChain } from '../longest-chain.js';
import type { Step } from '../step.js';
import { isWork } from './work.js';

/** Counts the most agents that a run's data can pass through, one after another. */
export class Hops {
  private readonly byWorkflow = new Map<string, number>();

  constructor(
    private readonly catalog: Catalog,
    private readonly limits: Limits,
  ) {}

  in(step: Step | undefined, depth = 0): number {
    if (!step) return 0;
    if (isWork(step)) return 1;
    switch (step.kind) {
      case 'graph':
        return longestChain(step, (member) => this.in(member, depth));
      case 'child':
        return this.inChild(step.workflow, depth + 1);
      case 'loop':
        return step.max * this.in(step.body, depth);
      case 'recover':
        return Math.max(this.in(step.body, depth), this.in(step.fallback, depth));
      case 'vote':
        return 1;
      case 'crew':
        return 1 + (step.maxHops ?? this.limits.maxHops);
      case 'cycle':
        return 1 + 2 * (step.maxRounds ?? this.limits.cycleRounds);
      default:
        return 'body' in step ? this.in(step.body, depth) : 0;
    }
  }

  private inChild(name: string, depth: number): number {
    if (depth > this.limits.maxRunDepth) return 0;
    const key = `${depth} ${name}`;
    const hops = this.byWorkflow.get(key) ?? this.in(this.catalog.Workflow.get(name)?.root, depth);
    this.byWorkflow.set(key, hops);
    return hops;
  }
}
