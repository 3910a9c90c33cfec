import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '#contracts';
import { MusterError } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { CliError } from '../errors.js';
import { stdout } from '../output/terminal.js';

export const define: Define = (command) => {
  command
    .command('put')
    .description('Upload a file, and print the reference that stands for it')
    .argument('<file>', 'its path, or - for standard input')
    .action(withClient(put));
  command
    .command('get')
    .description('Download a file')
    .argument('<id>', "its reference's $blob")
    .option('--out <file>', 'where to save it, in place of standard output')
    .action(withClient(get));
};

async function put({ client, print }: Context<object>, file: string): Promise<void> {
  async function* bytes(): AsyncIterable<Uint8Array> {
    yield* (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Uint8Array>;
  }
  const blob = await client.blobs.write(bytes()).catch(explain(`Can't read ${file}`));
  print(blob, () => stdout.line(JSON.stringify(blob)));
}

async function get(
  { client, options: { out }, print }: Context<{ out?: string }>,
  id: string,
): Promise<void> {
  const bytes = await client.blobs.read({ $blob: id });
  if (out === undefined) return pipeline(bytes, process.stdout).catch(explain('The download was cut short'));
  // A download that fails must not take the place of a file that was there.
  const partial = `${out}.${process.pid}.part`;
  await pipeline(bytes, createWriteStream(partial))
    .then(() => rename(partial, out))
    .finally(() => rm(partial, { force: true }))
    .catch(explain(`Can't download to ${out}`));
  print({ file: out }, () => stdout.line(`Saved ${out}.`));
}

const explain =
  (what: string) =>
  (error: unknown): never => {
    throw error instanceof MusterError
      ? error
      : new CliError('transfer-failed', `${what}: ${messageOf(error)}`);
  };
