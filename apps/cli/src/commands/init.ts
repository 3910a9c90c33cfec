import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { PACKAGE_FOLDER } from '#service/package';
import type { Define } from '../commands.js';
import { CliError } from '../errors.js';
import { pythonProject } from '../init/python.js';
import { stepLines, type Template } from '../init/template.js';
import { typescriptProject } from '../init/typescript.js';
import { placeCopy } from '../init/vendor.js';
import { bold, dim, green, stdout, yellow } from '../output/terminal.js';
import type { GlobalOptions } from '../program.js';

type Change = 'created' | 'unchanged' | 'kept';

const STYLES = { created: green, unchanged: dim, kept: yellow };
const CAUSES: Record<string, string> = {
  ENOTDIR: 'a file is where a folder must be',
  EEXIST: 'a file is where a folder must be',
  EACCES: 'permission is denied',
};

export const define: Define = (command) =>
  command
    .argument('[dir]', 'the folder, which is made if need be', '.')
    .option('--python', 'write the agent in Python, and not in TypeScript')
    .action((path: string) => init(path, command.optsWithGlobals()));

async function init(path: string, { python, json }: GlobalOptions & { python?: true }): Promise<void> {
  const folder = resolve(path);
  const template = (python ? pythonProject : typescriptProject)({
    name: nameFor(folder),
    packageFolder: PACKAGE_FOLDER,
  });
  const { manifest, copy } = template;
  const items: { file: string; change: Change; advice?: string }[] = [];
  for (const [file, text] of Object.entries(template.files)) {
    const change = await create(join(folder, file), text);
    items.push({
      file,
      change,
      advice: change === 'kept' && file === manifest.file ? manifest.ifKept : undefined,
    });
  }
  if (!(await hasMusterFromElsewhere(folder, template))) {
    const target = join(folder, copy.path);
    const isNew = await placeCopy(copy, target).catch((error: unknown) => {
      throw error instanceof CliError ? error : unwritable(target, error);
    });
    items.push({ file: copy.path, change: isNew ? 'created' : 'kept' });
  }
  if (json) {
    stdout.json({ folder, items });
    return;
  }

  for (const { file, change, advice } of items)
    stdout.line(STYLES[change](change.padEnd(10)), file, advice ? `: ${advice}` : '');
  stdout.line();
  stdout.line(bold(folder === resolve('.') ? 'Next:' : `Next, in ${path}:`));
  for (const line of stepLines(template.steps)) stdout.line('  ', line);
}

/** Never writes over anything, nor through a link. */
async function create(file: string, text: string): Promise<Change> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text, { flag: 'wx' });
    return 'created';
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code !== 'EEXIST' || syscall !== 'open') throw unwritable(file, error);
    return (await readFile(file, 'utf8').catch(() => undefined)) === text ? 'unchanged' : 'kept';
  }
}

function unwritable(file: string, error: unknown): CliError {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return new CliError('unwritable', `Can't write ${file}: ${CAUSES[code] ?? message}.`);
}

/** As it has when the package was installed into the folder first. */
async function hasMusterFromElsewhere(folder: string, { manifest, copy }: Template): Promise<boolean> {
  const text = await readFile(join(folder, manifest.file), 'utf8').catch(() => '');
  return text.includes('muster-bus') && !text.includes(copy.path);
}

function nameFor(folder: string): string {
  const words = basename(folder)
    .toLowerCase()
    .match(/[a-z\d]+/g);
  const name = words?.join('-').slice(0, 63);
  return name === undefined || name === 'muster-bus' ? 'agents' : name;
}
