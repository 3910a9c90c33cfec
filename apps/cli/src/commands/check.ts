import type { Command } from 'commander';
import { systemClock } from '#clock';
import { DEFAULT_NAMESPACE, Refusal } from '#contracts';
import { EMPTY_CATALOG, inspectDefinitions, parseDefinitions, withDefinitions } from '#definitions';
import type { Define } from '../commands.js';
import { noDefinitions } from '../input/no-definitions.js';
import { definitionsIn } from '../input/implied-definitions.js';
import { allFilesOf, readLimits, readWorkspace } from '../input/workspace.js';
import { exit, stdout } from '../output/terminal.js';
import { printWarnings } from '../output/warnings.js';
import type { GlobalOptions } from '../program.js';

interface Options extends GlobalOptions {
  baseline?: string[];
  strict?: true;
  agents: boolean;
  encryptionKey: boolean;
}

export const define: Define = (command) =>
  command
    .argument('[path...]', 'definition files, agent modules, folders of them, or - for stdin', ['.'])
    .option('--baseline <path>', 'what is released already; it can be repeated', (path, paths?: string[]) => [
      ...(paths ?? []),
      path,
    ])
    .option('--strict', 'fail on warnings too')
    .option('--no-agents', 'import no agent modules')
    .option('--no-encryption-key', 'judge as a fleet that has no encryption key would')
    .action(check);

async function check(this: Command, paths: string[]): Promise<void> {
  const options = this.optsWithGlobals<Options>();
  const limits = await readLimits(options);
  const { baseline = [], agents } = options;
  const released = definitionsIn(allFilesOf(await readWorkspace(baseline, limits, { agents })), limits);
  if (baseline.length > 0 && released.length === 0) throw noDefinitions(baseline);
  const workspace = await readWorkspace(paths, limits, { agents, except: baseline });
  const parsed = parseDefinitions(allFilesOf(workspace), limits);
  if (parsed instanceof Refusal) throw parsed;
  if (parsed.definitions.length === 0) throw noDefinitions(paths);

  const ownNamespace = [...parsed.definitions, ...released].find(({ kind }) => kind === 'Namespace')?.name;
  const namespace = options.namespace ?? (process.env.MUSTER_NAMESPACE || ownNamespace) ?? DEFAULT_NAMESPACE;
  const circumstances = {
    nowMs: systemClock.now(),
    hasEncryptionKey: options.encryptionKey,
    wantsAdvice: true,
  };
  const inspection = inspectDefinitions(
    parsed,
    withDefinitions(EMPTY_CATALOG, released),
    namespace,
    circumstances,
  );
  if (inspection instanceof Refusal) throw inspection;

  const { definitions, warnings } = inspection;
  const ok = !options.strict || warnings.length === 0;
  if (options.json) {
    stdout.json({ ok, items: definitions.map(({ kind, name }) => ({ kind, name })), warnings });
  } else {
    printWarnings(warnings);
    stdout.line(`Definitions: ${definitions.length}. Mistakes: 0. Warnings: ${warnings.length}.`);
  }
  await exit(ok ? 0 : 1);
}
