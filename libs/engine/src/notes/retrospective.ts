import type { Retrospective, ToolCounts, ToolUse } from '#contracts';
import type { DataOf, RunEvent } from '../kernel/events.js';
import type { Attempt } from '../kernel/node.js';
import { latestAttempt, nodeAt, type Run } from '../kernel/run.js';
import { toolUseLog } from '../logs.js';
import { commanding, type Outgoing } from '../machine.js';
import { isHeldOut } from '../patterns/verify.js';
import { toolCallsOf } from './records.js';

/** Past this many, the least used tools count in the totals alone. */
const MAX_TOOLS_LISTED = 100;

const NO_CALLS: ToolCounts = { calls: 0, repeated: 0, failed: 0, outOfBrief: 0 };
export const NO_TOOL_USE: ToolUse = { ...NO_CALLS, tools: [] };

const added = (one: ToolCounts, other: ToolCounts): ToolCounts => ({
  calls: one.calls + other.calls,
  repeated: one.repeated + other.repeated,
  failed: one.failed + other.failed,
  outOfBrief: one.outOfBrief + other.outOfBrief,
});

export function summed(uses: ToolUse[]): ToolUse {
  const byTool = new Map<string, ToolCounts>();
  for (const counts of uses.flatMap(({ tools }) => tools))
    byTool.set(counts.tool, added(byTool.get(counts.tool) ?? NO_CALLS, counts));
  const tools = Array.from(byTool, ([tool, counts]) => ({ tool, ...counts }));
  return {
    ...uses.reduce(added, NO_CALLS),
    tools: tools.sort((a, b) => b.calls - a.calls).slice(0, MAX_TOOLS_LISTED),
  };
}

function useIn({ tool, repeats, error, isOutOfBrief }: DataOf<'tool-called'>, isNamed: boolean): ToolUse {
  const counts = {
    calls: 1,
    repeated: repeats ? 1 : 0,
    failed: error ? 1 : 0,
    outOfBrief: isOutOfBrief ? 1 : 0,
  };
  return { ...counts, tools: isNamed ? [{ tool, ...counts }] : [] };
}

/** Undefined for a turn that has called no tool. It leaves its run, so it names nothing that the run would hide. */
export function retrospectiveOf(run: Run, attempt: Attempt): Retrospective | undefined {
  const calls = attempt.records && toolCallsOf(attempt);
  const last = calls?.at(-1)?.data;
  if (!calls || !last) return undefined;
  const isNamed = !run.terms.privacy && !isHeldOut(attempt.path);
  const { budget, budgetUsed } = last;
  return { ...summed(calls.map(({ data }) => useIn(data, isNamed))), budget, budgetUsed };
}

const ENDINGS = new Set<RunEvent['type']>([
  'task-completed',
  'task-handed-off',
  'task-suspended',
  'task-failed',
  'task-returned',
  'task-canceled',
  'task-interrupted',
]);

/** The attempt that this event ends, if it has recorded anything. */
export function turnEndedBy(run: Run, { type, node, at }: RunEvent): Attempt | undefined {
  const attempt = ENDINGS.has(type) ? latestAttempt(run, nodeAt(run, node)) : undefined;
  return attempt?.records && attempt.end?.at === at ? attempt : undefined;
}

export function retrospectiveReport(run: Run, seq: number): Outgoing | undefined {
  const attempt = run.attempts.get(seq);
  const retrospective = attempt && retrospectiveOf(run, attempt);
  if (!attempt || !retrospective) return undefined;
  const command = { type: 'retrospective', id: `${run.id}:${attempt.hlc}`, retrospective } as const;
  return commanding(toolUseLog(attempt.terms.agent), command);
}
