import type { TaskMessage } from '#contracts';
import { eventView, type RunEvent } from '#engine';
import { SECRET } from '../../scenario/team.js';
import type { World } from '../../world.js';
import type { Check } from '../ledger.js';
import type { Trace } from '../trace.js';
import { lineageOf, type TracedAttempt, type TracedNode } from '../traced-node.js';

const BRIEFINGS = ['brief', 'crew', 'needs', 'feedback', 'mail', 'topics', 'history'] as const;

export const isVerifier = ({ key, parent }: TracedNode): boolean =>
  parent?.step.kind === 'verify' && !key.startsWith('work-');

/** The steps around a node, through the runs that started its own. */
const surroundingsOf = (trace: Trace | undefined, node: TracedNode | undefined): TracedNode[] =>
  trace ? [...lineageOf(node), ...surroundingsOf(trace.parent, trace.starter)] : [];

/** Authors and verifiers stay apart: no check reaches an author, and no verifier has a part in the work. */
export class HeldOutCheck implements Check {
  constructor(private readonly world: World) {}

  event(trace: Trace, event: RunEvent): void {
    if (trace.hasVerification) this.shown(`Event ${event.seq} of ${trace.id}`, eventView(event, undefined));
    if (event.type !== 'task-scheduled') return;
    const { agent } = event.data;
    for (const { key, parent } of surroundingsOf(trace, trace.nodes.get(event.node))) {
      if (parent?.step.kind !== 'verify' || !key.startsWith('work-')) continue;
      if (parent.step.verifiers.some((verifier) => verifier.agent === agent))
        this.world.fail(
          'verify',
          `${agent} has the task "${event.node}" of ${trace.id}, in work that it will verify.`,
        );
    }
  }

  sent(_trace: Trace, { node }: TracedAttempt, task: TaskMessage): void {
    if (!isVerifier(node)) {
      this.shown(`The task ${task.id}`, task);
      return;
    }
    const extra = BRIEFINGS.find((name) => name in task);
    if (extra) this.world.fail('verify', `The verifier's task ${task.id} came with ${extra}.`);
  }

  shown(what: string, value: unknown): void {
    const text = JSON.stringify(value);
    if (text.includes(SECRET)) this.world.fail('verify', `${what} betrays a held-out check: ${text}`);
  }
}
