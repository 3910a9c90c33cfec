import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { reasonOption } from '../options/common.js';
import { fromNow } from '../output/format.js';
import { printTable } from '../output/table.js';
import { stdout } from '../output/terminal.js';

export const define: Define = (command) => {
  command.action(withClient(list));
  command
    .command('publish')
    .description("Say which of a source's versions is current")
    .argument('<name>', 'as agents name it in their world models')
    .argument('<version>')
    .addOption(reasonOption())
    .action(withClient(publish));
};

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.worlds.sources(query),
    none: 'No source has been published.',
    show: (sources) =>
      printTable(sources, {
        source: ({ name }) => name,
        version: ({ version }) => version,
        published: ({ publishedAt }) => fromNow(publishedAt),
      }),
  });

async function publish({ client, print }: Context<object>, name: string, version: string): Promise<void> {
  print(await client.worlds.publish(name, version), () =>
    stdout.line(`The current version of ${name} is ${version}.`),
  );
}
