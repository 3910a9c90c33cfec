import { orderOrCycle } from './order.js';
import type { GraphStep, Step } from './step.js';

/** The greatest sum of `lengthOf` over steps of which each needs the one before. */
export function longestChain({ members }: GraphStep, lengthOf: (step: Step) => number): number {
  const byName = new Map(members.map((member) => [member.step.name, member]));
  const sorted = orderOrCycle(byName.keys(), (name) => byName.get(name)?.needs ?? []);
  const ends = new Map<string, number>();
  for (const name of sorted.cycle ? [] : sorted.order) {
    const member = byName.get(name);
    const start = Math.max(0, ...(member?.needs ?? []).map((need) => ends.get(need) ?? 0));
    ends.set(name, start + (member ? lengthOf(member.step) : 0));
  }
  return Math.max(0, ...ends.values());
}
