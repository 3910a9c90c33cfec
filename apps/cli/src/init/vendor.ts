import { execFile } from 'node:child_process';
import { lstat, mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { CliError } from '../errors.js';

/**
 * A project's own copy of Muster, which no registry has. A path to the installed one would serve on no other
 * machine, and npm and pip both write to a folder that they install from, which its user may not be allowed to.
 */
export interface Copy {
  /** Within the project. */
  path: string;
  /** Makes it somewhere in an empty folder, and answers where. */
  make: (scratch: string) => Promise<string>;
}

/** Whole or not at all. False if something is there already. */
export async function placeCopy({ make }: Copy, target: string): Promise<boolean> {
  if (await lstat(target).catch(() => undefined)) return false;
  await mkdir(dirname(target), { recursive: true });
  const scratch = await mkdtemp(join(dirname(target), '.new-'));
  try {
    await rename(await make(scratch), target);
    return true;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export function npmPackage(packageFolder: string, version: string): Copy {
  const file = `muster-bus-${version}.tgz`;
  return {
    path: `vendor/${file}`,
    async make(scratch) {
      const quietly = ['--ignore-scripts', '--offline', '--no-update-notifier', '--loglevel=error'];
      const args = ['pack', ...quietly, '--cache', join(scratch, 'cache'), '--pack-destination', scratch];
      await promisify(execFile)('npm', args, { cwd: packageFolder }).catch((error: unknown) => {
        const { code, message } = error as NodeJS.ErrnoException;
        const cause = code === 'ENOENT' ? 'npm is not on PATH.' : message;
        throw new CliError('unwritable', `Can't pack Muster as vendor/${file}: ${cause}`);
      });
      return join(scratch, file);
    },
  };
}

/** With the definitions' schema, for editors. */
export function pythonPackage(packageFolder: string): Copy {
  const sdk = join(packageFolder, 'sdks', 'python');
  return {
    path: 'vendor/muster-bus',
    async make(scratch) {
      const copy = join(scratch, 'muster-bus');
      const take = async (folder: string, file: string): Promise<void> => {
        await mkdir(dirname(join(copy, file)), { recursive: true });
        // Not copyFile, which would make the copy of a read-only file read-only too.
        await writeFile(join(copy, file), await readFile(join(folder, file)));
      };
      for (const file of ['pyproject.toml', 'README.md', 'LICENSE']) await take(sdk, file);
      for (const name of await readdir(join(sdk, 'src', 'muster_bus')))
        if (/\.(py|typed)$/.test(name)) await take(sdk, join('src', 'muster_bus', name));
      await take(packageFolder, join('schemas', 'definitions.json'));
      return copy;
    },
  };
}
