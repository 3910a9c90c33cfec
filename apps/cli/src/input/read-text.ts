import { createReadStream } from 'node:fs';
import { CliError } from '../errors.js';
import { formatBytes } from '../output/format.js';

export const STDIN = '-';

/** The coordinator has its own limits, which are settings. This one only keeps a wrong path out of memory. */
export const MAX_FILE_BYTES = 64 * 1024 * 1024;

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

export const nameOfSource = (path: string): string => (path === STDIN ? 'stdin' : path);

export async function readBytes(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === STDIN
      ? process.stdin
      : createReadStream(path)) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > MAX_FILE_BYTES)
        throw new Error(`it is over ${formatBytes(MAX_FILE_BYTES)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new CliError('unreadable', `Can't read ${nameOfSource(path)}: ${CAUSES[code] ?? message}.`);
  }
  return Buffer.concat(chunks);
}

/** A file or stdin, in any encoding that people save in. */
export async function readText(path: string): Promise<string> {
  const [bytes, { decodeText }] = await Promise.all([readBytes(path), import('#definitions/plain')]);
  return decodeText(bytes, nameOfSource(path));
}
