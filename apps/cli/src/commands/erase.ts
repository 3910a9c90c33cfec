import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { reasonOption } from '../options/common.js';
import { printFields } from '../output/table.js';
import { stdout } from '../output/terminal.js';

export const define: Define = (command) =>
  command
    .argument('<subject>', "exactly what the workflows' subject gives")
    .option('--run', "take it for a run's id, and erase that run and those it started")
    .addOption(reasonOption())
    .action(withClient(erase));

async function erase(
  { client, options, print }: Context<{ reason?: string; run?: boolean }>,
  subject: string,
): Promise<void> {
  const { personalData } = client;
  const { reason, run } = options;
  const none = run ? 'It is erased already.' : 'No encrypted run in this namespace is about that subject.';
  print(
    await (run ? personalData.eraseRun(subject, { reason }) : personalData.erase({ subject, reason })),
    (erased) => {
      if (erased.runs === 0) stdout.line(none);
      else
        printFields({
          'Runs erased': String(erased.runs),
          'Of those, canceled': String(erased.canceled),
          'Parked messages dropped': String(erased.parkedMessages),
        });
    },
  );
}
