import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addMessageOptions, bodyIn, type MessageOptions } from '../options/messages.js';
import { stateSpan } from '../output/format.js';
import { stdout } from '../output/terminal.js';

export const define: Define = (command) =>
  addMessageOptions(command)
    .argument('<run>', "the run's id")
    .argument('<name>', "the signal's name")
    .action(withClient(signal));

async function signal(
  { client, options, print }: Context<MessageOptions>,
  id: string,
  name: string,
): Promise<void> {
  const body = await bodyIn(options);
  const run = await client.signal(id, name, body, { idempotencyKey: options.idempotencyKey });
  print(run, () => stdout.line(`Sent ${name}. The run ${id} is `, stateSpan(run.state), '.'));
}
