import { InvalidArgumentError } from 'commander';
import { didYouMean, type Role, ROLES, type TokenRequest } from '#contracts';
import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { reasonOption } from '../options/common.js';
import { duration } from '../options/parsers.js';
import { fromNow } from '../output/format.js';
import { RIGHTS_COLUMNS } from '../output/rights.js';
import { printTable } from '../output/table.js';
import { dim, stderr, stdout } from '../output/terminal.js';

const names = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(/[\s,]+/).filter((name) => name !== ''),
];

function roleList(text: string, earlier: Role[] = []): Role[] {
  return names(text, earlier).map((name) => {
    const role = ROLES.find((one) => one === name);
    if (role) return role;
    throw new InvalidArgumentError(`The roles are ${ROLES.join(', ')}.${didYouMean(name, ROLES)}`);
  });
}

export const define: Define = (command) => {
  command.action(withClient(list));
  command.command('list').description('List the tokens that you may revoke').action(withClient(list));
  command
    .command('create')
    .description('Create a token, and print it this once. Lists are separated by commas')
    .argument('<name>', 'it acts as token:NAME')
    .requiredOption('--roles <list>', ROLES.join(', '), roleList)
    .option('--namespaces <list>', 'or "*" for all (default: the current one)', names)
    .option('--workflows <list>', 'it may start only these, and the --agents', names)
    .option('--agents <list>', 'it may start only these, and the --workflows', names)
    .option('--grants <list>', 'the most that its runs may do; "" for none', names)
    .option('--ttl <duration>', 'how long it lasts (default: as long as your own)', duration)
    .option('--rotate', 'take the name and the limits of a token that you will then revoke')
    .addOption(reasonOption())
    .action(withClient(create));
  command
    .command('stream')
    .description("Print a URL by which a web page can follow one run's progress")
    .argument('<run>', "the run's id")
    .option('--ttl <duration>', 'how long it lasts, up to 1h (default: 15m)', duration)
    .action(withClient(stream));
  command
    .command('revoke')
    .description('Revoke a token, and break off its open requests')
    .argument('<token>', 'its name or its id')
    .addOption(reasonOption())
    .action(withClient(revoke));
};

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.tokens.list(query),
    none: 'No tokens have been created.',
    show: (tokens) =>
      printTable(tokens, {
        name: ({ name }) => name,
        id: ({ id }) => id,
        ...RIGHTS_COLUMNS,
        created: ({ createdAt, createdBy }) => `${fromNow(createdAt)} by ${createdBy}`,
      }),
  });

async function create(
  { client, options, print }: Context<Omit<TokenRequest, 'name'>>,
  name: string,
): Promise<void> {
  const { roles, namespaces, workflows, agents, grants, ttl, rotate } = options;
  const request = { name, roles, namespaces, workflows, agents, grants, ttl, rotate };
  print(await client.tokens.create(request), ({ token, id }) => {
    stdout.line(token);
    stderr.line(dim(`Keep it now: it is not shown again. To end it: muster tokens revoke ${id}`));
  });
}

async function revoke({ client, print }: Context<object>, token: string): Promise<void> {
  print(await client.tokens.revoke(token), ({ name, id }) =>
    stdout.line(`Revoked the token ${name} (${id}).`),
  );
}

async function stream({ client, options, print }: Context<{ ttl?: string }>, run: string): Promise<void> {
  print(await client.streamToken(run, { ttl: options.ttl }), ({ url }) => stdout.line(url));
}
