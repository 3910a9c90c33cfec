import { DEFAULT_NAMESPACE, type TaskMessage } from '#contracts';
import { attemptId, type RunEvent } from '#engine';
import type { Scenario } from '../scenario/scenario.js';
import type { World } from '../world.js';
import type { Check } from './ledger.js';
import type { Standing } from './standing.js';
import type { Trace } from './trace.js';

/** Under `reload` no stale result counts, so nothing can follow from one. It goes by the agents' own log of what they believed. */
export class DriftCheck implements Check {
  /** By attempt. One that was delivered twice can have two. */
  private readonly beliefs = new Map<string, string[]>();

  constructor(
    private readonly world: World,
    private readonly standing: Standing,
    private readonly scenario: Scenario,
  ) {}

  believed({ id }: TaskMessage, version: string): void {
    this.beliefs.set(id, [...(this.beliefs.get(id) ?? []), version]);
  }

  event(trace: Trace, { type, node }: RunEvent): void {
    const { published } = this.standing;
    const attempt = trace.nodes.get(node)?.attempt;
    if ((type !== 'task-completed' && type !== 'task-handed-off') || !attempt || !published) return;
    const id = attemptId({ namespace: DEFAULT_NAMESPACE, run: trace.id, seq: attempt.seq });
    const believed = this.beliefs.get(id);
    if (!believed || believed.includes(published)) return;
    const { workflows, agents } = this.scenario;
    const action =
      workflows.find(({ name }) => name === trace.terms.workflow)?.onDrift ??
      agents.find(({ name }) => name === attempt.terms.agent)?.onDrift;
    if (action === 'reload')
      this.world.fail('drift', `${id} counted with ${believed.join()} while ${published} was published.`);
    else this.world.count('outcome', 'stale result let through by alert');
  }
}
