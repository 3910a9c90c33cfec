import type { Command } from 'commander';
import type { Failure, Page, TopicMessage } from '#contracts';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addPaging, reasonOption } from '../options/common.js';
import { addMessageOptions, addThrough, bodyIn, type MessageOptions } from '../options/messages.js';
import { count, formatFailure, listed } from '../output/format.js';
import { BACKLOG_COLUMNS, MESSAGE_COLUMNS } from '../output/message-table.js';
import { printTable } from '../output/table.js';
import { stdout } from '../output/terminal.js';

type Message = TopicMessage & { seq: number; error?: Failure };

export const define: Define = (command) => {
  command.action(withClient(listSubscriptions));
  addMessageOptions(command.command('publish').description('Publish a message'))
    .argument('<topic>', 'words with dots between, such as orders.eu.paid')
    .action(withClient(publish));
  const listing = (name: string, summary: string): Command =>
    addPaging(command.command(name).description(summary));

  listing('list', 'List the messages that are unread, and the latest of the rest')
    .argument('[pattern]', '* stands for one word, and # for any number', '#')
    .action(
      showing('Nothing has been published there lately.', ({ topics }, topic, query) =>
        topics.messages({ topic, ...query }),
      ),
    );
  listing('unread', 'List what a subscription has yet to read')
    .argument('<subscription>')
    .action(showing('It has nothing unread.', ({ topics }, name, query) => topics.unread(name, query)));
  listing('rejected', "List the latest messages that a subscription's workflow refused")
    .argument('<subscription>')
    .action(
      showing('Its workflow has refused nothing lately.', ({ topics }, name, query) =>
        topics.rejected(name, query),
      ),
    );
  addThrough(command.command('mark-read').description('Have a subscription pass over messages'))
    .argument('<subscription>')
    .addOption(reasonOption())
    .action(withClient(markRead));
};

const listSubscriptions = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.topics.subscriptions(query),
    none: 'No subscriptions have been applied.',
    show: (subscriptions) =>
      printTable(subscriptions, {
        subscription: ({ name }) => name,
        topic: ({ topic }) => topic,
        agent: ({ agent }) => agent,
        workflow: ({ workflow }) => workflow,
        ...BACKLOG_COLUMNS,
        rejected: ({ rejected }) => rejected || undefined,
      }),
  });

async function publish({ client, options, print }: Context<MessageOptions>, topic: string): Promise<void> {
  const { idempotencyKey } = options;
  print(
    await client.topics.publish({ topic, body: await bodyIn(options) }, { idempotencyKey }),
    ({ id, subscriptions }) =>
      stdout.line(`Published ${id}. It reached ${listed(subscriptions) ?? 'no subscription'}.`),
  );
}

async function markRead(
  { client, options, print }: Context<{ through: number }>,
  name: string,
): Promise<void> {
  print(await client.topics.markRead(name, options.through), ({ unread }) =>
    stdout.line(`The subscription ${name} has ${count(unread, 'unread message')}.`),
  );
}

const showing = (
  none: string,
  page: (client: Context<object>['client'], argument: string, query: ListOptions) => Promise<Page<Message>>,
) =>
  withClient<ListOptions>((context, argument: string) =>
    printList(context, {
      page: (query) => page(context.client, argument, query),
      none,
      show: (messages) =>
        printTable(messages, {
          seq: ({ seq }) => seq,
          message: ({ id }) => id,
          topic: ({ topic }) => topic,
          ...MESSAGE_COLUMNS,
          error: ({ error }) => error && formatFailure(error),
        }),
    }),
  );
