import type { Define } from '../commands.js';
import { portOption } from '../options/common.js';
import { environmentFor } from '../serve.js';

export const define: Define = (command) =>
  command.addOption(portOption(7070)).action(async () => {
    const env = await environmentFor('coordinator', command);
    await (await import('#coordinator')).runCoordinator(env);
  });
