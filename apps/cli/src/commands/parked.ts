import type { Command } from 'commander';
import type { ParkedView } from '#sdk';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addPaging, reasonOption } from '../options/common.js';
import { formatBytes, formatFailure, fromNow, glimpse } from '../output/format.js';
import { printFields, printTable } from '../output/table.js';
import { dim, stdout } from '../output/terminal.js';

export const define: Define = (command) => {
  addPaging(command).action(withClient(list));
  const about = (name: string, summary: string): Command =>
    command.command(name).description(summary).argument('<id>', "the message's id");

  about('show', 'Show one, with its body').action(withClient(show));
  about('resend', 'Send one again').addOption(reasonOption()).action(withClient(resend));
  about('drop', 'Drop one for good').addOption(reasonOption()).action(withClient(drop));
  about('reveal', 'Show a sensitive one, and record why')
    .requiredOption('--reason <text>', 'why')
    .action(withClient(show));
};

const list = (context: Context<ListOptions>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.parked.list(query),
    none: 'No messages are parked.',
    show: (messages) =>
      printTable(messages, {
        message: ({ id }) => id,
        kind: ({ kind }) => kind,
        parked: ({ parkedAt }) => fromNow(parkedAt),
        size: ({ bytes }) => formatBytes(bytes),
        why: ({ error }) => glimpse(formatFailure(error)),
      }),
  });

async function show({ client, options, print }: Context<{ reason?: string }>, id: string): Promise<void> {
  const { reason } = options;
  const message = reason === undefined ? client.parked.show(id) : client.parked.reveal(id, reason);
  print(await message, ({ kind, parkedAt, bytes, error, body = '' }: ParkedView) => {
    printFields({
      Message: id,
      Kind: kind,
      Parked: `${parkedAt} (${fromNow(parkedAt)})`,
      Size: formatBytes(bytes),
      Why: formatFailure(error),
    });
    stdout.line();
    stdout.line(dim('BODY'));
    stdout.lines(body);
  });
}

async function resend({ client, print }: Context<object>, id: string): Promise<void> {
  await client.parked.resend(id);
  print({ id, change: 'resent' }, () => stdout.line(`Sent ${id} again.`));
}

async function drop({ client, print }: Context<object>, id: string): Promise<void> {
  await client.parked.drop(id);
  print({ id, change: 'dropped' }, () => stdout.line(`Dropped ${id}.`));
}
