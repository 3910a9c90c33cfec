import type { Command } from 'commander';
import type { ThreadView } from '#contracts';
import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { reasonOption } from '../options/common.js';
import { formatBytes, formatFailure, fromNow, glimpse } from '../output/format.js';
import { printFields, printTable } from '../output/table.js';
import { dim, stdout } from '../output/terminal.js';

export const define: Define = (command) => {
  const about = (name: string, summary: string): Command =>
    command.command(name).description(summary).argument('<agent>');

  command
    .command('list', { isDefault: true })
    .description("List an agent's threads")
    .argument('<agent>')
    .action(withClient(list));
  about('show', 'Show a thread with its history')
    .argument('<thread>')
    .action(
      withClient(async ({ client, print }, agent: string, thread: string) =>
        print(await client.threads.show(agent, thread), printThread),
      ),
    );
  about('archive', "Archive a thread that is idle, which frees its place under the agent's ceiling")
    .argument('<thread>')
    .addOption(reasonOption())
    .action(
      withClient(async ({ client, print }, agent: string, thread: string) =>
        print(await client.threads.archive(agent, thread), () =>
          stdout.line(`Archived the thread ${thread}.`),
        ),
      ),
    );
};

const list = (context: Context<object>, agent: string): Promise<void> =>
  printList(context, {
    page: (query) => context.client.threads.list(agent, query),
    none: `The agent ${agent} has no threads.`,
    show: (threads) =>
      printTable(threads, {
        thread: ({ name }) => name,
        state: ({ state }) => state,
        turns: ({ turns }) => turns,
        size: ({ bytes }) => formatBytes(bytes),
        used: ({ usedAt }) => fromNow(usedAt),
        run: ({ run }) => run,
        waiting: ({ waiting }) => waiting || undefined,
      }),
  });

function printThread({ name, agent, state, run, waiting, history }: ThreadView): void {
  printFields({ Thread: name, Agent: agent, State: state, Run: run, Waiting: waiting || undefined });
  if (history.length > 0) stdout.line();
  const shown = (turn: ThreadView['history'][number], part: 'input' | 'output') =>
    turn.omitted?.includes(part) ? dim('too large to keep') : glimpse(turn[part], 50);
  printTable(history, {
    run: (turn) => turn.run,
    input: (turn) => shown(turn, 'input'),
    result: (turn) => (turn.error ? formatFailure(turn.error) : shown(turn, 'output')),
  });
}
