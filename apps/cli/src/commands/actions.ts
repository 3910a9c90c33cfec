import { Option } from 'commander';
import type { ActionFilter, ActionView } from '#contracts';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addPaging } from '../options/common.js';
import { fromNow, glimpse } from '../output/format.js';
import { printTable } from '../output/table.js';
import { green, red, type Span, yellow } from '../output/terminal.js';

const STYLES = { done: green, refused: yellow, denied: red, unknown: yellow };

export const define: Define = (command) =>
  addPaging(command)
    .option('--fleet', "the fleet's record: tokens, parked messages, and denials of outsiders")
    .option('--action <name>', 'only this action, such as cancel')
    .option('--by <name>', 'only those of this principal, such as token:ci')
    .option('--target <id>', 'only those on this run, review, agent or token')
    .addOption(new Option('--outcome <outcome>', 'only those that ended so').choices(Object.keys(STYLES)))
    .action(withClient(list));

function list(context: Context<ListOptions & ActionFilter & { fleet?: boolean }>): Promise<void> {
  const { fleet, action, by, target, outcome } = context.options;
  return printList(context, {
    page: (query) => context.client.actions({ fleet, action, by, target, outcome, ...query }),
    none: 'No actions are recorded.',
    show: (actions) =>
      printTable(actions, {
        when: ({ at }) => fromNow(at),
        by: (one) => one.by,
        namespace: ({ namespace }) => namespace,
        action: (one) => one.action,
        target: (one) => one.target,
        outcome: outcomeOf,
        reason: ({ reason }) => reason && glimpse(reason, 60),
        details: ({ details }) => details && glimpse(details, 80),
      }),
  });
}

const outcomeOf = ({ outcome, code, count = 1 }: ActionView): Span =>
  STYLES[outcome](outcome + (code ? `: ${code}` : '') + (count > 1 ? ` ×${count}` : ''));
