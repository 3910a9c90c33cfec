import type { Command } from 'commander';
import type { AgentToolUse, ToolCounts } from '#sdk';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import { addPaging } from '../options/common.js';
import { type Columns, printTable } from '../output/table.js';
import { stdout } from '../output/terminal.js';

export const defineTools = (audit: Command): Command =>
  addPaging(audit.command('tools'))
    .description("Sum up each agent's tool calls: repeated, failed, out of brief and over budget")
    .argument('[agent]', 'one agent, tool by tool')
    .action(withClient(list));

const COUNTS: Columns<ToolCounts> = {
  calls: ({ calls }) => calls,
  repeated: ({ repeated }) => repeated,
  failed: ({ failed }) => failed,
  'out of brief': ({ outOfBrief }) => outOfBrief,
};

const list = (context: Context<ListOptions>, agent?: string): Promise<void> =>
  printList(context, {
    page: (query) => context.client.leaks.tools({ ...query, agent }),
    none: 'No tool calls have been recorded.',
    show(agents) {
      printAgents(agents);
      const tools = agent === undefined ? [] : agents.flatMap((one) => one.tools);
      if (tools.length === 0) return;
      stdout.line('');
      printTable(tools, { tool: ({ tool }) => tool, ...COUNTS });
    },
  });

const printAgents = (agents: AgentToolUse[]): void =>
  printTable(agents, {
    agent: ({ agent }) => agent,
    turns: ({ turns }) => turns,
    'over budget': ({ turnsOverBudget }) => turnsOverBudget,
    ...COUNTS,
  });
