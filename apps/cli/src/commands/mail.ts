import { type Command, Option } from 'commander';
import { type Act, ACTS, CLIENT_ADDRESS, type Listed, type MailDraft, type MailMessage } from '#contracts';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addPaging, reasonOption } from '../options/common.js';
import { addMessageOptions, addThrough, bodyIn, type MessageOptions } from '../options/messages.js';
import { duration } from '../options/parsers.js';
import { count, formatFailure, fromNow } from '../output/format.js';
import { BACKLOG_COLUMNS, MESSAGE_COLUMNS } from '../output/message-table.js';
import { printTable } from '../output/table.js';
import { dim, stdout } from '../output/terminal.js';

interface SendOptions extends MessageOptions {
  act?: Act;
  conversation?: string;
  requiresReply?: boolean;
  ttl?: string;
}

export const define: Define = (command) => {
  command.action(withClient(listBoxes));
  const sending = (name: string, summary: string): Command =>
    addMessageOptions(command.command(name).description(summary))
      .addOption(new Option('--act <act>', 'what the message does (default: inform)').choices(ACTS))
      .option('--requires-reply', 'have it expire unless it is answered (default: for a request)')
      .option('--ttl <duration>', 'how long a reply may take', duration);

  sending('send', `Send a message from ${CLIENT_ADDRESS}`)
    .argument('<to>', 'an agent that has a mailbox')
    .option('--conversation <name>', 'the conversation that it belongs to (default: a new one)')
    .action(withClient<SendOptions>((context, to: string) => send(context, { to })));
  sending('reply', `Answer a message in the mailbox ${CLIENT_ADDRESS}`)
    .argument('<id>', "the message's id")
    .action(withClient<SendOptions>((context, inReplyTo: string) => send(context, { inReplyTo })));
  addPaging(command.command('list').description("List a mailbox's unread messages, and leave them unread"))
    .argument('[address]', "an agent's name", CLIENT_ADDRESS)
    .option('--all', 'also the latest that have been read')
    .action(withClient(listMessages));
  addThrough(command.command('mark-read').description('Move the cursor of a mailbox'))
    .argument('[address]', "an agent's name", CLIENT_ADDRESS)

    .addOption(reasonOption())
    .action(withClient(markRead));
};

const listBoxes = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.mail.boxes(query),
    none: 'There are no mailboxes.',
    show: (boxes) =>
      printTable(boxes, {
        mailbox: ({ address }) => address,
        ...BACKLOG_COLUMNS,
        unanswered: ({ unanswered }) => unanswered,
      }),
  });

async function send({ client, options, print }: Context<SendOptions>, place: MailDraft): Promise<void> {
  const { act, conversation, requiresReply, ttl, idempotencyKey } = options;
  const draft = { ...place, act, conversation, requiresReply, ttl, body: await bodyIn(options) };
  print(await client.mail.send(draft, { idempotencyKey }), ({ id, to, expiresAt }) =>
    stdout.line(
      `Sent ${id} to ${to}.`,
      expiresAt ? ` Unless it is answered, it expires ${fromNow(expiresAt)}.` : '',
    ),
  );
}

const listMessages = (context: Context<ListOptions & { all?: boolean }>, address: string): Promise<void> =>
  printList<Listed<MailMessage>>(context, {
    page: (query) =>
      context.client.mail.messages(address, { ...query, state: context.options.all ? 'all' : 'unread' }),
    none: `The mailbox ${address} has nothing unread.`,
    show: (messages) =>
      printTable(messages, {
        seq: ({ seq, read }) => (read ? dim(`${seq} read`) : seq),
        message: ({ id }) => id,
        act: ({ act }) => act,
        answers: ({ inReplyTo }) => inReplyTo,
        ...MESSAGE_COLUMNS,
        error: ({ error }) => error && formatFailure(error),
      }),
  });

async function markRead(
  { client, options, print }: Context<{ through: number }>,
  address: string,
): Promise<void> {
  print(await client.mail.markRead(address, options.through), ({ unread }) =>
    stdout.line(`The mailbox ${address} has ${count(unread, 'unread message')}.`),
  );
}
