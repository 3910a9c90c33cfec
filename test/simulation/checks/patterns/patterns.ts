import type { Limits } from '#contracts';
import type { Step } from '#definitions';
import type { RunEvent } from '#engine';
import type { Pattern, World } from '../../world.js';
import type { Check } from '../ledger.js';
import type { Trace } from '../trace.js';
import { endingOf, keyOf, type NodeOf, parentOf, type TracedNode } from '../traced-node.js';
import { crew } from './crew.js';
import { cycle, round } from './cycle.js';
import type { Flaw, Rules } from './rules.js';
import { seam } from './seam.js';
import { verify } from './verify.js';
import { flawOfWaiting, vote } from './vote.js';

const RULES: { [Kind in Step['kind']]?: [Pattern, Rules<Kind>] } = {
  vote: ['vote', vote],
  verify: ['verify', verify],
  crew: ['crew', crew],
  cycle: ['cycle', cycle],
  round: ['cycle', round],
  script: ['seam', seam],
};

const FROM_OUTSIDE = new Set<string | undefined>(['canceled', 'ttl-expired']);

/** Holds each pattern to its rules, whenever it opens a step and when it closes. */
export class PatternCheck implements Check {
  constructor(
    private readonly world: World,
    private readonly limits: Limits,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    const setting = { trace, limits: this.limits };
    const judge = (path: string, ask: (rules: Rules<Step['kind']>, node: TracedNode) => Flaw): void => {
      const node = trace.nodes.get(path);
      const [pattern, rules] = (node && RULES[node.step.kind]) ?? [];
      const flaw = node && rules && ask(rules as Rules<Step['kind']>, node);
      if (flaw) this.world.fail(pattern, `"${path}" of ${trace.id} ${flaw}, at event ${event.seq}.`);
    };
    if (event.type === 'step-opened') {
      const child = { key: keyOf(event.node), step: trace.step(event.data.step), data: event.data };
      judge(parentOf(event.node), (rules, node) => rules.opens?.(node, child, setting));
    }
    if (event.type !== 'step-closed') return;
    if (!FROM_OUTSIDE.has(event.data.error?.code) && !trace.isSettled(event.node))
      judge(event.node, (rules, node) => rules.closes(node, endingOf(event), setting));
    if (event.data.state !== 'canceled')
      judge(parentOf(event.node), (rules, node) => rules === vote && flawOfWaiting(node as NodeOf<'vote'>));
  }
}
