import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format } from 'oxfmt';
import { runBenchmark } from './benchmark.js';
import { type Options, parseOptions, USAGE } from './options.js';
import { printList, printReport } from './print.js';
import { withFigures } from './record.js';
import { Site } from './site.js';

let options: Options;
try {
  options = parseOptions(process.argv.slice(2));
} catch (error) {
  console.error(`${(error as Error).message}\n\n${USAGE}`);
  process.exit(2);
}
if (options.help || options.list) {
  console.log(options.help ? USAGE : printList());
  process.exit();
}

const interrupted = new Promise<undefined>((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => resolve(undefined));
});
// Not the system's temporary folder, which may be in memory, where an fsync costs nothing.
const site = await Site.start(fileURLToPath(new URL('../.muster', import.meta.url)));
const finished = runBenchmark(site, { ...options.plan, say: console.error });
const report = await Promise.race([finished, interrupted]).finally(() => site.stop());
if (!report) process.exit(130);

if (options.record) {
  const filepath = fileURLToPath(new URL('../docs/performance.md', import.meta.url));
  const page = withFigures(readFileSync(filepath, 'utf8'), report);
  writeFileSync(filepath, (await format(filepath, page)).code);
}

const exitCode = Object.keys(report.failed).length > 0 || report.figures.length === 0 ? 1 : 0;
// What a failed workload left open must not keep this process, and with it all the others, alive.
process.stdout.write(`${printReport(report)}\n`, () => process.exit(exitCode));
if (options.json) writeFileSync(options.json, `${JSON.stringify(report, null, 2)}\n`);
