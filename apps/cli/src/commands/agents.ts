import { instanceCount } from '#contracts';
import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { reasonOption } from '../options/common.js';
import { count, glimpse, listed } from '../output/format.js';
import { printTable } from '../output/table.js';
import { green, red, stdout, yellow } from '../output/terminal.js';

const BREAKER_STYLES = { closed: green, 'half-open': yellow, open: red };

export const define: Define = (command) => {
  command.action(withClient(list));
  command
    .command('reset-breaker')
    .description("Close an agent's breaker now")
    .argument('<name>', "the agent's name")
    .addOption(reasonOption())
    .action(withClient(resetBreaker));
  command
    .command('drain')
    .description('Retire a build: its instances finish what they have, and start nothing more')
    .argument('<name>', "the agent's name")
    .argument('<build>')
    .option('--undo', 'let the build work again')
    .addOption(reasonOption())
    .action(withClient(drain));
  command
    .command('credentials')
    .description("Make or rotate an agent's broker user, and print its URL once")
    .argument('<name>', "the agent's name")
    .option('--revoke', 'remove the user, and close its connections')
    .action(withClient(credentials));
};

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.agents(query),
    none: 'No agents have been applied.',
    show: (agents) =>
      printTable(agents, {
        agent: ({ name }) => name,
        instances: (agent) => instanceCount(agent) || yellow('0'),
        'in flight': ({ inFlight, ceiling }) => `${inFlight}/${ceiling}`,
        waiting: ({ waiting }) => waiting,
        'held by': ({ frozen, blockedBy }) => (frozen ? red('freeze') : blockedBy && yellow(blockedBy)),
        breaker: ({ breaker }) => BREAKER_STYLES[breaker](breaker),
        boundary: ({ boundary }) => boundary,
        description: ({ description }) => description && glimpse(description, 70),
      }),
  });

async function resetBreaker({ client, print }: Context<object>, name: string): Promise<void> {
  print(await client.resetBreaker(name), ({ breaker }) =>
    stdout.line(`The breaker of ${name} is ${breaker}.`),
  );
}

async function credentials(context: Context<{ revoke?: boolean }>, name: string): Promise<void> {
  const { issueCredentials, revokeCredentials } = await import('../broker/credentials.js');
  await (context.options.revoke ? revokeCredentials : issueCredentials)(context, name);
}

async function drain(
  { client, options, print }: Context<{ undo?: boolean }>,
  name: string,
  build: string,
): Promise<void> {
  print(await client.worlds.drain(name, build, { undo: options.undo }), ({ instances }) => {
    const left = count(instances.filter((instance) => instance.build !== build).length, 'instance');
    stdout.line(
      options.undo
        ? `The build ${build} may work again.`
        : `The build ${build} is retired, which leaves ${left}.`,
    );
    const builds = new Set(instances.flatMap((instance) => instance.build ?? []));
    if (!options.undo && !builds.has(build))
      stdout.line(yellow(`No instance has that build now. Their builds: ${listed([...builds]) ?? 'none'}.`));
  });
}
