import { checkRequest, Refusal, UsageShape } from '#contracts';
import type { Task } from '#sdk';

/** Passes over usage of the wrong form. In MCP and A2A it is only metadata, and no reason to lose an answer. */
export function spendReported(given: unknown, task: Task): void {
  const usage = given ? checkRequest(UsageShape, given, 'The usage') : undefined;
  if (usage && !(usage instanceof Refusal)) task.spend(usage);
}
