import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { readOptional, VALUE_FORMS } from '../input/read-value.js';
import { announceReview } from '../output/review-choices.js';
import { stdout } from '../output/terminal.js';

interface Options {
  reason: string;
  step?: string;
  instructions?: string;
}

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .requiredOption('--reason <text>', 'why; the agent and the trace get it')
    .option('--step <path>', 'only the tasks at or within this step, as the trace names it')
    .option('--instructions <value>', `start again at once with these: ${VALUE_FORMS}`)
    .action(withClient(interrupt));

async function interrupt({ client, options, print }: Context<Options>, id: string): Promise<void> {
  const { reason, step, instructions: given } = options;
  const instructions = await readOptional(given, '--instructions');
  const run = await client.interrupt(id, { reason, step, instructions });
  print(run, () => {
    const next = given === undefined ? 'waits for instructions' : 'starts again with your instructions';
    stdout.line(`Interrupted. The work ${next}.`);
  });
  if (options.json || given !== undefined) return;
  const { items } = await client.reviews({ run: id });
  for (const review of items) if (review.reason === 'interrupted') announceReview(review);
}
