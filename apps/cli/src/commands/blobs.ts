import { createReadStream, createWriteStream } from 'node:fs';
import { realpath, rename, rm, stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { BLOB_ID, isObject, messageOf, quoted } from '#contracts';
import { MusterError } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { CliError, usageError } from '../errors.js';
import { readValue } from '../input/read-value.js';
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
    .argument('<blob>', 'its id, or its reference as JSON, @FILE or - for stdin')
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
  blob: string,
): Promise<void> {
  const bytes = await client.blobs.read({ $blob: await idOf(blob) });
  if (out === undefined) return pipeline(bytes, process.stdout).catch(explain('The download was cut short'));
  await save(bytes, out).catch(explain(`Can't download to ${out}`));
  print({ file: out }, () => stdout.line(`Saved ${out}.`));
}

async function idOf(blob: string): Promise<string> {
  const reference = /^(?:[{@]|-$)/.test(blob) ? await readValue(blob, 'reference') : { $blob: blob };
  const id = isObject(reference) ? reference.$blob : undefined;
  if (typeof id === 'string' && BLOB_ID.test(id)) return id;
  throw usageError(
    `${quoted(blob)} is neither a blob's id, of 48 hex digits, nor a reference with one as its $blob.`,
  );
}

/** A download that fails must not take the place of a file that was there. Nor may any replace a link, a pipe or a device. */
async function save(bytes: Readable, out: string): Promise<void> {
  const found = await stat(out).catch(() => undefined);
  if (found && !found.isFile()) return pipeline(bytes, createWriteStream(out));
  const file = found ? await realpath(out) : out;
  const partial = `${file}.${process.pid}.part`;
  await pipeline(bytes, createWriteStream(partial, { mode: found?.mode }))
    .then(() => rename(partial, file))
    .finally(() => rm(partial, { force: true }));
}

const explain =
  (what: string) =>
  (error: unknown): never => {
    throw error instanceof MusterError
      ? error
      : new CliError('transfer-failed', `${what}: ${messageOf(error)}`);
  };
