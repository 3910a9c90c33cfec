import type { Define } from '../commands.js';
import { portOption } from '../options/common.js';
import { environmentFor } from '../serve.js';

export const define: Define = (command) =>
  command
    .argument('<dir>', 'the folder of agent modules and gateway files, or one such file')
    .addOption(portOption(7071))
    .action(async (path: string) => {
      const env = await environmentFor('gateway', command);
      await (await import('#agent-gateway')).runGateway(path, env);
    });
