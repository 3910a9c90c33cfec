import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { wholeNumber } from '../options/parsers.js';
import { printExplanation } from '../output/explanation.js';

interface Options {
  limit: number;
}

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .argument('[step]', "a step's path, such as triage or notify/3 (default: the run's own result)")
    .option('--limit <n>', 'print at most this many steps; --json has them all', wholeNumber(1, 1000), 30)
    .action(withClient(explain));

async function explain(
  { client, options, print }: Context<Options>,
  run: string,
  step?: string,
): Promise<void> {
  print(await client.readings.explain(run, step), (explanation) =>
    printExplanation(explanation, options.limit),
  );
}
