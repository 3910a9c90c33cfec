import { Option } from 'commander';
import { RUN_STATES } from '#contracts';
import type { Labels, RunQuery } from '#sdk';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { usageError } from '../errors.js';
import { addPaging } from '../options/common.js';
import { time } from '../options/parsers.js';
import { labelOption } from '../options/runs.js';
import { printRuns } from '../output/run-table.js';
import { dim, stdout } from '../output/terminal.js';

interface Options extends Omit<RunQuery, 'labels' | 'text'>, ListOptions {
  label?: Labels;
  passages?: boolean;
  vector?: boolean;
}

const ONLY_FOR_RUNS = ['state', 'error', 'since', 'until', 'after'];

export const define: Define = (command) =>
  addPaging(
    command
      .argument('[words...]', "words that all stand in the run's masked trace")
      .option('--workflow <name>', 'only runs of this workflow')
      .option('--agent <name>', 'only runs in which this agent had a task')
      .addOption(new Option('--state <state>', 'only runs in this state').choices(RUN_STATES))
      .option('--error <code>', 'only runs that closed with this error')
      .addOption(labelOption('only runs with this label'))
      .option('--since <time>', 'only runs created since: 7d, 2030-01-31 or an RFC 3339 time', time)
      .option('--until <time>', 'only runs created before', time)
      .addOption(
        new Option('--passages', 'show the places in closed runs that have the words').conflicts(
          ONLY_FOR_RUNS,
        ),
      )
      .addOption(
        new Option('--vector', 'show the places that are nearest in meaning').conflicts(ONLY_FOR_RUNS),
      ),
  ).action(withClient(search));

async function search(context: Context<Options>, words: string[]): Promise<void> {
  const { client, options, print } = context;
  const { workflow, agent, state, error, label: labels, since, until, limit } = options;
  const text = words.length > 0 ? words.join(' ') : undefined;
  if (!options.passages && !options.vector) {
    const query = { workflow, agent, state, error, labels, since, until, text };
    const page = (paging: ListOptions) => client.search.runs({ ...query, ...paging });
    return printList(context, { page, none: 'No run matches.', show: printRuns });
  }
  if (text === undefined) throw usageError('Give the words to search for.');
  const by = options.vector ? 'vector' : 'text';
  print(await client.search.passages({ text, by, workflow, agent, labels, limit }), ({ items }) => {
    if (items.length === 0) stdout.line('No passage matches.');
    for (const passage of items) {
      const { run, seq, type, node, similarity } = passage;
      stdout.line(run, dim(`  #${seq} ${type} ${node} ${similarity?.toFixed(2) ?? ''}`.trimEnd()));
      for (const line of passage.text.split('\n')) stdout.line('  ', line);
    }
  });
}
