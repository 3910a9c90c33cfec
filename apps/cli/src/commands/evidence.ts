import { type Command, InvalidArgumentError } from 'commander';
import { KEY_IN_HEX, verifyEvidence } from '#contracts';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { nameOfSource, readText } from '../input/read-text.js';
import { addPaging } from '../options/common.js';
import { count, fromNow } from '../output/format.js';
import { printFreezes, subjectOf } from '../output/freezes.js';
import { printFields } from '../output/table.js';
import { green, safeJson, stdout, yellow } from '../output/terminal.js';
import { writeNewFile } from '../output/write-file.js';

const SHOWN_CUTS = 5;

const UNPINNED =
  'That does not prove who sealed it: anybody can change a bundle and seal it anew with a key of their own. Pass --key with what `muster evidence key` prints.';

export const define: Define = (command) => {
  addPaging(command).action(withClient(list));
  command
    .command('export')
    .description("Print a freeze's sealed bundle")
    .argument('<freeze>', "the freeze's number, as the list has it")
    .option('--out <file>', 'write it to this new file')
    .action(withClient(exportBundle));
  command.command('key').description('Print the public key that seals evidence').action(withClient(showKey));
  command
    .command('verify')
    .description('Check a bundle, with no server')
    .argument('<file>', 'the bundle, or - for stdin')
    .option('--key <hex>', 'the public key that must have sealed it', publicKey)
    .action(verify);
};

function publicKey(text: string): string {
  const key = text.trim().toLowerCase();
  if (KEY_IN_HEX.test(key)) return key;
  throw new InvalidArgumentError('It must be 64 hexadecimal digits, as `muster evidence key` prints them.');
}

const list = (context: Context<ListOptions>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.evidence.list(query),
    none: 'No freeze has left evidence.',
    show: (items) =>
      printFreezes(items, { ended: ({ endedAt }) => (endedAt ? fromNow(endedAt) : yellow('stands')) }),
  });

async function exportBundle(
  { client, options, print }: Context<{ out?: string }>,
  id: string,
): Promise<void> {
  const bundle = await client.evidence.show(id);
  const { out: file } = options;
  if (file === undefined) {
    stdout.json(bundle);
    return;
  }
  await writeNewFile(file, `${safeJson(bundle, 2)}\n`);
  print({ freeze: bundle.freeze.id, file }, () =>
    stdout.line(`Wrote ${file}, with ${count(bundle.runs.length, 'run')}.`),
  );
}

async function showKey({ client, print }: Context<object>): Promise<void> {
  print(await client.evidence.key(), (key) => stdout.line(key.publicKey));
}

async function verify(this: Command, path: string): Promise<void> {
  const { key, json } = this.optsWithGlobals<{ key?: string; json?: boolean }>();
  const { namespace, freeze, sealedAt, runs, cuts, seal } = verifyEvidence(
    await readText(path),
    key,
    nameOfSource(path),
  );
  const pinned = key !== undefined;
  if (json) {
    stdout.json({
      intact: true,
      pinned,
      publicKey: seal.publicKey,
      namespace,
      freeze,
      sealedAt,
      cuts,
    });
    return;
  }
  printFields({
    Freeze: `${freeze.id}, of ${subjectOf(freeze)}`,
    Namespace: namespace,
    Reason: freeze.reason,
    By: freeze.by,
    Sealed: sealedAt,
    Runs: runs.length,
    Key: seal.publicKey,
  });
  for (const cut of cuts.slice(0, SHOWN_CUTS)) stdout.line(yellow(cut));
  if (cuts.length > SHOWN_CUTS)
    stdout.line(yellow(`The bundle lists ${cuts.length - SHOWN_CUTS} more cuts.`));
  stdout.line();
  stdout.line(
    green('Intact'),
    `: it is unchanged since it was sealed by the key ${pinned ? 'that you gave' : 'that it names'}.`,
  );
  if (!pinned) stdout.line(yellow(UNPINNED));
}
