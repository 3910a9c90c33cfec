import type { Command } from 'commander';
import { type Playbook, Refusal } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { readDefinitionFiles } from '../input/definition-files.js';
import { nameOfSource, readText } from '../input/read-text.js';
import { reasonOption } from '../options/common.js';
import { printApplied } from '../output/applied.js';
import { aside, listed } from '../output/format.js';
import { printFields, printTable } from '../output/table.js';
import { green, safeJson, stdout, yellow } from '../output/terminal.js';
import { writeNewFile } from '../output/write-file.js';

const PINNED = ['--hash <hash>', 'the hash that it must have, as its export printed it'] as const;

const UNPINNED = 'Anybody can change a playbook and hash it anew. Pass --hash with what its export printed.';

export const define: Define = (command) => {
  command
    .command('export')
    .description('Freeze a workflow with its child workflows and contracts')
    .argument('<workflow>')
    .option('--out <file>', 'write it to this new file')
    .addOption(reasonOption())
    .action(withClient(exportPlaybook));
  command
    .command('verify')
    .description('Check a playbook, and list the agents that it needs, with no server')
    .argument('<file>', 'the playbook, or - for stdin')
    .option(...PINNED)
    .action(verify);
  command
    .command('import')
    .description('Check a playbook, and apply it')
    .argument('<file>', 'the playbook, or - for stdin')
    .argument('[path...]', "definitions to apply with it, such as this fleet's own agents")
    .option(...PINNED)
    .addOption(reasonOption())
    .action(withClient(importPlaybook));
};

async function readPlaybook(path: string, hash: string | undefined): Promise<Playbook> {
  const [{ verifyPlaybook }, { parseValue }] = await Promise.all([import('#engine'), import('#definitions')]);
  const playbook = verifyPlaybook(parseValue(await readText(path), nameOfSource(path)), hash?.trim());
  if (playbook instanceof Refusal) throw playbook;
  return playbook;
}

async function exportPlaybook(
  { client, options, print }: Context<{ out?: string }>,
  name: string,
): Promise<void> {
  const playbook = await client.playbooks.export(name);
  const { out: file } = options;
  if (file === undefined) {
    stdout.json(playbook);
    return;
  }
  await writeNewFile(file, `${safeJson(playbook, 2)}\n`);
  const { workflow, hash } = playbook;
  print({ workflow, hash, file }, () => stdout.line(`Wrote ${file}. Its hash is ${hash}`));
}

async function verify(this: Command, path: string): Promise<void> {
  const { hash: pinned, json } = this.optsWithGlobals<{ hash?: string; json?: boolean }>();
  const { workflow, hash, agents } = await readPlaybook(path, pinned);
  if (json) {
    stdout.json({ intact: true, pinned: pinned !== undefined, workflow, hash, agents });
    return;
  }
  printFields({ Workflow: workflow, Hash: hash });
  stdout.line();
  printTable(agents, {
    agent: ({ name }) => name,
    serves: ({ serves = [] }) => listed(serves),
    description: ({ description }) => description,
  });
  stdout.line();
  stdout.line(
    green('Intact'),
    '. ',
    pinned === undefined ? yellow(UNPINNED) : 'It has the hash that you gave.',
  );
}

async function importPlaybook(
  { client, options: { hash }, print }: Context<{ hash?: string }>,
  path: string,
  paths: string[],
): Promise<void> {
  const playbook = await readPlaybook(path, hash);
  const files = await readDefinitionFiles(paths);
  print(
    await client.playbooks.import(playbook, { hash: hash?.trim(), files }),
    ({ workflow, items, warnings }) => {
      printApplied({ items, warnings });
      stdout.line(
        `Imported ${workflow}`,
        aside(playbook.hash),
        `. Try it with: muster validate ${workflow} CASES`,
      );
    },
  );
}
