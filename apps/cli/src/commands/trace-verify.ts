import type { Context } from '../action.js';
import { dim, green, red, stdout } from '../output/terminal.js';

const HOMES = { redis: 'In Redis', archive: 'In the archive' };

export async function verify(
  { client, options, print }: Context<{ head?: string }>,
  id: string,
): Promise<void> {
  const verdict = await client.verify(id, { head: options.head });
  print(verdict, ({ copies }) => {
    for (const { home, head, events, fault } of copies) {
      if (fault) stdout.line(`${HOMES[home]}: `, red('broken'), `. ${fault}`);
      else stdout.line(`${HOMES[home]}: `, green('intact'), `, ${events} events. `, dim(`Head ${head}`));
    }
  });
  if (!verdict.intact) process.exitCode = 1;
}
