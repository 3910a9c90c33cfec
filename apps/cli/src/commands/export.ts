import { Option } from 'commander';
import { type Diagram, DIAGRAMS, type XapiStatement } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { loadEnvironment } from '../environment.js';
import { CliError, usageError } from '../errors.js';
import { printDiagram } from '../output/diagram.js';
import { count } from '../output/format.js';
import { stdout } from '../output/terminal.js';

interface Options {
  format?: 'xapi' | 'mermaid' | 'snapshot';
  diagram?: Diagram;
  children: boolean;
  push?: string;
}

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .addOption(
      new Option('--format <format>', 'what to write (default: xapi)').choices([
        'xapi',
        'mermaid',
        'snapshot',
      ]),
    )
    .addOption(
      new Option('--diagram <diagram>', 'which Mermaid diagram (default: sequence)').choices(DIAGRAMS),
    )
    .option('--no-children', 'leave out its child runs')
    .option('--push <url>', 'send the xAPI statements to this record store, signed in as MUSTER_XAPI_AUTH')
    .action(withClient(exportRun));

async function exportRun(context: Context<Options>, run: string): Promise<void> {
  const { client, options } = context;
  const { diagram, children, push, format = diagram ? 'mermaid' : 'xapi' } = options;
  if (diagram && format !== 'mermaid') throw usageError('--diagram goes only with --format mermaid.');
  if (push !== undefined && format !== 'xapi') throw usageError('--push goes only with --format xapi.');
  if (format === 'mermaid') printDiagram(context, await client.readings.diagram(run, diagram, { children }));
  else if (format === 'snapshot') stdout.json(await client.rewinds.snapshots(run));
  else if (push === undefined) stdout.json(await client.readings.statements(run, { children }));
  else await pushTo(push, await client.readings.statements(run, { children }), context);
}

async function pushTo(
  url: string,
  statements: XapiStatement[],
  { options, print }: Context<Options>,
): Promise<void> {
  const { readSettings, RecordStore, RecordStoreError } = await import('#service');
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw usageError("--push needs the record store's URL, such as https://lrs.example.com/xapi.");
  const { MUSTER_XAPI_AUTH } = await loadEnvironment(options, 'muster-only');
  const { xapiAuth } = readSettings('dev', { MUSTER_XAPI_AUTH });
  const pushed = await new RecordStore(url, xapiAuth).push(statements).catch((error: unknown) => {
    throw error instanceof RecordStoreError ? new CliError('unavailable', error.message) : error;
  });
  print(pushed, ({ accepted, known }) =>
    stdout.line(
      `The store accepted ${count(accepted, 'statement')}${known > 0 ? `, and had ${known} already` : ''}.`,
    ),
  );
}
