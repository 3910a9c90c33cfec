import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { contractViews, EMPTY_CATALOG, typescriptFor, withDefinitions } from '#definitions';
import { type ContractView, everyItem } from '#sdk';
import type { Define } from '../commands.js';
import { connect } from '../connect.js';
import { CliError } from '../errors.js';
import { definitionsIn } from '../input/implied-definitions.js';
import { exit, stdout } from '../output/terminal.js';
import type { GlobalOptions } from '../program.js';

interface Options extends GlobalOptions {
  out?: string;
  agents: boolean;
}

export const define: Define = (command) =>
  command
    .argument('[path...]', 'definition files, agent modules, or folders of them (default: ask the server)')
    .option('--out <file>', 'write to this file, and not to stdout')
    .option('--no-agents', 'import no agent modules')
    .action(types);

async function fromFiles(paths: string[], options: Options): Promise<ContractView[]> {
  const { allFilesOf, readLimits, readWorkspace } = await import('../input/workspace.js');
  const limits = await readLimits(options);
  const files = allFilesOf(await readWorkspace(paths, limits, options));
  return contractViews(withDefinitions(EMPTY_CATALOG, definitionsIn(files, limits)));
}

async function fromServer(options: Options): Promise<ContractView[]> {
  const client = await connect(options);
  const contracts: ContractView[] = [];
  for await (const contract of everyItem((after) => client.contracts({ after }))) contracts.push(contract);
  return contracts;
}

async function types(this: Command, paths: string[]): Promise<void> {
  const options = this.optsWithGlobals<Options>();
  const contracts = await (paths.length > 0 ? fromFiles(paths, options) : fromServer(options));
  if (contracts.length === 0) throw new CliError('no-contracts', 'Found no contracts to write types for.');
  const source = typescriptFor(contracts);
  const { out: file } = options;
  if (file !== undefined) await writeFile(file, source);
  if (options.json)
    stdout.json({ contracts: contracts.map(({ name }) => name), ...(file ? { file } : { source }) });
  else if (file !== undefined) stdout.line(`Wrote ${file}.`);
  else stdout.lines(source.trimEnd());
  await exit(0);
}
