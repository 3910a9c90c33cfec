import { Option } from 'commander';
import { csvLinesOf, DEVIATION_KINDS, DEVIATION_STATES, type DeviationFilter } from '#contracts';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { usageError } from '../errors.js';
import { addPaging, reasonOption } from '../options/common.js';
import { time } from '../options/parsers.js';
import { fromNow, glimpse } from '../output/format.js';
import { printFields, printTable } from '../output/table.js';
import { dim, red, stdout } from '../output/terminal.js';

const NONE = 'No deviations.';

export const define: Define = (command) => {
  addPaging(command)
    .addOption(new Option('--state <state>', 'only those in this state').choices(DEVIATION_STATES))
    .addOption(new Option('--kind <kind>', 'only those of this kind').choices(DEVIATION_KINDS))
    .option('--agent <name>', "only this agent's")
    .option('--run <id>', "only this run's, with its child runs'")
    .option('--owner <name>', "only this owner's")
    .option('--source <name>', 'only those that name this source')
    .option('--text <words>', 'only those that hold these words')
    .option('--since <time>', 'only those found since: 7d, 2030-01-31 or an RFC 3339 time', time)
    .option('--group', 'show repeats as one row')
    .action(withClient(list));
  command
    .command('export')
    .description('Print all that match the filters')
    .addOption(new Option('--format <format>', 'what to write').choices(['json', 'csv']).default('json'))
    .action(withClient(exportAll));
  const about = (name: string, summary: string) =>
    command.command(name).description(summary).argument('<id>', "the deviation's id");

  about('show', 'Show one in full').action(withClient(show));
  about('resolve', 'Close one')
    .requiredOption('--correction <text>', 'what was done about it')
    .action(withClient(resolve));
  about('assign', 'Give one an owner')
    .argument('<owner>')
    .addOption(reasonOption())
    .action(withClient(assign));
};

interface Options extends ListOptions, DeviationFilter {
  group?: boolean;
  format?: 'json' | 'csv';
}

function filterIn({ state, kind, agent, run, owner, source, text, since }: Options): DeviationFilter {
  return { state, kind, agent, run, owner, source, text, since };
}

const list = (context: Context<Options>): Promise<void> =>
  (context.options.group ? listGroups : listEach)(context, filterIn(context.options));

async function exportAll({ client, options }: Context<Options>): Promise<void> {
  if (options.group) throw usageError('An export has every deviation, so it takes no --group.');
  if (options.json && options.format === 'csv') throw usageError('Give either --format csv or --json.');
  const deviations = await client.deviations.export(filterIn(options));
  if (options.format === 'csv') for (const line of csvLinesOf(deviations)) stdout.line(line);
  else stdout.json(deviations);
}

const listEach = (context: Context<ListOptions>, filter: DeviationFilter): Promise<void> =>
  printList(context, {
    page: (query) => context.client.deviations.list({ ...filter, ...query }),
    none: NONE,
    show: (deviations) =>
      printTable(deviations, {
        deviation: ({ id }) => id,
        state: ({ state }) => (state === 'open' ? red : dim)(state),
        found: ({ detectedAt }) => fromNow(detectedAt),
        kind: ({ kind }) => kind,
        agent: ({ agent }) => agent,
        owner: ({ owner }) => owner,
        cause: ({ cause }) => glimpse(cause, 80),
      }),
  });

const listGroups = (context: Context<ListOptions>, filter: DeviationFilter): Promise<void> =>
  printList(context, {
    page: (query) => context.client.deviations.groups({ ...filter, ...query }),
    none: NONE,
    show: (groups) =>
      printTable(groups, {
        count: ({ count }) => count,
        open: ({ open }) => open,
        first: ({ firstAt }) => fromNow(firstAt),
        last: ({ lastAt }) => fromNow(lastAt),
        kind: ({ kind }) => kind,
        agent: ({ agent }) => agent,
        cause: ({ cause }) => glimpse(cause, 80),
      }),
  });

async function show({ client, print }: Context<object>, id: string): Promise<void> {
  print(await client.deviations.show(id), (deviation) =>
    printFields({
      Deviation: id,
      State: deviation.state,
      Kind: deviation.kind,
      Agent: deviation.agent,
      'World model': deviation.worldModel && JSON.stringify(deviation.worldModel),
      Cause: deviation.cause,
      Run: deviation.run,
      Step: deviation.step,
      Reason: deviation.reason,
      Began: deviation.beganAt,
      Found: deviation.detectedAt,
      Owner: deviation.owner,
      Correction: deviation.correction,
      Corrected: deviation.correctedAt,
    }),
  );
}

async function resolve(
  { client, options, print }: Context<{ correction: string }>,
  id: string,
): Promise<void> {
  print(await client.deviations.resolve(id, options.correction), () => stdout.line(`Resolved ${id}.`));
}

async function assign({ client, print }: Context<object>, id: string, owner: string): Promise<void> {
  print(await client.deviations.assign(id, owner), () => stdout.line(`${owner} now owns ${id}.`));
}
