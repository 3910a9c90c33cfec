import { type Command, Option } from 'commander';
import { csvOfRows, csvOfTrials } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { usageError } from '../errors.js';
import { nameOfSource, readText } from '../input/read-text.js';
import { printAudit, printRows } from '../output/audit.js';
import { stdout } from '../output/terminal.js';
import type { GlobalOptions } from '../program.js';

interface Options extends GlobalOptions {
  format?: 'csv';
}

export const defineRoutes: Define = (audit) =>
  audit
    .command('routes')
    .description("Test the fleet's trials, or the counts in a file, corrected together")
    .argument('[file]', 'a CSV file of counts, or - for stdin; it needs no fleet')
    .addOption(new Option('--format <format>', 'print it for a spreadsheet').choices(['csv']))
    .action(function (this: Command, file: string | undefined) {
      const options = this.optsWithGlobals<Options>();
      if (options.format && options.json) throw usageError('Give either --format or --json.');
      return file === undefined ? withClient(auditFleet).call(this) : auditFile(file, options);
    });

const printLines = (lines: string[]): void => lines.forEach((line) => stdout.line(line));

async function auditFleet({ client, options, print }: Context<Options>): Promise<void> {
  const audit = await client.routes.audit();
  if (options.format === 'csv') printLines(csvOfTrials(audit.items));
  else print(audit, printAudit);
}

async function auditFile(path: string, { json, format }: Options): Promise<void> {
  const [{ auditRows }, { readCounts }] = await Promise.all([
    import('#insight'),
    import('../input/read-counts.js'),
  ]);
  const items = auditRows(readCounts(await readText(path), nameOfSource(path)));
  if (json) stdout.json({ items });
  else if (format === 'csv') printLines(csvOfRows(items));
  else printRows(items);
}
