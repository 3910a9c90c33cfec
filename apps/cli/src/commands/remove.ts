import { didYouMean, quoted } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { usageError } from '../errors.js';
import { REMOVABLE_KINDS, removableKind } from '../input/removable-kinds.js';
import { reasonOption } from '../options/common.js';
import { stdout } from '../output/terminal.js';

export const define: Define = (command) =>
  command
    .argument('<kind>', REMOVABLE_KINDS.join(', '))
    .argument('<name>')
    .addOption(reasonOption())
    .action(withClient(remove));

async function remove({ client, print }: Context<object>, typed: string, name: string): Promise<void> {
  const kind = removableKind(typed);
  if (!kind) {
    const rule = `Only a schedule, a webhook, a boundary, a route or a subscription can be removed, not ${quoted(typed)}.`;
    throw usageError(rule + didYouMean(typed, REMOVABLE_KINDS));
  }
  await client.remove(kind, name);
  print({ kind, name, change: 'removed' }, () => stdout.line(`Removed the ${kind} ${name}.`));
}
