import type { RunTiming, StepTiming } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { wholeNumber } from '../options/parsers.js';
import { count, glimpse, listed, roughly, stateSpan } from '../output/format.js';
import { printTable } from '../output/table.js';
import { bold, stdout } from '../output/terminal.js';
import { formatSplit, SPLIT_COLUMNS } from '../output/time-split.js';

interface Options {
  limit: number;
}

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .option(
      '--limit <n>',
      'print at most this many rows of each table; --json has them all',
      wholeNumber(1, 100_000),
      50,
    )
    .action(withClient(timing));

async function timing({ client, options, print }: Context<Options>, run: string): Promise<void> {
  print(await client.readings.timing(run), (read) => printTiming(read, options.limit));
}

function printTiming({ createdAt, durationMs, steps, criticalPath, split }: RunTiming, limit: number): void {
  const sinceStart = (time: string): string => `+${roughly(Date.parse(time) - Date.parse(createdAt))}`;
  const needsOf = ({ prerequisites }: StepTiming): string | undefined =>
    listed(
      prerequisites.map(({ path, satisfiedAt }) =>
        satisfiedAt ? `${path} ${sinceStart(satisfiedAt)}` : path,
      ),
    );
  const timed = steps.filter(({ phases, kind }) => phases.length > 0 || kind === 'task');
  printTable(timed.slice(0, limit), {
    step: ({ path, agent }) => path || agent,
    state: ({ state }) => stateSpan(state),
    opened: ({ openedAt }) => sinceStart(openedAt),
    ...SPLIT_COLUMNS,
    after: (step) => (step.prerequisites.length > 0 ? glimpse(needsOf(step)) : undefined),
  });
  printRest(timed.length - limit);
  stdout.line();
  stdout.line(bold(`Critical path, ${roughly(durationMs)}`), durationMs > 0 ? `: ${formatSplit(split)}` : '');
  printTable(criticalPath.slice(0, limit), {
    from: ({ fromMs }) => `+${roughly(fromMs)}`,
    took: ({ fromMs, toMs }) => roughly(toMs - fromMs),
    phase: ({ kind }) => kind,
    step: ({ path }) => path || undefined,
    agent: ({ agent }) => agent,
  });
  printRest(criticalPath.length - limit);
}

function printRest(rows: number): void {
  if (rows > 0) stdout.line(`There are ${count(rows, 'more row')}. Raise --limit.`);
}
