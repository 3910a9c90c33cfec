import type { GraphStep } from '#definitions';
import type { RunEvent } from '#engine';
import type { World } from '../world.js';
import type { Check, Ledger } from './ledger.js';
import { type Flaw, isSame } from './patterns/rules.js';
import type { Trace } from './trace.js';
import { eventsOf, lineageOf, type TracedNode } from './traced-node.js';

/** A rewind keeps nothing that needs the change, and calls no agent for what doesn't. */
export class RewindCheck implements Check {
  /** The old run of each rewind, which may since have been pruned. */
  private readonly olds = new WeakMap<Trace, Trace>();

  constructor(
    private readonly world: World,
    private readonly ledger: Ledger,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    const flaw = this.flawOf(trace, event);
    if (flaw) this.world.fail('rewind', `"${event.node}" of ${trace.id} ${flaw}, at event ${event.seq}.`);
  }

  private flawOf(trace: Trace, { type, node: path, data }: RunEvent): Flaw {
    if (type === 'run-submitted') {
      const old = data.rewindOf && this.ledger.traces.get(data.rewindOf.run);
      if (old) this.olds.set(trace, old);
      return old && !old.closed && `carries on the work of ${old.id}, which is open`;
    }
    const node = trace.nodes.get(path);
    const target = rootOf(trace).terms.rewindOf?.step;
    if (!node || target === undefined) return undefined;
    const old = this.olds.get(trace);
    const bearing = (): Bearing => bearingOf(descentTo(trace, node), target.split('/'));
    if (type === 'step-reused' && !data.isSupplied)
      return bearing() === 'follows' && `was kept, though it needs "${target}"`;
    if (type === 'step-closed' && old && node.reuse && !node.reuse.isSupplied)
      return !isSame(data.output?.value, old.nodes.get(path)?.end?.output) && 'was kept with another output';
    if (type !== 'task-scheduled') return undefined;
    const isKept = node.reuse ?? (old && bearing() === 'apart' && isSameWork(node, old, path));
    return isKept && `was called again, though "${target}" has no bearing on it`;
  }
}

/** Undefined where a pattern's own course decides. */
type Bearing = 'follows' | 'apart' | undefined;

const rootOf = (trace: Trace): Trace => (trace.parent ? rootOf(trace.parent) : trace);

/** The steps that lead down to a node, through child runs too: one for each part of its path in a rewind. */
function descentTo({ parent, starter }: Trace, node: TracedNode): TracedNode[] {
  const own = lineageOf(node).reverse().slice(1);
  return parent && starter ? [...descentTo(parent, starter), ...own] : own;
}

function bearingOf(descent: TracedNode[], target: string[]): Bearing {
  for (const [depth, changed] of target.entries()) {
    const { key, parent, step } = descent[depth] ?? {};
    if (key === changed) continue;
    if (key === undefined || step?.kind === 'compensation') return undefined;
    switch (parent?.step.kind) {
      case 'graph':
        return needs(parent.step, key, changed) ? 'follows' : 'apart';
      case 'forEach':
      case 'vote':
        return 'apart';
      case 'loop':
      case 'crew':
        return key.localeCompare(changed, 'en', { numeric: true }) > 0 ? 'follows' : 'apart';
      default:
        return undefined;
    }
  }
  return 'follows';
}

function needs(graph: GraphStep, name: string, other: string): boolean {
  const direct = graph.members.find(({ step }) => step.name === name)?.needs ?? [];
  return direct.some((need) => need === other || needs(graph, need, other));
}

/** Whether the old run has a result for the very same question, which nothing has undone or called in doubt. */
function isSameWork(node: TracedNode, old: Trace, path: string): boolean {
  const { end, opening } = old.nodes.get(path) ?? {};
  const isUndone = [...old.nodes.values()].some(({ step }) => step.kind === 'compensation');
  const isRedone = /[^.0]/.test(node.generation) || eventsOf(node, 'step-taken-over').length > 0;
  return (
    end?.state === 'completed' &&
    !isUndone &&
    !isRedone &&
    lineageOf(node).every(
      (outer) => outer.opening?.request === undefined && outer.step.kind !== 'compensation',
    ) &&
    isSame(
      [opening?.input.value, opening?.briefing?.value],
      [node.opening?.input.value, node.opening?.briefing?.value],
    )
  );
}
