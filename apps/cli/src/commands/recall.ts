import { didYouMean } from '#contracts';
import { everyItem, type MusterClient, type RecalledRun } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { usageError } from '../errors.js';
import { count, fromNow, listed } from '../output/format.js';
import { printTable } from '../output/table.js';
import { stdout, yellow } from '../output/terminal.js';

interface Options {
  rewind?: boolean;
  reason?: string;
  consent?: boolean;
}

export const define: Define = (command) =>
  command
    .argument('<source>', 'as agents name it in their world models')
    .argument('<version>', 'the bad version')
    .option('--rewind', 'rewind each run to the tasks that relied on it')
    .option('--reason <text>', 'why; required with --rewind')
    .option('--consent', 'let critical steps be done a second time')
    .action(withClient(recall));

async function recall(
  { client, options, print }: Context<Options>,
  source: string,
  version: string,
): Promise<void> {
  const { rewind, reason, consent } = options;
  if (rewind && reason === undefined) throw usageError('Say why with --reason.');
  const items: RecalledRun[] = [];
  for await (const run of everyItem((after) =>
    client.rewinds.recall({ source, version, rewind, reason, consent, after }),
  ))
    items.push(run);
  const refused = items.filter(({ refusal }) => refusal).length;
  if (refused > 0) process.exitCode = 1;
  const doubt = items.length === 0 ? await doubtAbout(source, client) : undefined;
  print({ items, next: null }, () => {
    if (items.length > 0) {
      printTable(items, {
        run: ({ id }) => id,
        of: ({ workflow, agent }) => workflow ?? agent,
        created: ({ createdAt }) => fromNow(createdAt),
        steps: ({ steps }) => listed(steps),
        rewound: ({ rewoundAs, refusal }) => rewoundAs ?? (refusal && yellow(refusal.message)),
      });
    }
    stdout.line(
      `${count(items.length, 'run')} relied on it.`,
      rewind ? ` ${items.length - refused} rewound.` : '',
    );
    if (doubt) stdout.line(yellow(doubt));
  });
}

/** A misspelt source must not pass for an all-clear. It is no error, since a source need not be published. */
async function doubtAbout(source: string, client: MusterClient): Promise<string | undefined> {
  const names: string[] = [];
  for await (const { name } of everyItem((after) => client.worlds.sources({ after }))) names.push(name);
  return names.includes(source)
    ? undefined
    : `No source "${source}" is published.${didYouMean(source, names)}`;
}
