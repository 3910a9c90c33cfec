import { checkRequest, Refusal, UsageShape } from '#contracts';
import type { Task } from '#sdk';

/** MCP and A2A have no field for usage, so it comes as metadata. That of the wrong form is no reason to lose an answer. */
export function spendReported(given: unknown, task: Task): void {
  const usage = given ? checkRequest(UsageShape, given, 'The usage') : undefined;
  if (usage && !(usage instanceof Refusal)) task.spend(usage);
}
