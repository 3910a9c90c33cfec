import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { runJsonSchemaSuite } from './json-schema-suite.js';
import { runRouteAudit } from './route-audit.js';

const SUITE = join('json-schema-suite', 'draft2020-12');

const command = new Command('npm run conformance --')
  .description("Passes the JSON Schema Test Suite through Muster's own validation, and checks its p-values.")
  .argument('<folder>', `the folder that holds ${SUITE}, and perhaps route-audit`)
  .option('--verbose', 'list the schemas that were refused, and why')
  .parse();

// npm runs a script in the project's root, wherever it was typed.
const folder = resolve(process.env.INIT_CWD ?? '.', command.args[0] ?? '', SUITE);
if (!existsSync(folder)) command.error(`There is no folder ${folder}.`);

const { right, wrong, refused } = runJsonSchemaSuite(folder);
const refusedCases = refused.reduce((sum, { cases }) => sum + cases, 0);
if (command.opts<{ verbose?: true }>().verbose)
  for (const { group, cases, reason } of refused) console.log(`Refused (${cases}) ${group}: ${reason}`);
for (const verdict of wrong) console.error(`Wrong: ${verdict}`);
console.log(
  `JSON Schema, ${right + wrong.length + refusedCases} cases: ${right} right, ${wrong.length} wrong, ` +
    `${refusedCases} in ${refused.length} schemas that were refused when applied.`,
);
process.exitCode = wrong.length > 0 || right === 0 ? 1 : 0;

const routeAudit = join(folder, '..', '..', 'route-audit');
if (existsSync(routeAudit)) {
  const { routes, wrong: misses, largestError } = runRouteAudit(routeAudit);
  for (const route of misses) console.error(`Wrong: ${route}`);
  console.log(
    `Route audit, ${routes} routes: ${misses.length} wrong, the largest error is ${largestError.toExponential(1)}.`,
  );
  if (misses.length > 0) process.exitCode = 1;
}
