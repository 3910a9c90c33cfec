import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { reasonOption } from '../options.js';
import { printFields } from '../output/table.js';
import { stdout } from '../output/terminal.js';

export const define: Define = (command) =>
  command
    .argument('<subject>', "exactly what the workflows' subject gives")
    .addOption(reasonOption())
    .action(withClient(erase));

async function erase(
  { client, options, print }: Context<{ reason?: string }>,
  subject: string,
): Promise<void> {
  print(await client.personalData.erase({ subject, reason: options.reason }), (erased) => {
    if (erased.runs === 0) stdout.line('No encrypted run in this namespace is about that subject.');
    else
      printFields({
        'Runs erased': String(erased.runs),
        'Of those, canceled': String(erased.canceled),
        'Parked messages dropped': String(erased.parkedMessages),
      });
  });
}
