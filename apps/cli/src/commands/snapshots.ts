import type { Snapshot } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { printDifferences } from '../output/differences.js';
import { aside, glimpse } from '../output/format.js';
import { dim, stdout } from '../output/terminal.js';

export const define: Define = (command) =>
  command.argument('<run>', "the run's id").action(withClient(snapshots));

async function snapshots({ client, print }: Context<object>, id: string): Promise<void> {
  print(await client.rewinds.snapshots(id), (items) => {
    if (items.length === 0) stdout.line('No agent has given a result yet.');
    items.forEach(printSnapshot);
  });
}

function printSnapshot({
  path,
  agent,
  worldModel,
  declaration,
  differences = [],
  counts,
  keptFrom,
}: Snapshot): void {
  const standing = counts ? keptFrom && `kept from ${keptFrom}` : 'did not count';
  stdout.line(`${path || agent} by ${agent}`, aside(standing));
  if (worldModel) stdout.line(dim(`  believed ${glimpse(worldModel, 200)}`));
  if (declaration) stdout.line(dim(`  declared ${glimpse(declaration, 200)}`));
  printDifferences(differences, ['input', 'output']);
}
