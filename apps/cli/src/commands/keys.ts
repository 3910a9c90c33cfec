import { randomBytes } from 'node:crypto';
import type { Command } from 'commander';
import type { KeysView } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { reasonOption } from '../options/common.js';
import { printTable } from '../output/table.js';
import { red, stdout } from '../output/terminal.js';
import type { GlobalOptions } from '../program.js';

export const define: Define = (command) => {
  command.action(withClient(status));
  command.command('generate').description('Print a new key for MUSTER_ENCRYPTION_KEYS').action(generate);
  command.command('status').description('Show how many data keys each one wraps').action(withClient(status));
  command
    .command('rotate')
    .description('Wrap every data key with the first one')
    .addOption(reasonOption())
    .action(withClient(rotate));
};

function generate(this: Command): void {
  const key = randomBytes(32).toString('base64');
  if (this.optsWithGlobals<GlobalOptions>().json) stdout.json({ key });
  else stdout.line(key);
}

async function status({ client, print }: Context<object>): Promise<void> {
  print(await client.personalData.keys(), printKeys);
}

const leftIn = ({ items }: KeysView): number =>
  items.slice(1).reduce((sum, { dataKeys }) => sum + dataKeys, 0);

/** It stops once a call makes no headway, as when another coordinator still writes with an old key. */
async function rotate({ client, print }: Context<object>): Promise<void> {
  let keys = await client.personalData.rotateKeys();
  for (let before = Infinity; leftIn(keys) > 0 && leftIn(keys) < before;) {
    before = leftIn(keys);
    keys = await client.personalData.rotateKeys();
  }
  print(keys, printKeys);
  if (leftIn(keys) + keys.unreadable > 0) process.exitCode = 1;
}

function printKeys({ items, unreadable }: KeysView): void {
  if (items.length === 0) stdout.line('No master key is set, so nothing is encrypted.');
  else
    printTable(items, {
      'master key': ({ id }) => id,
      'data keys': ({ dataKeys }) => dataKeys,
      use: (key) =>
        key === items[0] ? 'wraps new keys' : key.dataKeys > 0 ? 'still needed' : 'can be dropped',
    });
  if (unreadable > 0) stdout.line(red(`${unreadable} data keys need a master key that is not set.`));
}
