import type { Usage } from '#contracts';
import { eventsOf, type TracedNode } from './traced-node.js';

/** What a run has used: by each attempt's `seq`, or by the node where it has no attempts. */
export class Spending {
  private readonly spenders = new Map<number | TracedNode, Required<Usage>>();

  get total(): { tokens: number; costUsd: number } {
    const total = { tokens: 0, costUsd: 0 };
    for (const { inputTokens, outputTokens, costUsd } of this.spenders.values()) {
      total.tokens += inputTokens + outputTokens;
      total.costUsd += costUsd;
    }
    return total;
  }

  tokensWithin(node: TracedNode): number {
    const own = eventsOf(node, 'task-scheduled').flatMap(({ seq }) => this.spenders.get(seq) ?? []);
    const parts = [
      ...own.map((usage) => usage.inputTokens + usage.outputTokens),
      ...node.children.map((child) => this.tokensWithin(child)),
    ];
    return parts.reduce((sum, tokens) => sum + tokens, 0);
  }

  /** Each measure of a report is a total so far, and one that it leaves out stands. */
  report(spender: number | TracedNode, { inputTokens = 0, outputTokens = 0, costUsd = 0 }: Usage): void {
    const known = this.spenders.get(spender);
    this.spenders.set(spender, {
      inputTokens: Math.max(known?.inputTokens ?? 0, inputTokens),
      outputTokens: Math.max(known?.outputTokens ?? 0, outputTokens),
      costUsd: Math.max(known?.costUsd ?? 0, costUsd),
    });
  }
}
