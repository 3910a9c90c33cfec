import type { AgentToolUse, Retrospective } from '#contracts';
import { TOOL_USE_PREFIX } from '../logs.js';
import { type FactsOf, type Machine, misdirected, stamped } from '../machine.js';
import { NO_TOOL_USE, summed } from './retrospective.js';

/** Reports can arrive twice, soon after each other. This many are remembered. */
const REPORTS_REMEMBERED = 1000;

export interface ToolUseLog {
  seq: number;
  use: AgentToolUse;
  reports: Set<string>;
}

type ToolUseFact = FactsOf<{
  'retrospective-added': { id: string; retrospective: Retrospective };
  'tool-use-restated': { use: AgentToolUse; reports: string[] };
}>;

/** Sums one agent's retrospectives, and keeps the latest for its next task. */
export const toolUseMachine: Machine<ToolUseLog, ToolUseFact> = {
  empty: (log) => ({
    seq: 0,
    use: { agent: log.slice(TOOL_USE_PREFIX.length), turns: 0, turnsOverBudget: 0, ...NO_TOOL_USE },
    reports: new Set(),
  }),

  decide({ seq, reports }, command, context) {
    if (command.type === 'tick') return { events: [], effects: [{ type: 'reset-timer' }] };
    if (command.type !== 'retrospective') return misdirected(command, "an agent's use of tools");
    const { id, retrospective } = command;
    const fact: ToolUseFact = { type: 'retrospective-added', data: { id, retrospective } };
    return { events: stamped(reports.has(id) ? [] : [fact], seq, context) };
  },

  evolve({ use, reports }, { type, data, seq }) {
    if (type === 'tool-use-restated') return { seq, use: data.use, reports: new Set(data.reports) };
    const [oldest = ''] = reports.add(data.id);
    if (reports.size > REPORTS_REMEMBERED) reports.delete(oldest);
    return { seq, use: including(use, data.retrospective), reports };
  },

  effects: () => [],
  render: () => undefined,
  snapshot: ({ use, reports }) => ({ type: 'tool-use-restated', data: { use, reports: [...reports] } }),
};

function including(use: AgentToolUse, latest: Retrospective): AgentToolUse {
  const { budget = Infinity, budgetUsed = 0 } = latest;
  return {
    agent: use.agent,
    turns: use.turns + 1,
    turnsOverBudget: use.turnsOverBudget + (budgetUsed > budget ? 1 : 0),
    ...summed([use, latest]),
    latest,
  };
}
