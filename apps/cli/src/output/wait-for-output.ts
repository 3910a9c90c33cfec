import type { RunView } from '#sdk';
import type { Context } from '../action.js';
import { CliError } from '../errors.js';
import { formatFailure, formatUsage, timeTaken } from './format.js';
import { clean, green, stderr, stdout } from './terminal.js';
import { watchRun } from './watch-run.js';

export const WAIT_HELP = 'show progress, print the output, and exit 0 only if the run completes';

export async function waitForOutput(
  { client, print }: Pick<Context<object>, 'client' | 'print'>,
  started: RunView,
): Promise<void> {
  const closed = await watchRun(client, started);
  // Set before printing, since a closed pipe ends the process there.
  if (closed.state !== 'completed') process.exitCode = 1;
  print(closed, printOutput);
  if (closed.error) {
    const message = `The run ${closed.id} ${closed.state === 'failed' ? 'failed' : `was ${closed.state}`}`;
    throw new CliError(`run-${closed.state}`, `${message}: ${clean(formatFailure(closed.error))}`);
  }
}

function printOutput(closed: RunView): void {
  if (closed.state !== 'completed') return;
  const usage = formatUsage(closed.usage);
  stderr.line(green('Completed'), ` in ${timeTaken(closed) ?? ''}`, usage ? `, for ${usage}.` : '.');
  stdout.json(closed.output ?? null);
}
