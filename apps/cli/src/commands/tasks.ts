import type { AttemptView, TaskView } from '#contracts';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addPaging } from '../options/common.js';
import { formatFailure, formatUsage, glimpse, stateSpan } from '../output/format.js';
import { printTable } from '../output/table.js';
import { red } from '../output/terminal.js';

export const define: Define = (command) =>
  addPaging(command.argument('<run>', "the run's id")).action(withClient(list));

interface Row {
  task?: TaskView;
  attempt?: AttemptView;
}

/** A row for each attempt, with the task named on the first. */
function rowsOf(task: TaskView): Row[] {
  const [first, ...rest] = task.attempts;
  return [{ task, attempt: first }, ...rest.map((attempt) => ({ attempt }))];
}

const receiptOf = ({ receipt: { sent, received } }: AttemptView) =>
  received && (received === sent ? 'matches' : red('differs'));

const list = (context: Context<ListOptions>, run: string): Promise<void> =>
  printList(context, {
    page: (query) => context.client.tasks(run, query),
    none: 'The run has no tasks.',
    show: (tasks) =>
      printTable(tasks.flatMap(rowsOf), {
        step: ({ task }) => task?.path || undefined,
        agent: ({ task }) => task?.agent,
        state: ({ task }) => task && stateSpan(task.state),
        attempt: ({ attempt }) => attempt?.attempt,
        outcome: ({ attempt }) => attempt?.outcome,
        instance: ({ attempt }) => attempt?.instance,
        build: ({ attempt }) => attempt?.build,
        receipt: ({ attempt }) => attempt && receiptOf(attempt),
        used: ({ attempt }) => formatUsage(attempt?.usage),
        error: ({ attempt }) => attempt?.error && glimpse(formatFailure(attempt.error), 80),
      }),
  });
