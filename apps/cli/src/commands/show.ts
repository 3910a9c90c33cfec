import { withClient } from '../action.js';
import type { Define } from '../commands.js';
import { printRun } from '../output/run-details.js';

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .action(withClient(async ({ client, print }, id: string) => print(await client.run(id), printRun)));
