import type { DoctorFinding } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { green, red, stdout, yellow } from '../output/terminal.js';

const STYLES = { ok: green, warn: yellow, fail: red };

export const define: Define = (command) => command.action(withClient(examine));

async function examine({ client, print }: Context<object>): Promise<void> {
  const page = await client.doctor();
  print(page, ({ items }) => items.forEach(printFinding));
  if (page.items.some(({ status }) => status === 'fail')) process.exitCode = 1;
}

function printFinding({ check, status, found, remedy }: DoctorFinding): void {
  stdout.line(STYLES[status](status.padEnd(6)), check.padEnd(21), found);
  if (remedy) stdout.line(' '.repeat(27), remedy);
}
