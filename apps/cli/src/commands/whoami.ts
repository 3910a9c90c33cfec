import { withClient } from '../action.js';
import type { Define } from '../commands.js';
import { rightsFields } from '../output/rights.js';
import { printFields } from '../output/table.js';

export const define: Define = (command) =>
  command.action(
    withClient(async ({ client, print }) =>
      print(await client.whoami(), (identity) =>
        printFields({ Name: identity.name, Token: identity.tokenId, ...rightsFields(identity) }),
      ),
    ),
  );
