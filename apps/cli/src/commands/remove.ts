import { didYouMean, quoted } from '#contracts';
import type { RemovableKind } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { usageError } from '../errors.js';
import { reasonOption } from '../options.js';
import { stdout } from '../output/terminal.js';

const KINDS: RemovableKind[] = ['schedule', 'webhook', 'boundary', 'subscription', 'route'];

export const define: Define = (command) =>
  command
    .argument('<kind>', KINDS.join(', '))
    .argument('<name>')
    .addOption(reasonOption())
    .action(withClient(remove));

async function remove({ client, print }: Context<object>, typed: string, name: string): Promise<void> {
  const kind = KINDS.find((one) => one === typed.toLowerCase());
  if (!kind) {
    const rule = `Only a schedule, a webhook, a boundary, a route or a subscription can be removed, not ${quoted(typed)}.`;
    throw usageError(rule + didYouMean(typed, KINDS));
  }
  await client.remove(kind, name);
  print({ kind, name, change: 'removed' }, () => stdout.line(`Removed the ${kind} ${name}.`));
}
