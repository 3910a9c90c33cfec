import type { Revealed } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { printRun } from '../output/run-details.js';
import { dim, stdout } from '../output/terminal.js';

interface Options {
  reason: string;
  after?: string;
}

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .requiredOption('--reason <text>', "why; it is recorded in the run's trace")
    .option('--after <seq>', 'with --json: go on with the events after this one')
    .action(withClient(reveal));

async function reveal({ client, options, print }: Context<Options>, id: string): Promise<void> {
  print(
    await client.personalData.reveal(id, { reason: options.reason, after: options.after }),
    printRevealed,
  );
}

function printRevealed({ run, reviews }: Revealed): void {
  printRun(run);
  const wholes = [
    ['INPUT', run.input] as const,
    ...reviews.map(({ id, expected, actual }) => [`REVIEW ${id}`, { expected, actual }] as const),
  ];
  for (const [title, value] of wholes) {
    stdout.line();
    stdout.line(dim(title));
    stdout.json(value);
  }
}
