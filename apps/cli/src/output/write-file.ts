import { writeFile } from 'node:fs/promises';
import { messageOf } from '#contracts';
import { CliError } from '../errors.js';

/** For its owner alone to read. A file that is there already is never overwritten. */
export async function writeNewFile(file: string, text: string): Promise<void> {
  await writeFile(file, text, { flag: 'wx', mode: 0o600 }).catch((error: unknown) => {
    const isThere = (error as NodeJS.ErrnoException).code === 'EEXIST';
    throw new CliError(
      'unwritable',
      `Can't write ${file}: ${isThere ? 'it exists already' : messageOf(error)}.`,
    );
  });
}
